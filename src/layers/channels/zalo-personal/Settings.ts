import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { BaseUrl, Secret } from "../../../channel-message.js"

/** The three values of one Zalo Web login. They work only together. */
export const ZaloPersonalSettings = Schema.Struct({
  cookie: Secret.pipe(
    Schema.filter((cookie) => /(^|;\s*)zpw_sek=[^;\s]/.test(Redacted.value(cookie)), {
      message: () => "Expected cookies as a Cookie header has them, with zpw_sek=… among them",
      jsonSchema: {}
    })
  ),
  imei: Secret,
  userAgent: Schema.NonEmptyTrimmedString,
  /** Takes the place of every one of Zalo's HTTP hosts. */
  apiRoot: Schema.optional(BaseUrl)
})
export type ZaloPersonalSettings = typeof ZaloPersonalSettings.Type
