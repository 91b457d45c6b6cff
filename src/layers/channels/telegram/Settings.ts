import * as Duration from "effect/Duration"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { BaseUrl, Secret, TimeSpan, withDefault } from "../../../channel-message.js"

const WebhookSecret = Secret.pipe(
  Schema.filter((secret) => /^[\w-]{1,256}$/.test(Redacted.value(secret)), {
    message: () => "Expected up to 256 letters, digits, dashes and underscores",
    jsonSchema: {}
  })
)

export const TelegramSettings = Schema.Struct({
  /** From @BotFather. */
  token: Secret,
  apiRoot: withDefault(BaseUrl, "https://api.telegram.org"),
  /** How long Telegram may hold a poll open. */
  pollTimeout: withDefault(TimeSpan, Duration.seconds(25)),
  /** Off by default, because Telegram would fetch any address that the agent was talked into writing. */
  linkPreviews: withDefault(Schema.Boolean, false),
  /** Off by default, because Telegram Web and older clients show "not supported" in place of a rich message. */
  richMessages: withDefault(Schema.Boolean, false),
  /** Replaces the bot's command menu with the gateway's commands. */
  commandMenu: withDefault(Schema.Boolean, true),
  /** Replaces polling. `url` is the public address of `/webhooks/<channel>`. */
  webhook: Schema.optional(Schema.Struct({ url: BaseUrl, secret: Schema.optional(WebhookSecret) }))
})
export type TelegramSettings = typeof TelegramSettings.Type
