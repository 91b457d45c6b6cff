import * as Schema from "effect/Schema"
import { BaseUrl, Secret, withDefault } from "../../../channel-message.js"

export const ZaloSettings = Schema.Struct({
  /** From Zalo Bot Creator. */
  token: Secret,
  apiRoot: withDefault(BaseUrl, "https://bot-api.zaloplatforms.com"),
  /** Replaces polling. `url` is the public address of `/webhooks/<channel>`. */
  webhook: Schema.optional(Schema.Struct({ url: BaseUrl }))
})
export type ZaloSettings = typeof ZaloSettings.Type
