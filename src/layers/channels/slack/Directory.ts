/** The names of people and channels, which Slack's events leave out. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type ChannelError, Optional, rememberedFor } from "../../../channel-message.js"
import type { SlackApi } from "./Api.js"

const UserInfo = Schema.Struct({
  user: Schema.Struct({
    name: Optional.text,
    profile: Optional.struct({ display_name: Optional.text, real_name: Optional.text })
  })
})
export const ChannelInfo = Schema.Struct({
  channel: Schema.Struct({ name: Optional.text, is_member: Optional.flag })
})

/** Undefined if Slack does not tell. */
export type NameOf = (id: string) => Effect.Effect<string | undefined>

export interface Directory {
  readonly user: NameOf
  readonly channel: NameOf
}

const keptForMs = 6 * 3_600_000

/** Slack wants an event acknowledged within three seconds, and a message is worth more than a name. */
const timeoutMs = 1000

/** A refusal, as for a missing scope, is remembered like an answer. A fault that may pass is not. */
const names = (ask: (id: string) => Effect.Effect<string | undefined, ChannelError>): NameOf => {
  const isRefusal = ({ kind }: ChannelError) => kind === "permission" || kind === "not_found"
  const known = rememberedFor(keptForMs, (id) => Effect.catchIf(ask(id), isRefusal, () => Effect.succeed(undefined)))
  return (id) => Effect.orElseSucceed(known(id), () => undefined)
}

export const makeDirectory = (api: SlackApi): Directory => ({
  user: names((user) =>
    Effect.map(
      api("users.info", { user }, UserInfo, timeoutMs),
      ({ user: { name, profile } }) => profile?.display_name || profile?.real_name || name
    )
  ),
  channel: names((channel) =>
    Effect.map(api("conversations.info", { channel }, ChannelInfo, timeoutMs), (info) => info.channel.name)
  )
})
