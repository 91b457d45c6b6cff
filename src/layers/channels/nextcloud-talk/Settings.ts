import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { BaseUrl, CertificateAuthority, Secret } from "../../../channel-message.js"

export const NextcloudTalkSettings = Schema.Struct({
  /** The server. Webhooks name one too, but that header is unsigned. */
  url: BaseUrl,
  /** The name given to `occ talk:bot:install`. */
  name: Schema.NonEmptyTrimmedString,
  secret: Secret.pipe(
    Schema.filter((secret) => /^.{40,128}$/.test(Redacted.value(secret)), {
      message: () => "Expected the 40 to 128 characters that were given to occ talk:bot:install",
      jsonSchema: {}
    })
  ),
  /** A member of the bot's conversations. It can read their history, which a bot cannot. */
  login: Schema.optional(Schema.Struct({ user: Schema.NonEmptyTrimmedString, appPassword: Secret })),
  ca: Schema.optional(CertificateAuthority)
})
export type NextcloudTalkSettings = typeof NextcloudTalkSettings.Type
