/** Production: Telegram, a SQLite file, and a model behind OpenAI's API. All settings come from the environment. */
import { OpenAiClient, OpenAiLanguageModel } from "@effect/ai-openai"
import { FetchHttpClient } from "@effect/platform"
import { NodeRuntime } from "@effect/platform-node"
import { Config, Effect, Layer } from "effect"
import { Channels, LogListener, Postrider, SqliteState } from "postrider"
import { telegram } from "postrider/channels/telegram"
import { agent, listener } from "./Assistant.js"

const model = Layer.unwrapEffect(
  Effect.map(Config.string("MODEL"), (model) => OpenAiLanguageModel.layer({ model }))
).pipe(
  Layer.provide(OpenAiClient.layerConfig({ apiKey: Config.redacted("MODEL_KEY"), apiUrl: Config.string("MODEL_URL") })),
  Layer.provide(FetchHttpClient.layer)
)

const channels = Config.all({
  token: Config.redacted("TELEGRAM_TOKEN"),
  apiRoot: Config.withDefault(Config.string("TELEGRAM_API_ROOT"), undefined),
  allowedUsers: Config.array(Config.string(), "ALLOWED_USERS")
}).pipe(
  Effect.map((settings) => Channels.layer({ bot: telegram({ ...settings, senderPolicy: "allowlist" }) })),
  Layer.unwrapEffect
)

Postrider.layer.pipe(
  Layer.provide([agent, listener, LogListener.layer(), channels, SqliteState.layer({ filename: "state.db" })]),
  Layer.provide(model),
  Layer.launch,
  NodeRuntime.runMain
)
