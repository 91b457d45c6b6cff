import * as Duration from "effect/Duration"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { BaseUrl, CertificateAuthority, Secret, TimeSpan, withDefault } from "../../../channel-message.js"

/** Chat shows a token inside a URL, between encoded quotes, and people copy those along. */
const Token = Schema.transform(Secret, Schema.RedactedFromSelf(Schema.String), {
  decode: (token) => Redacted.make(Redacted.value(token).replace(/^(%22|")(.+)\1$/, "$2")),
  encode: (token) => token
})

export const SynologyChatSettings = Schema.Struct({
  url: BaseUrl.pipe(
    Schema.filter((url) => !/\/webapi\b|\?/.test(url), {
      message: () => "Expected only what comes before /webapi, such as https://nas.example.org:5001",
      jsonSchema: {}
    })
  ),
  /** The bot's token, for direct chats. */
  token: Token,
  /** A bot cannot join a channel, so each one, by its id, has a webhook for either direction. */
  webhooks: withDefault(
    Schema.Record({ key: Schema.String, value: Schema.Struct({ incoming: Token, outgoing: Schema.optional(Token) }) }),
    {}
  ),
  /** The address at which the NAS reaches `/webhooks/<channel>`. With it, the NAS can fetch the files that are sent. */
  webhookUrl: Schema.optional(BaseUrl),
  postSpacing: withDefault(TimeSpan, Duration.seconds(1)),
  ca: Schema.optional(CertificateAuthority)
})
export type SynologyChatSettings = typeof SynologyChatSettings.Type

/** The tokens of a channel's webhooks. */
export const webhooksOf = (
  { webhooks }: SynologyChatSettings,
  channelId: string
): SynologyChatSettings["webhooks"][string] | undefined =>
  Object.hasOwn(webhooks, channelId) ? webhooks[channelId] : undefined
