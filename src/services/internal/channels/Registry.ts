/** The one list of the channels that exist now. An engine attaches itself to it, and opens each of them. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { ChannelSettings } from "../../../schema/Config.js"
import { ConfigError, describe, type StoreError } from "../../../schema/Failure.js"
import { type DerivedIdentity, deriveIdentity } from "../../../schema/Identity.js"
import type { ChannelHost, ChannelMessageAdapter } from "../../Adapter.js"
import { makeScrubber } from "../secrets/Scrubber.js"
import { KeyedLock } from "./KeyedLock.js"

/** A channel whose settings have been checked. Nothing has been connected yet. */
export interface ConfiguredChannel {
  readonly type: string
  readonly settings: ChannelSettings
  /**
   * The values of its credentials, to be kept out of everything that is shown or stored.
   * @internal
   */
  readonly secrets: ReadonlyArray<string>
  /**
   * Changes when any of its settings does.
   * @internal
   */
  readonly fingerprint: string
  /** @internal */
  readonly open: (host: ChannelHost) => Effect.Effect<ChannelMessageAdapter, ConfigError, Scope.Scope>
}

/** A platform with its settings, as `telegram({ token })` returns it. */
export interface ChannelSpec {
  readonly configure: (name: string) => Effect.Effect<ConfiguredChannel, ConfigError>
}

export interface AddChannelOptions {
  /**
   * You chose its credentials yourself, and a tenant did not. They are then kept out of every channel's chats, and not
   * only out of its own.
   */
  readonly trusted?: boolean | undefined
}

export interface RemoveChannelOptions {
  /**
   * With `keep`, the default, running turns finish, and all that is queued waits for the channel to be added again,
   * until it is as old as `maxAge`. With `cancel`, its turns, its reminders and all that is queued are cancelled.
   */
  readonly waiting?: "keep" | "cancel" | undefined
}

export interface ChannelInfo {
  readonly name: string
  readonly type: string
  readonly settings: ChannelSettings
}

/** @internal */
export interface RegisteredChannel extends ConfiguredChannel {
  readonly name: string
  readonly identity: DerivedIdentity
  readonly isTrusted: boolean
}

/**
 * What an engine does as channels come and go. It is never called for one name twice at once.
 * @internal
 */
export interface ChannelOpener {
  /** Makes the channel's adapter, and gives the step that puts it in the place of any earlier one. */
  readonly open: (channel: RegisteredChannel) => Effect.Effect<Effect.Effect<void>, ConfigError | StoreError>
  readonly close: (name: string) => Effect.Effect<void>
  readonly cancelWork: (name: string) => Effect.Effect<void, StoreError>
  readonly rejected: (name: string, error: ConfigError) => void
}

export interface ChannelsService {
  /**
   * Adds a channel, or replaces the settings of the one that has this name. If they are the same, nothing happens. If
   * they are wrong, this fails and nothing changes. It makes no call to the platform.
   */
  readonly add: (
    name: string,
    spec: ChannelSpec,
    options?: AddChannelOptions
  ) => Effect.Effect<void, ConfigError | StoreError>
  /** Stops a channel's receiving and sending. It is no error if there is no such channel. */
  readonly remove: (name: string, options?: RemoveChannelOptions) => Effect.Effect<void, StoreError>
  readonly list: Effect.Effect<ReadonlyArray<ChannelInfo>>
  /** @internal */
  readonly current: ReadonlyMap<string, RegisteredChannel>
  /**
   * Has `opener` open the channels that exist, and follow every change for as long as the scope lasts.
   * @internal
   */
  readonly attach: (opener: ChannelOpener) => Effect.Effect<void, ConfigError | StoreError, Scope.Scope>
}

/** An adapter that throws over one channel's settings must harm no other channel. */
const defectsAsMistakes =
  (name: string, secrets: ReadonlyArray<string>) =>
  <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, E | ConfigError> =>
    Effect.catchAllDefect(effect, (defect) => {
      const message = makeScrubber(secrets).scrub(describe(Cause.originalError(defect)))
      return new ConfigError({ message: `channels.${name}: ${message}` })
    })

const configure = (name: string, spec: ChannelSpec, isTrusted: boolean) =>
  /^[\p{L}\p{N}_.-]{1,64}$/u.test(name)
    ? Effect.suspend(() => spec.configure(name)).pipe(
        defectsAsMistakes(name, []),
        Effect.map((channel) => ({ ...channel, name, isTrusted, identity: deriveIdentity(name, channel.settings) }))
      )
    : new ConfigError({
        message: `channels.${name}: a name has up to 64 letters, digits, dots, dashes and underscores`
      })

const isSame = (a: RegisteredChannel, b: RegisteredChannel | undefined) =>
  a.type === b?.type && a.fingerprint === b.fingerprint && a.isTrusted === b.isTrusted

/** @internal */
export const makeRegistry: (
  specs: Readonly<Record<string, ChannelSpec>>
) => Effect.Effect<ChannelsService, ConfigError> = Effect.fnUntraced(function* (specs) {
  const current = new Map<string, RegisteredChannel>()
  for (const [name, spec] of Object.entries(specs)) current.set(name, yield* configure(name, spec, true))
  const given = new WeakSet(current.values())
  /** There is one for each engine on this registry, and so usually just one. */
  const openers = new Set<ChannelOpener>()
  const lock = new KeyedLock()

  const open = (opener: ChannelOpener, channel: RegisteredChannel) =>
    defectsAsMistakes(channel.name, channel.secrets)(opener.open(channel))

  /** A source that is polled offers the same wrong settings again and again, and they are reported once. */
  const mistakes = new Map<string, string>()
  const reject = (name: string) => (error: ConfigError) =>
    Effect.sync(() => {
      if (mistakes.get(name) !== error.message) openers.forEach((opener) => opener.rejected(name, error))
      mistakes.set(name, error.message)
    })

  const add = Effect.fnUntraced(function* (name: string, spec: ChannelSpec, isTrusted: boolean) {
    const channel = yield* configure(name, spec, isTrusted)
    if (!isSame(channel, current.get(name))) {
      const steps = yield* Effect.forEach([...openers], (opener) => open(opener, channel))
      current.set(name, channel)
      yield* Effect.all(steps)
    }
    mistakes.delete(name)
  })

  const remove = Effect.fnUntraced(function* (name: string, waiting: RemoveChannelOptions["waiting"]) {
    mistakes.delete(name)
    if (current.delete(name)) yield* Effect.forEach([...openers], (opener) => opener.close(name))
    const [opener] = openers
    if (opener && waiting === "cancel") yield* opener.cancelWork(name)
  })

  /** A channel that was added before the engine was built has no caller to tell, so it fails alone. */
  const openEarlier = (opener: ChannelOpener, channel: RegisteredChannel) =>
    Effect.catchTag(Effect.flatten(open(opener, channel)), "PostriderConfigError", (error) => {
      if (given.has(channel)) return error
      current.delete(channel.name)
      return Effect.zipRight(reject(channel.name)(error), Effect.logError(error.message))
    })

  const attach = Effect.fnUntraced(function* (opener: ChannelOpener) {
    openers.add(opener)
    yield* Effect.addFinalizer(() => Effect.sync(() => openers.delete(opener)))
    // A change that is under way began without this opener.
    for (const name of new Set([...current.keys(), ...lock.keys()])) {
      const openLatest = Effect.suspend(() => {
        const channel = current.get(name)
        return channel ? Effect.asVoid(openEarlier(opener, channel)) : Effect.void
      })
      yield* lock.run(name, openLatest)
    }
  })

  return {
    current,
    attach,
    add: (name, spec, { trusted = false } = {}) =>
      lock.run(name, Effect.tapErrorTag(add(name, spec, trusted), "PostriderConfigError", reject(name))),
    remove: (name, { waiting } = {}) => lock.run(name, remove(name, waiting)),
    list: Effect.sync(() => [...current.values()].map(({ name, type, settings }) => ({ name, type, settings })))
  } satisfies ChannelsService
})
