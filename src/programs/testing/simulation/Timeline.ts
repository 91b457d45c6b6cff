import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type { Scheduler, Task } from "effect/Scheduler"

interface Timer {
  readonly due: number
  readonly run: Task
}

/** A history that takes more steps than this for each process is going round in circles. */
const stepLimit = 300_000

/**
 * A clock and a scheduler in which nothing happens until the driver says so. Fibers run in the order in which they
 * became ready, and time moves only when none is, so a run depends on nothing but its inputs.
 */
export class Timeline {
  /** Time since the start. It never goes back. */
  elapsed = 0
  /** What the wall clock reads, less `elapsed`. */
  offset = 1_800_000_000_000
  readonly clock: Clock.Clock
  readonly scheduler: Scheduler
  #steps = 0
  #tasks: Array<Task> = []
  /** The earliest is last. */
  readonly #timers: Array<Timer> = []
  #waiting: { readonly isMet: () => boolean; readonly resume: Task } | undefined

  /** A fiber gives way after `slice` operations, so a small one interleaves fibers at many more places. */
  constructor(
    slice: number,
    private readonly processes = 1
  ) {
    const millis = () => this.elapsed + this.offset
    const nanos = () => BigInt(this.elapsed) * 1_000_000n
    this.clock = {
      [Clock.ClockTypeId]: Clock.ClockTypeId,
      unsafeCurrentTimeMillis: millis,
      unsafeCurrentTimeNanos: nanos,
      currentTimeMillis: Effect.sync(millis),
      currentTimeNanos: Effect.sync(nanos),
      sleep: (duration) =>
        Effect.async((resume) => Effect.sync(this.after(Duration.toMillis(duration), () => resume(Effect.void))))
    }
    this.scheduler = {
      shouldYield: (fiber) => fiber.currentOpCount > slice && 0,
      scheduleTask: (task) => void this.#tasks.push(task)
    }
  }

  get isSpinning(): boolean {
    return this.#steps > stepLimit * this.processes
  }

  /** Returns the way to call it off. */
  after(ms: number, run: Task): () => void {
    const timer = { due: this.elapsed + Math.ceil(Math.max(0, ms)), run }
    this.#timers.splice(this.#timers.findLastIndex(({ due }) => due > timer.due) + 1, 0, timer)
    return () => {
      const index = this.#timers.indexOf(timer)
      if (index !== -1) this.#timers.splice(index, 1)
    }
  }

  /** Waits for a moment at which nothing can run and `isMet` holds. One fiber waits at a time. */
  until(isMet: () => boolean): Effect.Effect<void> {
    return Effect.async((resume) => {
      this.#waiting = { isMet, resume: () => resume(Effect.void) }
    })
  }

  /** Runs fibers until all of them wait. */
  drain(): void {
    while (this.#tasks.length > 0 && !this.isSpinning) {
      const tasks = this.#tasks
      this.#tasks = []
      this.#steps += tasks.length
      for (const task of tasks) task()
    }
  }

  /** Moves on to the next thing that is waited for. False if there is none. */
  advance(): boolean {
    const waiting = this.#waiting
    if (waiting?.isMet()) {
      this.#waiting = undefined
      waiting.resume()
      return true
    }
    const timer = this.#timers.pop()
    if (timer === undefined) return false
    this.elapsed = Math.max(this.elapsed, timer.due)
    timer.run()
    return true
  }
}
