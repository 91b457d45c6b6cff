import * as Cause from "effect/Cause"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as FiberRef from "effect/FiberRef"
import { describe, StoreError } from "../../../schema/Failure.js"
import type * as Postrider from "../../Postrider.js"
import { type Life, type Surroundings, startLife } from "../Life.js"
import type { History } from "./History.js"

/** The process that a fiber runs in. */
export const currentProcess: FiberRef.FiberRef<Process | undefined> = FiberRef.unsafeMake<Process | undefined>(
  undefined
)

/** A gateway's process, under a supervisor that starts it again whenever it ends. */
export class Process {
  /** Which of the history's starts this one was. */
  life = 0
  /** It exists. What a killed one still does while it is cleared away has not happened. */
  isAlive = false
  /** Until then it cannot reach the store, and can still reach the platform. */
  cutOffUntil = 0
  #life: Life | undefined
  #request: { readonly how: "crash" | "stop"; readonly downMs: number | undefined } | undefined
  readonly #up = Effect.unsafeMakeLatch()
  readonly #down = Effect.unsafeMakeLatch()
  readonly #callers = new Set<Fiber.RuntimeFiber<unknown, unknown>>()

  constructor(private readonly history: History) {}

  get isUp(): boolean {
    return this.#life !== undefined && this.#request === undefined
  }

  /** Gives a test of whether the life of this moment still lasts. */
  watchLife(): () => boolean {
    const { life } = this
    return () => this.isAlive && this.life === life
  }

  /** Ends it at once, and has it started again as the scenario says. */
  crash(): void {
    this.end("crash", this.history.scenario.downMs)
  }

  /** A crash takes effect at once, even during a stop. With no `downMs`, the process is not started again. */
  end(how: "crash" | "stop", downMs: number | undefined): void {
    if (!this.isAlive) return
    if (how === "crash") {
      this.history.add("down", { how }, this.life)
      this.isAlive = false
      this.#life?.kill()
    }
    this.#request ??= { how, downMs }
    this.#up.unsafeClose()
    this.#down.unsafeOpen()
  }

  /** Runs a host's call inside the process. It is interrupted if the process ends. */
  call<A, E>(body: Effect.Effect<A, E, Postrider.Services>): Effect.Effect<Exit.Exit<A, E>> {
    return Effect.gen(this, function* () {
      yield* this.#up.await
      const services: Context.Context<Postrider.Services> | undefined = this.isUp ? this.#life?.services : undefined
      if (services === undefined) return yield* Effect.exit(Effect.interrupt)
      const fiber = yield* Effect.fork(Effect.locally(Effect.provide(body, services), currentProcess, this))
      this.#callers.add(fiber)
      if (!this.isUp) yield* Fiber.interruptFork(fiber)
      const exit = yield* Fiber.await(fiber)
      this.#callers.delete(fiber)
      return exit
    })
  }

  supervise(surroundings: Effect.Effect<Surroundings>, beneath: Parameters<typeof startLife>[2]): Effect.Effect<void> {
    const { history } = this
    return Effect.gen(this, function* () {
      while (true) {
        this.life = ++history.life
        this.isAlive = true
        this.#request = undefined
        this.#down.unsafeClose()
        const started = yield* Effect.exit(startLife(yield* surroundings, (store) => store, beneath))
        // Only the store's faults pass. A host's layer that cannot be built will never be.
        if (Exit.isFailure(started) && !(Cause.squash(started.cause) instanceof StoreError)) {
          history.stuck = `It did not start: ${describe(Cause.squash(started.cause))}`
          return
        }
        const request = Exit.isSuccess(started) ? yield* this.#serve(started.value) : { downMs: 1000 }
        if (this.isAlive) history.add("down", { how: "stop" }, this.life)
        this.isAlive = false
        if (request?.downMs === undefined) return
        yield* Effect.sleep(request.downMs)
      }
    }).pipe(Effect.locally(currentProcess, this))
  }

  #serve(life: Life): Effect.Effect<{ readonly downMs: number | undefined } | undefined> {
    return Effect.gen(this, function* () {
      this.#life = life
      if (this.isUp) this.#up.unsafeOpen()
      yield* this.#down.await
      yield* Fiber.interruptAll([...this.#callers])
      yield* this.isAlive ? life.stop : life.end
      this.#life = undefined
      return this.#request
    })
  }
}
