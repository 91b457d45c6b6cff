// A third-party platform, as a config names it by its module.
import { Effect, Schema } from "effect"
import { defineChannel } from "../../src/layers/channels/sdk/Definition.js"
import { BaseUrl, FilePath, Secret, withDefault } from "../../src/schema/Config.js"

export default defineChannel({
  type: "relay",
  about: { title: "Relay", example: { token: "$RELAY_TOKEN" } },
  config: Schema.Struct({
    token: Secret,
    apiRoot: withDefault(BaseUrl, "http://127.0.0.1"),
    port: Schema.optional(Schema.Int),
    keyFile: Schema.optional(FilePath)
  }),
  make: () => Effect.dieMessage("loading a config opens no channel")
})
