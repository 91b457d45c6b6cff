/** One channel with its adapter made. A change of its settings makes another. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { ChannelError, type ConfigError, describe, type StoreError } from "../../../schema/Failure.js"
import type { Access } from "../../Access.js"
import type { Account, ChannelMessageAdapter } from "../../Adapter.js"
import type { Http } from "../../Http.js"
import { Lifecycle } from "../../Lifecycle.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import { keyspace } from "../queue/Keyspace.js"
import { Timers } from "../runtime/Timers.js"
import type { Scrubber } from "../secrets/Scrubber.js"
import { makeChannelHost } from "./ChannelHost.js"
import type { Condition } from "./Condition.js"
import type { RegisteredChannel } from "./Registry.js"

export interface OpenChannel extends RegisteredChannel, Scrubber {
  readonly adapter: ChannelMessageAdapter
  readonly condition: Condition
  /** The channel's bot. The platform is asked once. */
  readonly account: Effect.Effect<Account, ChannelError>
  /** The same, if the platform has been asked already. */
  readonly knownAccount: () => Account | undefined
  /** The id of the bot that the channel had when its settings had this fingerprint, if that was ever learned. */
  readonly accountUnder: (fingerprint: string) => Effect.Effect<string | undefined, StoreError>
  /** Every call into an adapter goes through here: it gets a deadline, and fails only with a typed, scrubbed error. */
  readonly call: <A>(effect: () => Effect.Effect<A, ChannelError>) => Effect.Effect<A, ChannelError>
  /** What an adapter's failure or defect means. */
  readonly classify: (cause: Cause.Cause<unknown>) => ChannelError
}

/** By channel and settings. An intent that was stored before its bot was known finds the bot here. */
const accountIds = keyspace("account", Schema.String)

const tooLate = () => new ChannelError({ kind: "unknown", message: "The adapter did not answer in time" })

export type ChannelNeeds = State | Access | Http | Timers | Lifecycle

export const openChannel: (
  channel: RegisteredChannel,
  scrubber: Scrubber,
  condition: Condition
) => Effect.Effect<OpenChannel, ConfigError, ChannelNeeds | Scope.Scope> = Effect.fnUntraced(
  function* (channel, scrubber, condition) {
    const state = yield* State
    const timers = yield* Timers
    const limits = yield* Limits
    const { name } = channel
    const opened = yield* channel.open(yield* makeChannelHost(name, channel.settings))
    const render = channel.settings.words && opened.render.inWords?.(channel.settings)
    const adapter = render ? { ...opened, render } : opened

    const classify: OpenChannel["classify"] = (cause) => {
      const error = Cause.squash(cause)
      const message = scrubber.scrub(describe(error)).slice(0, 1000)
      if (!ChannelError.is(error))
        return new ChannelError({ kind: adapter.send.classifyError?.(error) ?? "unknown", message })
      const { kind, retryAfterMs, scope, movedTo } = error
      return new ChannelError({ kind, message, retryAfterMs, scope, movedTo })
    }
    const call: OpenChannel["call"] = (effect) =>
      Effect.catchAllCause(timers.timeout(Effect.suspend(effect), limits.callTimeoutMs, tooLate), classify)

    const { onTaskLifecycle } = adapter
    if (onTaskLifecycle)
      yield* (yield* Lifecycle).listen({
        name: `The onTaskLifecycle hook of ${name}`,
        channel: name,
        onTaskLifecycle: (event) => call(() => onTaskLifecycle(event))
      })

    let known: Account | undefined
    const remember = ({ id }: Account) =>
      state.transact((tx) => {
        const key = `${name}/${channel.fingerprint}`
        return Effect.map(tx.read(accountIds, key), (stored) => stored === id || tx.write(accountIds, key, id))
      })
    const ask = call(() => adapter.account).pipe(
      Effect.tap((account) => Effect.ignore(remember(account))),
      Effect.map((account) => (known = account))
    )

    return {
      ...channel,
      ...scrubber,
      adapter,
      condition,
      account: Effect.suspend(() => (known ? Effect.succeed(known) : ask)),
      knownAccount: () => known,
      accountUnder: (fingerprint) => state.read(accountIds, `${name}/${fingerprint}`),
      call,
      classify
    } satisfies OpenChannel
  }
)
