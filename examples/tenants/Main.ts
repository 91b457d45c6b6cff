/** Production. While it runs, `INSERT INTO bots (token) VALUES ('…')` adds a customer's bot, and `DELETE` removes it. */
import { createServer } from "node:http"
import { NodeHttpServer, NodeRuntime } from "@effect/platform-node"
import { PgClient } from "@effect/sql-pg"
import { Config, Effect, Layer } from "effect"
import { tenants } from "./Tenants.js"

const slack = Config.all({
  clientId: Config.string("SLACK_CLIENT_ID"),
  clientSecret: Config.redacted("SLACK_CLIENT_SECRET"),
  signingSecret: Config.redacted("SLACK_SIGNING_SECRET"),
  appUrl: Config.string("SLACK_APP_URL")
})

Layer.unwrapEffect(Effect.map(slack, (slack) => tenants({ slack }))).pipe(
  Layer.provide([
    PgClient.layerConfig({ url: Config.redacted("DATABASE_URL") }),
    NodeHttpServer.layerConfig(createServer, { port: Config.withDefault(Config.port("PORT"), 3000) })
  ]),
  Layer.launch,
  NodeRuntime.runMain
)
