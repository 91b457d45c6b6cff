/** Plays one scenario: the real gateway on a timeline, between a faulty platform and a faulty store. */
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberRef from "effect/FiberRef"
import * as HashSet from "effect/HashSet"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Random from "effect/Random"
import * as RuntimeFlags from "effect/RuntimeFlags"
import * as RuntimeFlagsPatch from "effect/RuntimeFlagsPatch"
import { isUnfinished } from "../../../schema/Inbox.js"
import { isSettled } from "../../../schema/Intent.js"
import { Access, type AccessService } from "../../../services/Access.js"
import { Agent } from "../../../services/Agent.js"
import { type ChatCommand, Commands } from "../../../services/Commands.js"
import { Http } from "../../../services/Http.js"
import { Lifecycle } from "../../../services/Lifecycle.js"
import { defaultLimits, Limits, sharedLimits } from "../../../services/Limits.js"
import { Send } from "../../../services/Send.js"
import { makeState, State } from "../../../services/State.js"
import type { StoreService } from "../../../services/Store.js"
import { type HostLayer, onGivenFoundation } from "../Life.js"
import { recordedAgent, scriptedAgent } from "./Agents.js"
import { FaultyPlatform } from "./FaultyPlatform.js"
import { FaultyStore } from "./FaultyStore.js"
import { History } from "./History.js"
import { post } from "./Host.js"
import { observed, recordingLogger } from "./Observers.js"
import { Process } from "./Process.js"
import { type Scenario, type Step, secret } from "./Scenario.js"
import { makeTenancy, type Tenancy } from "./Tenancy.js"
import { Timeline } from "./Timeline.js"

/** Work that is unfinished after this long never will be. */
const patienceMs = 6 * 86_400_000

const roll: ChatCommand = {
  name: "roll",
  description: "A host's own command",
  run: () => Effect.delay(Effect.succeed(`Six, says ${secret}`), 300)
}

const offline = () => Effect.dieMessage("A simulation has no network")

class World {
  readonly timeline: Timeline
  readonly history: History
  readonly process: Process
  readonly platform: FaultyPlatform
  readonly store: FaultyStore
  readonly tenancy: Tenancy
  readonly #hosts: Array<Fiber.RuntimeFiber<void>> = []
  #messagesRead = 0

  constructor(
    readonly scenario: Scenario,
    real: StoreService
  ) {
    this.timeline = new Timeline(scenario.slice)
    this.history = new History(scenario, () => this.timeline.elapsed)
    this.process = new Process(this.history)
    const crash = () => this.process.end("crash", scenario.downMs)
    this.platform = new FaultyPlatform(this.timeline, this.history, crash)
    this.tenancy = makeTenancy(this.platform, this.process, this.history)
    this.store = new FaultyStore(real, this.timeline, this.history, crash, () => {
      this.noteAcknowledged()
      if (scenario.goesOn) this.agreeToGoOn()
    })
  }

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
      this.process.isUp &&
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
    const { platform, timeline, process, history } = this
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
        return platform.inject({ id, target, text, mentioned, sender: { id: from, isBot: from === "robot" } })
      }
      if (!("ms" in step)) return platform.events.slice(-2).map((event) => platform.inject(event))
      if (step.do === "crash" || step.do === "stop") return process.end(step.do, step.ms)
      if (step.do === "pause") return (timeline.elapsed += step.ms)
      if (step.do === "rewind") return (timeline.offset -= step.ms)
      const until = timeline.elapsed + step.ms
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

const recordedAccess = (access: AccessService, history: History): AccessService => {
  history.hasOwnAccess = true
  return {
    admit: (request) =>
      Effect.tap(access.admit(request), ({ kind }) => {
        if (kind === "admit") history.add("admitted", { messageId: request.message.id })
      })
  }
}

/** The host's layers, with what its agent and its rules do written into the history. */
const recorded = (host: HostLayer, history: History) =>
  Effect.gen(function* () {
    history.limits = { ...(yield* Limits) }
    const agent = Context.make(Agent, recordedAgent(yield* Agent, history))
    return Option.match(yield* Effect.serviceOption(Access), {
      onNone: () => agent,
      onSome: (access) => Context.add(agent, Access, recordedAccess(access, history))
    })
  }).pipe(
    Layer.effectContext,
    Layer.provide(sharedLimits),
    Layer.provideMerge(
      onGivenFoundation(host, "A simulation has its own channels, and takes its store in the state option.")
    )
  )

const live = Effect.fnUntraced(function* (world: World, layer: HostLayer | undefined) {
  const { scenario, history, process } = world
  const lifecycle = Context.get(yield* Layer.build(Lifecycle.layer), Lifecycle)
  const lasting = Context.make(State, makeState(world.store.store)).pipe(
    Context.add(Agent, scriptedAgent(scenario)),
    Context.add(Http, { request: offline, stream: offline }),
    Context.add(Commands, [roll]),
    Context.add(Lifecycle, yield* observed(lifecycle, history)),
    Context.add(Limits, { ...defaultLimits, ...scenario.limits })
  )
  const surroundings = Effect.map(world.tenancy.start, (channels) => Context.merge(lasting, channels))
  const supervisor = yield* Effect.fork(process.supervise(surroundings, recorded(layer ?? Layer.empty, history)))
  for (const step of scenario.steps) yield* Effect.flatMap(world.due(step), () => world.take(step))
  yield* world.settled
  const stranded = [...history.intents.values()].filter(({ status, parked }) => status === "failed" || parked)
  for (const { id } of scenario.operatorRetries ? stranded : []) {
    history.add("retry", { intentId: id })
    yield* process.call(Send.retry(id))
    yield* world.settled
  }
  yield* world.hosts
  process.end("stop", undefined)
  yield* Fiber.join(supervisor)
}, Effect.scoped)

/** A history, with how many commits and platform calls it had: the places at which it could have crashed. */
export interface Played {
  readonly history: History
  readonly commits: number
  readonly calls: number
}

/** Plays a scenario to its end on an empty store, and leaves the store empty. */
export const play: (scenario: Scenario, store: StoreService, layer: HostLayer | undefined) => Effect.Effect<Played> =
  Effect.fnUntraced(function* (scenario, store, layer) {
    const world = new World(scenario, store)
    const { timeline, history, platform } = world
    const program = live(world, layer).pipe(
      Effect.withRuntimeFlagsPatch(RuntimeFlagsPatch.disable(RuntimeFlags.RuntimeMetrics)),
      Effect.withClock(timeline.clock),
      Effect.withRandom(Random.make(scenario.seed)),
      Effect.locally(FiberRef.currentLoggers, HashSet.make(recordingLogger(history)))
    )
    const fiber = Effect.runFork(program, { scheduler: timeline.scheduler })
    while (!timeline.isSpinning && timeline.elapsed < patienceMs) {
      timeline.drain()
      const call = world.store.due.shift()
      if (call) yield* call
      else if (!timeline.advance()) break
    }
    const exit = fiber.unsafePoll()
    if (timeline.isSpinning) history.stuck = "It goes round in circles"
    else if (exit === null) history.stuck ??= "Work was still unfinished after six days"
    else if (exit._tag === "Failure") history.stuck = `It died: ${Cause.pretty(exit.cause)}`
    else if (timeline.elapsed >= patienceMs) history.stuck = "A fiber outlived the gateway"
    world.noteAcknowledged()
    history.inbound = platform.events.flatMap((event) => ("id" in event ? [event.id] : []))
    history.screen = platform.messages
    yield* world.store.clear()
    return { history, commits: world.store.counts.commit, calls: platform.count }
  })
