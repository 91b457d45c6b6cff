/** The registry's channels as one engine has them: each with its adapter and its way out, in a scope of its own. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { Lifecycle } from "../../Lifecycle.js"
import { Limits } from "../../Limits.js"
import { listenerOf, Ownership } from "../../Ownership.js"
import { Secrets } from "../../Secrets.js"
import { State } from "../../State.js"
import { subscribe } from "../runtime/Background.js"
import { Timers } from "../runtime/Timers.js"
import type { Scrubber } from "../secrets/Scrubber.js"
import { storedHolds } from "../send/RateLimitHolds.js"
import { Transport } from "../send/Transport.js"
import { ChannelUses } from "./ChannelUses.js"
import { Condition } from "./Condition.js"
import { type ChannelTask, ChannelTasks, makeStarter } from "./ForEachChannel.js"
import { type ChannelNeeds, type OpenChannel, openChannel } from "./OpenChannel.js"
import type { ChannelOpener, RegisteredChannel } from "./Registry.js"

export type { OpenChannel }

export interface OpenChannelsService {
  /** One for each channel that exists now. It lasts through changes of the channel's settings. */
  readonly transports: ReadonlyMap<string, Transport>
  readonly get: (name: string) => OpenChannel | undefined
  /** The same, or else a removed channel that is still in use. A turn that outlasts its channel renders with that. */
  readonly lastKnown: (name: string) => OpenChannel | undefined
  readonly scrubberOf: (name: string) => Scrubber
  /** Counts as a use of a channel while `effect` runs. `onChange` is called if it comes, goes, changes or recovers. */
  readonly using: <A, E>(name: string, onChange: () => void, effect: Effect.Effect<A, E>) => Effect.Effect<A, E>
  /** Counts as a use of a channel for as long as the scope lasts. */
  readonly use: (name: string) => Effect.Effect<void, never, Scope.Scope>
  /** Calls back in the very step in which a channel is added or replaced, for as long as the scope lasts. */
  readonly onOpened: (listener: (name: string) => void) => Effect.Effect<void, never, Scope.Scope>
  /** Runs a task for each channel, now and later. It is stopped and run again when the channel's settings change. */
  readonly forEach: (task: ChannelTask) => Effect.Effect<void, never, Scope.Scope>
  /** What the registry calls as channels come and go. */
  readonly opener: Omit<ChannelOpener, "cancelWork">
}

interface Entry {
  readonly registered: RegisteredChannel
  readonly transport: Transport
  readonly closeAdapter: Effect.Effect<void>
  readonly forgetSecrets: () => void
}

/** A token that has been replaced may still be valid, so a channel keeps this many of its earlier secrets hidden. */
const earlierSecrets = 8

const make = Effect.gen(function* () {
  const state = yield* State
  const ownership = yield* Ownership
  const lifecycle = yield* Lifecycle
  const secrets = yield* Secrets
  const limits = yield* Limits
  const timers = yield* Timers
  const startScoped = yield* makeStarter<ChannelNeeds>()

  const transports = new Map<string, Transport>()
  /** These include the removed channels that are still in use. */
  const entries = new Map<string, Entry>()
  const tasks = new Set<ChannelTasks>()
  const openedListeners = new Set<(name: string) => void>()

  const forgetIfRemoved = (name: string) => {
    if (transports.has(name)) return
    entries.get(name)?.forgetSecrets()
    entries.delete(name)
  }
  const uses = new ChannelUses(forgetIfRemoved)

  const stop = (name: string, entry: Entry | undefined) =>
    Effect.zipRight(
      Effect.forEach([...tasks], (each) => each.stop(name)),
      entry?.closeAdapter ?? Effect.void
    )

  const makeTransport = (channel: OpenChannel) =>
    new Transport(channel, {
      state,
      limits,
      timers,
      nodes: ownership.nodes,
      onRecovered: () => uses.notify(channel.name)
    })

  const open = Effect.fnUntraced(function* (registered: RegisteredChannel) {
    const { name, identity, isTrusted } = registered
    if (entries.get(name)?.registered === registered) return Effect.void
    const before = entries.get(name)?.transport.channel
    const holds = before ? [] : yield* storedHolds(state, name)
    const hidden = [...new Set([...registered.secrets, ...(before?.secrets ?? [])])]
    const withEarlier = { ...registered, secrets: hidden.slice(0, registered.secrets.length + earlierSecrets) }
    const scrubber = secrets.scrubberWith(withEarlier.secrets)
    const condition = before?.condition ?? new Condition(name, lifecycle)
    const [channel, closeAdapter] = yield* startScoped(openChannel(withEarlier, scrubber, condition))

    return Effect.suspend(() => {
      const earlier = entries.get(name)
      const type = transports.has(name) ? "replaced" : "added"
      const transport = earlier?.transport ?? makeTransport(channel)
      transport.switchTo(channel)
      for (const hold of holds) transport.keep(hold)
      const { delivery } = channel.adapter.capabilities
      if (delivery?.overConnection || delivery?.onOneNode) ownership.pin(name, listenerOf(name))
      const forgetSecrets = secrets.addChannel(name, channel.secrets, scrubber, isTrusted)
      earlier?.forgetSecrets()
      entries.set(name, { registered, transport, closeAdapter, forgetSecrets })
      transports.set(name, transport)
      for (const listener of openedListeners) listener(name)
      uses.notify(name)
      lifecycle.channel({ type, channelName: name })
      // The old listener ends first, since a platform lets a bot have only one.
      return stop(name, earlier).pipe(
        Effect.zipRight(Effect.suspend(() => Effect.forEach([...tasks], (each) => each.start(channel)))),
        Effect.zipRight(Effect.forEach(identity.warnings, (warning) => Effect.logWarning(warning), { discard: true }))
      )
    })
  })

  const close = Effect.fnUntraced(function* (name: string) {
    const entry = entries.get(name)
    if (entry === undefined || !transports.delete(name)) return
    entry.transport.isRemoved = true
    uses.notify(name)
    yield* stop(name, entry)
    if (!uses.has(name)) forgetIfRemoved(name)
    lifecycle.channel({ type: "removed", channelName: name })
  })

  const join = (name: string, onChange: () => void) => Effect.sync(() => uses.join(name, onChange))

  return {
    transports,
    get: (name) => transports.get(name)?.channel,
    lastKnown: (name) => entries.get(name)?.transport.channel,
    scrubberOf: (name) => secrets.of(name),
    using: <A, E>(name: string, onChange: () => void, effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
      Effect.acquireUseRelease(
        join(name, onChange),
        () => effect,
        (leave) => Effect.sync(leave)
      ),
    use: (name) =>
      Effect.asVoid(
        Effect.acquireRelease(
          join(name, () => {}),
          Effect.sync
        )
      ),
    onOpened: (listener) => subscribe(openedListeners, listener),
    forEach: Effect.fnUntraced(function* (task) {
      const each = new ChannelTasks(task, yield* makeStarter())
      yield* subscribe(tasks, each)
      for (const { channel } of transports.values()) yield* each.start(channel)
    }),
    opener: {
      open,
      close,
      rejected: (channelName, { message }) =>
        lifecycle.channel({ type: "rejected", channelName, error: secrets.of(channelName).scrub(message) })
    }
  } satisfies OpenChannelsService
})

export class OpenChannels extends Context.Tag("postrider/OpenChannels")<OpenChannels, OpenChannelsService>() {
  /** It has no channel until the engine attaches it to the registry. */
  static readonly layer: Layer.Layer<OpenChannels, never, ChannelNeeds | Ownership> = Layer.scoped(OpenChannels, make)
}
