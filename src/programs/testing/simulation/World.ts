/** What surrounds the gateway in one scenario, and the steps that are taken in it. */
import type { NonEmptyReadonlyArray } from "effect/Array"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { isUnfinished } from "../../../schema/Inbox.js"
import { isSettled } from "../../../schema/Intent.js"
import { type RoutesService, routesBy } from "../../../services/Routes.js"
import { Send } from "../../../services/Send.js"
import type { StoreService } from "../../../services/Store.js"
import { FaultyCluster } from "./FaultyCluster.js"
import { FaultyPlatform } from "./FaultyPlatform.js"
import { FaultyStore } from "./FaultyStore.js"
import { History } from "./History.js"
import { post } from "./Host.js"
import { Process } from "./Process.js"
import { type Scenario, type Step, secondAgent } from "./Scenario.js"
import { makeTenancy, type Tenancy } from "./Tenancy.js"
import { Timeline } from "./Timeline.js"

export class World {
  readonly timeline: Timeline
  readonly history: History
  readonly processes: NonEmptyReadonlyArray<Process>
  readonly cluster: FaultyCluster
  readonly platform: FaultyPlatform
  readonly store: FaultyStore
  readonly tenancy: Tenancy
  readonly #hosts: Array<Fiber.RuntimeFiber<void>> = []
  #messagesRead = 0
  #agent: string | undefined

  constructor(
    readonly scenario: Scenario,
    real: StoreService
  ) {
    this.timeline = new Timeline(scenario.slice, scenario.nodes)
    this.history = new History(scenario, () => this.timeline.elapsed)
    this.processes = Arr.makeBy(scenario.nodes ?? 1, () => new Process(this.history))
    this.cluster = new FaultyCluster(this.timeline, scenario.seed, (process) => this.store.isReachableFrom(process))
    this.platform = new FaultyPlatform(this.timeline, this.history)
    this.tenancy = makeTenancy(this.platform, this.processes[0], this.history)
    this.store = new FaultyStore(real, this.timeline, this.history, () => {
      this.noteAcknowledged()
      if (scenario.goesOn) this.agreeToGoOn()
    })
  }

  readonly routes: RoutesService = routesBy(({ id }) => {
    const agent = this.#agent
    this.history.add("routed", { messageId: id, agent })
    return { agent }
  })

  /** Presses "Yes" under each new message that asks whether to go on. */
  agreeToGoOn(): void {
    const { platform, history } = this
    for (const { intentId, target, buttons } of platform.messages.slice(this.#messagesRead)) {
      const command = buttons?.find(({ label }) => label === "Yes")?.command
      const asker = [...history.records.values()].find(({ id }) => intentId.startsWith(`${id}/`))?.message.sender
      if (command === undefined || asker === undefined) continue
      history.add("yes", { intentId })
      platform.inject({ _tag: "Press", command, target, sender: asker })
    }
    this.#messagesRead = platform.messages.length
  }

  noteAcknowledged(): void {
    const events = this.platform.acknowledged
    if (events > (this.history.of("acknowledged").at(-1)?.events ?? 0)) this.history.add("acknowledged", { events })
  }

  readonly isQuiet = (): boolean => {
    const { platform, history, timeline } = this
    return (
      this.store.inFlight === 0 &&
      this.processes.every(({ isUp }) => isUp) &&
      platform.acknowledged === platform.events.length &&
      timeline.elapsed >= platform.landingUntil &&
      this.#hosts.every((fiber) => fiber.unsafePoll() !== null) &&
      ![...history.records.values()].some(isUnfinished) &&
      [...history.intents.values()].every(isSettled)
    )
  }

  /** Waits for a step's moment. A cue that does not come within a few seconds is not waited for. */
  due({ cue, afterMs }: Step): Effect.Effect<void> {
    const { store, platform, timeline } = this
    const seen = () =>
      cue === "fault" ? store.faults + platform.faults : cue === "call" ? platform.count : store.counts.commit
    return Effect.suspend(() => {
      const [before, latest] = [seen(), timeline.elapsed + 4000]
      timeline.after(4000, () => {})
      const cued = cue ? timeline.until(() => seen() > before || timeline.elapsed >= latest) : Effect.void
      return Effect.zipRight(cued, Effect.sleep(afterMs))
    })
  }

  /** Starts a step, and does not wait for its effects. */
  take(step: Step): Effect.Effect<unknown> {
    const { platform, timeline, processes, history } = this
    const process = processes[step.node ?? 0] ?? processes[0]
    if (step.do === "post") return Effect.map(Effect.fork(post(step, process, history)), (it) => this.#hosts.push(it))
    if (step.do === "remove_channel" || step.do === "replace_channel" || step.do === "add_tenant") {
      history.add("note", { what: step.do })
      return Effect.map(Effect.fork(this.tenancy.change(step)), (it) => this.#hosts.push(it))
    }
    if (step.do === "withdraw") {
      const ids = [...history.intents.values()].filter((it) => it.turnId === undefined && !isSettled(it))
      return Effect.fork(process.call(Effect.forEach(ids, ({ id }) => Send.cancel(id))))
    }
    // A platform's own time does not stop with ours, so what it had on the way lands first.
    const ready = step.do === "pause" ? timeline.until(() => timeline.elapsed >= platform.landingUntil) : Effect.void
    return Effect.map(ready, () => {
      history.add("note", { what: step.do === "say" ? `${step.from} says ${step.id}` : step.do })
      if (step.do === "say") {
        const { id, target, text, mentioned, from } = step
        // The platform's clock is never set back, and gives no two messages the same time.
        const timestamp = 1_800_000_000_000 + timeline.elapsed + platform.events.length
        const sender = { id: from, isBot: from === "robot" }
        return platform.inject({ id, target, text, mentioned, sender, timestamp })
      }
      if (step.do === "reroute") return (this.#agent = this.#agent ? undefined : secondAgent)
      if (!("ms" in step)) return platform.events.slice(-2).map((event) => platform.inject(event))
      if (step.do === "crash" || step.do === "stop") return process.end(step.do, step.ms)
      if (step.do === "pause") return (timeline.elapsed += step.ms)
      if (step.do === "rewind") return (timeline.offset -= step.ms)
      const until = timeline.elapsed + step.ms
      if (step.do === "cut_off") return (process.cutOffUntil = until)
      if (step.do === "store_outage") return (this.store.downUntil = until)
      return step.do === "outage" ? (platform.unreachableUntil = until) : (platform.revokedUntil = until)
    })
  }

  /** Waits for all work to end, and for a while after, in case anything stirs. */
  get settled(): Effect.Effect<unknown> {
    const quiet = this.timeline.until(this.isQuiet)
    return Effect.all([quiet, Effect.sleep("10 seconds"), quiet])
  }

  get hosts(): Effect.Effect<unknown> {
    return Effect.suspend(() => Effect.forEach(this.#hosts, Fiber.join))
  }
}
