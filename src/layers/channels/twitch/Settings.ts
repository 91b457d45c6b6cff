import * as Schema from "effect/Schema"
import { BaseUrl, PlatformId, Secret, withDefault } from "../../../channel-message.js"

export const TwitchSettings = Schema.Struct({
  clientId: Schema.NonEmptyTrimmedString,
  clientSecret: Secret,
  /** Of the bot's own account, with the scopes `user:read:chat` and `user:write:chat`. */
  refreshToken: Secret,
  /** Channels to join besides those under `groups`, by login or id. */
  join: withDefault(Schema.Array(PlatformId), []),
  apiRoot: withDefault(BaseUrl, "https://api.twitch.tv/helix"),
  authRoot: withDefault(BaseUrl, "https://id.twitch.tv/oauth2"),
  socketUrl: withDefault(
    Schema.String.pipe(Schema.pattern(/^wss?:\/\/[^?\s]+$/, { message: () => "Expected a ws:// or wss:// address" })),
    "wss://eventsub.wss.twitch.tv/ws"
  )
})
export type TwitchSettings = typeof TwitchSettings.Type
