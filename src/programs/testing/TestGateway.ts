import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as TestClock from "effect/TestClock"
import * as EchoAgent from "../../layers/agents/EchoAgent.js"
import * as MemoryState from "../../layers/state/MemoryState.js"
import type { ChannelTaskLifecycleEvent, DeliveryEvent } from "../../schema/Events.js"
import { ConfigError, StoreError } from "../../schema/Failure.js"
import { Agent, type AgentService } from "../../services/Agent.js"
import { sharedAgents } from "../../services/Agents.js"
import { ChannelIdentity } from "../../services/ChannelIdentity.js"
import { type ChannelSpec, Channels } from "../../services/Channels.js"
import { sharedCommands } from "../../services/Commands.js"
import { Conversations } from "../../services/Conversations.js"
import { OpenChannels } from "../../services/internal/channels/OpenChannels.js"
import { engineLayer } from "../../services/internal/Engine.js"
import { Provided, viewOf } from "../../services/internal/host/Composition.js"
import { InboundFilters, OutboundFilters } from "../../services/internal/host/Filters.js"
import { Lifecycle } from "../../services/Lifecycle.js"
import { sharedLimits } from "../../services/Limits.js"
import { Live } from "../../services/Live.js"
import { Receive } from "../../services/Receive.js"
import { sharedSecrets } from "../../services/Secrets.js"
import { Send } from "../../services/Send.js"
import { makeState, State } from "../../services/State.js"
import type { StoreService } from "../../services/Store.js"
import { type Above, type HostLayer, onGivenFoundation, startLife } from "./Life.js"
import { type QaOptions, QaPlatform } from "./qa/QaPlatform.js"
import type { QaSettings, TestGatewayService } from "./TestGatewayService.js"

export interface TestGatewayOptions<E = never> {
  readonly settings?: QaSettings
  readonly platform?: QaOptions | QaPlatform
  /** More channels beside it. */
  readonly channels?: Readonly<Record<string, ChannelSpec>>
  /**
   * Your layers that need `State` or `Channels`, such as any that is built on `Send.layer`, `Receive.layer` or
   * `Live.layer`. They are provided to the gateway, and are built again after each crash.
   */
  readonly layer?: HostLayer<E>
  /** Your layers that run on the gateway, such as `Schedules.layer`. They too are built again after each crash. */
  readonly above?: Above<E>
}

const settleMs = 180_000

const builtOutside = (what: string) =>
  new ConfigError({
    message: `${what} was built outside TestGateway, so it would not be the one that is tested. Give your layers to TestGateway.layer({ layer }), which provides State and Channels to them.`
  })

/** Each life copies what the host has provided, so all of that must be there before the first one starts. */
const takeSurroundings = Effect.gen(function* () {
  const graph = yield* Provided
  const host = yield* Effect.context<never>()
  if (graph.hasEngine) return yield* builtOutside("Send.layer")
  for (const [name, { key }] of Object.entries({ Send, Receive, Live }))
    if (host.unsafeMap.has(key)) return yield* builtOutside(name)
  graph.isTooLate = true
  return Context.omit(Provided)(host)
})

const make = Effect.fnUntraced(function* <E>(options: TestGatewayOptions<E>) {
  yield* warmUp
  const host = yield* takeSurroundings
  const platform = options.platform instanceof QaPlatform ? options.platform : new QaPlatform(options.platform)
  const lifecycle = yield* Lifecycle
  const state = Context.getOrElse(host, State, () => makeState(MemoryState.makeStore()))
  const agent = Context.getOrElse(host, Agent, () => EchoAgent.make())
  let prompts = 0
  const noPrompts = Effect.unsafeMakeLatch(true)
  const count = (change: number) => Effect.suspend(() => ((prompts += change) === 0 ? noPrompts.open : noPrompts.close))
  const counted = (inner: AgentService): AgentService => ({
    ...inner,
    prompt: (prompt, emit) =>
      Effect.acquireUseRelease(
        count(1),
        () => inner.prompt(prompt, emit),
        () => count(-1)
      )
  })
  const advice = "Provide State to TestGateway.layer, and name further channels in its channels option."
  const beneath = Layer.provideMerge(
    Layer.function(Agent, Agent, counted),
    onGivenFoundation(options.layer ?? Layer.empty, advice)
  )
  const events: Array<ChannelTaskLifecycleEvent> = []
  const deliveries: Array<DeliveryEvent> = []
  yield* lifecycle.listen({
    onTaskLifecycle: (event) => void events.push(event),
    onDelivery: (event) => void deliveries.push(event)
  })

  let isFailing = false
  let commits = 0
  const watched = (store: StoreService): StoreService => ({
    ...store,
    commit: (commit) =>
      Effect.suspend(() => {
        commits++
        return isFailing
          ? new StoreError({ reason: "unavailable", message: "database or disk is full" })
          : store.commit(commit)
      })
  })
  let settings = options.settings
  const start = Effect.gen(function* () {
    const channels = yield* Effect.scoped(
      Layer.build(Channels.layer({ qa: platform.channel(settings), ...options.channels }))
    )
    const own = Context.make(State, state).pipe(
      Context.add(Agent, agent),
      Context.add(Lifecycle, lifecycle),
      Context.merge(channels)
    )
    return yield* startLife(Context.merge(host, own), watched, beneath, options.above)
  })
  let life = yield* start
  yield* Effect.addFinalizer(() => life.end)

  const activity = () => commits + platform.calls.length + events.length + deliveries.length
  const catchUp = Effect.gen(function* () {
    for (let before = -1; before !== activity(); yield* TestClock.adjust(0)) before = activity()
  })
  const isBusy = Effect.map(
    Effect.orDie(Effect.all([state.inbox.counts, state.outbox.counts])),
    (counts) => platform.acknowledged < platform.events.length || counts.flat().some(({ stage }) => stage === "queued")
  )
  const advance = (duration: Duration.DurationInput) =>
    Effect.all([catchUp, TestClock.adjust(duration), catchUp], { discard: true })

  const gateway: TestGatewayService = {
    platform,
    inject: (...inputs) =>
      Effect.zipRight(
        Effect.sync(() => inputs.map((input) => platform.inject(input))),
        catchUp
      ),
    press: (...args) =>
      Effect.zipRight(
        Effect.sync(() => platform.press(...args)),
        catchUp
      ),
    failNext: (...args) => Effect.sync(() => platform.failNext(...args)),
    failStore: (failing) => Effect.sync(() => void (isFailing = failing)),
    visible: (chatId) => Effect.sync(() => platform.visible(chatId).map(({ text }) => text)),
    events: Effect.sync(() => [...events]),
    deliveries: Effect.sync(() => [...deliveries]),
    advance,
    settle: Effect.gen(function* () {
      const end = (yield* Clock.currentTimeMillis) + settleMs
      yield* catchUp
      while ((yield* Clock.currentTimeMillis) < end && (yield* isBusy)) {
        yield* TestClock.setTime(Math.min(end, ...(yield* TestClock.sleeps())))
        yield* catchUp
      }
    }),
    awaitTurns: Effect.gen(function* () {
      for (yield* catchUp; prompts > 0; yield* catchUp) yield* noPrompts.await
    }),
    crashAndRestart: (restart) =>
      Effect.gen(function* () {
        yield* life.end
        settings = restart?.settings ?? settings
        yield* TestClock.adjust(Duration.decode(restart?.downFor ?? 0))
        life = yield* Effect.orDie(start)
        yield* catchUp
      })
  }
  /** A service whose calls go to whichever gateway is alive. */
  const current = <I, S extends object>(tag: Context.Tag<I, S>) => viewOf(() => Context.unsafeGet(life.services, tag))
  return Context.make(TestGateway, gateway).pipe(
    Context.add(State, state),
    Context.add(Provided, yield* Provided),
    Context.add(Send, current(Send)),
    Context.add(Receive, current(Receive)),
    Context.add(Live, current(Live)),
    Context.add(Channels, current(Channels)),
    Context.add(Conversations, current(Conversations)),
    Context.add(ChannelIdentity, current(ChannelIdentity))
  )
})

/**
 * The Markdown parser loads on first use, in real time, which no `TestClock` would wait for.
 * @internal
 */
export const warmUp: Effect.Effect<unknown> = Effect.flatMap(OpenChannels, ({ transports }) =>
  Effect.forEach(transports.values(), ({ channel }) =>
    channel.adapter.render.units({
      id: "",
      channel: "qa",
      direction: "outbound",
      target: { kind: "direct", id: "chat" },
      body: { text: "*a*" }
    })
  )
).pipe(
  Effect.provide(
    Layer.provide(engineLayer, [
      MemoryState.layer,
      Layer.suspend(() => Channels.layer({ qa: new QaPlatform().channel() }))
    ])
  ),
  // The caller's context may hold services of the host's, which this engine must not take for its own.
  Effect.mapInputContext<never, never>(Context.empty),
  Effect.orDie
)

type Services = TestGateway | Send | Receive | Live | ChannelIdentity | Lifecycle | State | Channels | Conversations

const sharedSettings = Layer.mergeAll(
  sharedLimits,
  sharedSecrets,
  sharedCommands,
  sharedAgents,
  InboundFilters.shared,
  OutboundFilters.shared
)

/** The whole gateway under `TestClock`, on a QA platform named `qa`. */
export class TestGateway extends Context.Tag("postrider/TestGateway")<TestGateway, TestGatewayService>() {
  /** It uses any agent, state, rules, filters and listeners that it is provided, and otherwise echo and memory. */
  static readonly layer = <E = never>(
    options: TestGatewayOptions<E> = {}
  ): Layer.Layer<Services, E | ConfigError | StoreError> =>
    Layer.scopedContext(make(options)).pipe(
      Layer.provideMerge(Lifecycle.layer),
      Layer.provide([Provided.layer, sharedSettings])
    )
}
