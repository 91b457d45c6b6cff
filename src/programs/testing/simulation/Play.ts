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
import { Access, type AccessService } from "../../../services/Access.js"
import { Agent, type AgentService } from "../../../services/Agent.js"
import { Agents } from "../../../services/Agents.js"
import { type ChatCommand, Commands } from "../../../services/Commands.js"
import { Http } from "../../../services/Http.js"
import { Lifecycle } from "../../../services/Lifecycle.js"
import { defaultLimits, Limits, sharedLimits } from "../../../services/Limits.js"
import { Routes } from "../../../services/Routes.js"
import { Send } from "../../../services/Send.js"
import { makeState, State } from "../../../services/State.js"
import type { StoreService } from "../../../services/Store.js"
import { type HostLayer, onGivenFoundation } from "../Life.js"
import { recordedAgent, scriptedAgent } from "./Agents.js"
import { History } from "./History.js"
import { observed, recordingLogger } from "./Observers.js"
import { Process } from "./Process.js"
import { type Scenario, secondAgent, secret } from "./Scenario.js"

import { World } from "./World.js"

/** Work that is unfinished after this long never will be. */
const patienceMs = 6 * 86_400_000

const roll: ChatCommand = {
  name: "roll",
  description: "A host's own command",
  run: () => Effect.delay(Effect.succeed(`Six, says ${secret}`), 300)
}

const offline = () => Effect.dieMessage("A simulation has no network")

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
const recorded = (host: HostLayer, history: History, process: Process) =>
  Effect.gen(function* () {
    history.limits = { ...(yield* Limits) }
    const agent = Context.make(Agent, recordedAgent(yield* Agent, history, process))
    return Option.match(yield* Effect.serviceOption(Access), {
      onNone: () => agent,
      onSome: (access) => Context.add(agent, Access, recordedAccess(access, history))
    })
  }).pipe(
    Layer.effectContext,
    Layer.merge(
      Agents.layer(
        secondAgent,
        Layer.fresh(Layer.function(Agent, Agent, (agent) => recordedAgent(agent, history, process, secondAgent)))
      )
    ),
    Layer.provide(sharedLimits),
    Layer.provideMerge(
      onGivenFoundation(host, "A simulation has its own channels, and takes its store in the state option.")
    )
  )

/** Starts one process under its supervisor. */
const start = Effect.fnUntraced(function* (world: World, process: Process, agent: AgentService, layer: HostLayer) {
  const { scenario, history } = world
  const lifecycle = Context.get(yield* Layer.build(Lifecycle.layer), Lifecycle)
  const lasting = Context.make(State, makeState(world.store.seenBy(process))).pipe(
    Context.add(Agent, agent),
    Context.add(Routes, world.routes),
    Context.add(Http, { request: offline, stream: offline }),
    Context.add(Commands, [roll]),
    Context.add(Lifecycle, yield* observed(lifecycle, history, process)),
    Context.add(Limits, { ...defaultLimits, ...scenario.limits })
  )
  const surroundings = Effect.map(world.tenancy.start, (channels) => Context.merge(lasting, channels))
  const host = recorded(layer, history, process)
  const beneath = scenario.nodes ? Layer.provideMerge(host, world.cluster.ownership(process)) : host
  return yield* Effect.fork(process.supervise(surroundings, beneath))
})

const live = Effect.fnUntraced(function* (world: World, layer: HostLayer = Layer.empty) {
  const { scenario, history, processes } = world
  const agent = scriptedAgent(scenario)
  const supervisors = yield* Effect.forEach(processes, (process) => start(world, process, agent, layer))
  for (const step of scenario.steps) yield* Effect.flatMap(world.due(step), () => world.take(step))
  yield* world.settled
  const stranded = [...history.intents.values()].filter(({ status, parked }) => status === "failed" || parked)
  for (const { id } of scenario.operatorRetries ? stranded : []) {
    history.add("retry", { intentId: id })
    yield* processes[0].call(Send.retry(id))
    yield* world.settled
  }
  yield* world.hosts
  for (const process of processes) process.end("stop", undefined)
  yield* Fiber.joinAll(supervisors)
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
