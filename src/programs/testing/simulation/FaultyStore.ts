import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { StoreError } from "../../../schema/Failure.js"
import { inboxQueue, outboxQueue } from "../../../services/internal/queue/Queue.js"
import { withDefaults } from "../../../services/internal/queue/StoreDefaults.js"
import { type Commit, type CompleteStore, fenced, type StoreService, type Write } from "../../../services/Store.js"
import { Dice } from "./Dice.js"
import type { History } from "./History.js"
import type { Process } from "./Process.js"
import { secret } from "./Scenario.js"
import type { Timeline } from "./Timeline.js"

const unavailable = new StoreError({ reason: "unavailable", message: "The simulation failed this call to the store" })
const killed = Exit.fail(fenced())

const poll: CompleteStore["watch"] = (listener) =>
  Effect.asVoid(Effect.forkScoped(Effect.interruptible(Effect.forever(Effect.delay(Effect.sync(listener), 1000)))))

/**
 * Stands between a gateway on the timeline and a real store outside it. The driver makes each call while virtual time
 * stands still, so however long the database really takes, the history is the same.
 */
export class FaultyStore {
  /** The calls that the driver is to make, oldest first. */
  readonly due: Array<Effect.Effect<void>> = []
  readonly counts = { commit: 0, read: 0 }
  inFlight = 0
  faults = 0
  downUntil = 0
  readonly #dice: Dice
  /** How many more times each commit that has failed will fail again. */
  readonly #failing = new Map<number | undefined, number>()
  readonly #stamps = new Set<number>()
  /** For each row and entry that was written, the write that removes it. */
  readonly #written = new Map<string, Write>()
  /** Commits are made, and answered, in the order in which they were asked for. */
  readonly #lastCommit = { made: 0, answered: 0 }

  constructor(
    private readonly real: StoreService,
    private readonly timeline: Timeline,
    private readonly history: History,
    private readonly beforeCommit: () => void
  ) {
    this.#dice = new Dice(history.scenario.seed, 2)
  }

  /** The store as one process sees it. Only in a cluster do others write to it, so that there is something to watch. */
  seenBy(process: Process): StoreService {
    const { real } = this
    const read =
      <Args extends ReadonlyArray<unknown>, A>(method: (...args: Args) => Effect.Effect<A, StoreError>) =>
      (...args: Args) =>
        this.#call(process, "read", method(...args))
    return {
      commit: (commit) => this.#call(process, "commit", this.#commit(commit), commit.stamp),
      get: read(real.get),
      lane: read(real.lane),
      depth: read(withDefaults(real).depth),
      lanes: read(real.lanes),
      list: read(real.list),
      counts: read(real.counts),
      oldest: read(real.oldest),
      entry: read(real.entry),
      entries: read(real.entries),
      expire: read(real.expire),
      blob: read(real.blob),
      takeOver: read(real.takeOver),
      lock: Effect.void,
      watch: this.history.scenario.nodes ? poll : () => Effect.void
    }
  }

  isReachableFrom({ cutOffUntil }: Process): boolean {
    return this.timeline.elapsed >= Math.max(this.downUntil, cutOffUntil)
  }

  /** Leaves the real store as empty as it was found. */
  clear(): Effect.Effect<void> {
    const writes = [...this.#written.values()]
    return writes.length === 0 ? Effect.void : Effect.orDie(this.real.commit({ writes, leases: [], stamp: 0 }))
  }

  #delay(on: "commit" | "read", leg: "made" | "answered", run: () => void): void {
    const { timeline } = this
    const { storeLatencyMs } = this.history.scenario
    if (storeLatencyMs === 0) return run()
    let at = timeline.elapsed + (this.#dice.chance(0.3) ? this.#dice.below(storeLatencyMs) : 0)
    if (on === "commit") at = this.#lastCommit[leg] = Math.max(at, this.#lastCommit[leg])
    timeline.after(at - timeline.elapsed, run)
  }

  #call<A, E>(
    process: Process,
    on: "commit" | "read",
    call: Effect.Effect<A, E>,
    stamp?: number
  ): Effect.Effect<A, E | StoreError> {
    const { history } = this
    return Effect.async((resume) => {
      const isCurrent = process.watchLife()
      const isDead = () => !isCurrent()
      if (isDead()) return resume(killed)
      const answer = (exit: Exit.Exit<A, E | StoreError>) =>
        this.#delay(on, "answered", () => {
          this.inFlight--
          resume(isDead() ? killed : exit)
        })
      const make = Effect.suspend(() => {
        if (isDead()) return Effect.sync(() => answer(killed))
        const at = this.counts[on]++
        const planned = history.scenario.faults.find((fault) => fault.on === on && fault.at === at)
        const failing = this.#failing.get(stamp) ?? 0
        const what = failing > 0 || !this.isReachableFrom(process) ? "fail" : planned?.what
        if (failing > 0 || planned?.on === "commit") this.#failing.set(stamp, (failing || planned?.times || 1) - 1)
        if (typeof what === "string") history.add("note", { what: `${on} ${at}: ${what}` })
        if (planned) this.faults++
        if (what === "crash_before") process.crash()
        if (what === "crash_before" || what === "fail") return Effect.sync(() => answer(Exit.fail(unavailable)))
        return Effect.map(Effect.exit(call), (exit) => {
          if (what === "crash_after") process.crash()
          answer(what === "lost" ? Exit.fail(unavailable) : exit)
        })
      })
      this.inFlight++
      this.#delay(on, "made", () => this.due.push(make))
    })
  }

  #commit(commit: Commit): ReturnType<StoreService["commit"]> {
    return Effect.map(this.real.commit(commit), () => {
      if (this.#stamps.has(commit.stamp)) return
      this.beforeCommit()
      this.#stamps.add(commit.stamp)
      for (const write of commit.writes) this.#record(write, this.#stamps.size)
    })
  }

  #record(write: Write, commit: number): void {
    const { history } = this
    const text = write.op === "put" ? write.data + (write.body ?? "") : write.op === "set" ? write.value : ""
    if (text.includes(secret)) history.add("leak", { text })
    if (write.op === "set") {
      this.#written.set(`${write.space} ${write.key}`, { ...write, op: "unset" })
      if (write.space === "cursor") history.add("cursor", { events: Number(JSON.parse(write.value)), commit })
    }
    if (write.op !== "put") return
    const { table, id, revision, data, body } = write
    this.#written.set(`${table} ${id}`, { op: "purge", table, id, revision })
    const intent = table === "outbox" ? history.intents.get(id) : undefined
    const kept = { message: (intent ?? history.records.get(id))?.message, batch: intent?.batch }
    const row = Object.assign(JSON.parse(data), body === undefined ? kept : JSON.parse(body))
    if (table === "inbox")
      history.records.set(id, history.add("inbox", { record: inboxQueue.decode(row), commit }).record)
    else history.intents.set(id, history.add("outbox", { intent: outboxQueue.decode(row), commit }).intent)
  }
}
