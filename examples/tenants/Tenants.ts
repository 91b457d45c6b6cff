/**
 * A service with many customers on one Postgres. Each brings a Telegram bot, which is a row of the host's table, or
 * installs the host's Slack app.
 */
import { HttpRouter, HttpServer } from "@effect/platform"
import { SqlClient } from "@effect/sql"
import { Effect, Layer, Record, type Redacted, Stream } from "effect"
import { Agent, type ChannelEvent, Channels, Conversations, Lifecycle, Postrider } from "postrider"
import { SlackWorkspaces } from "postrider/channels/slack"
import { telegram } from "postrider/channels/telegram"
import { PostgresState } from "postrider/postgres"

export interface Settings {
  /** Only a Bot API server of your own needs this. */
  readonly telegramApiRoot?: string | undefined
  readonly slack: {
    readonly clientId: string
    readonly clientSecret: string | Redacted.Redacted
    readonly signingSecret: string | Redacted.Redacted
    readonly appUrl: string
  }
}

const tables = Layer.effectDiscard(
  Effect.gen(function* () {
    const sql = yield* SqlClient.SqlClient
    yield* sql`CREATE TABLE IF NOT EXISTS bots (id SERIAL PRIMARY KEY, token TEXT NOT NULL, problem TEXT)`
    yield* sql`CREATE TABLE IF NOT EXISTS slack_customers (team_id TEXT PRIMARY KEY)`
  })
)

/** An id is never used again, so a new customer cannot inherit anything of an earlier one. */
const channelOf = (id: number) => `bot-${id}`

/** The table is the only place where bots are added and removed. */
const followBots = ({ telegramApiRoot: apiRoot }: Settings) =>
  Effect.gen(function* () {
    const sql = yield* SqlClient.SqlClient
    const bots = Stream.tick("1 second").pipe(
      Stream.mapEffect(() => sql<{ id: number; token: string }>`SELECT id, token FROM bots ORDER BY id`),
      Stream.changesWith((before, now) => JSON.stringify(before) === JSON.stringify(now)),
      Stream.map((rows) =>
        Record.fromIterableWith(rows, ({ id, token }) => [
          channelOf(id),
          telegram({ token, apiRoot, senderPolicy: "open" })
        ])
      )
    )
    yield* Channels.follow(bots, { waiting: "cancel" })
  })

/** A customer can see why their bot does not work, and nothing is kept of one who has left. */
const onChannel = (event: ChannelEvent) =>
  Effect.gen(function* () {
    const sql = yield* SqlClient.SqlClient
    const channel = event.channelName
    if (!channel.startsWith("bot-")) return
    if (event.type === "removed") return yield* Conversations.erase({ channel, all: true })
    const problem = event.type === "rejected" ? event.error : event.type === "failing" ? event.failure.message : null
    return yield* sql`UPDATE bots SET problem = ${problem} WHERE id = ${Number(channel.slice("bot-".length))}`
  })

const slackApp = ({ slack }: Settings) =>
  SlackWorkspaces.layer({
    ...slack,
    allowInstall: ({ teamId }) =>
      Effect.gen(function* () {
        const sql = yield* SqlClient.SqlClient
        return (yield* sql`SELECT 1 FROM slack_customers WHERE team_id = ${teamId}`).length > 0
      }),
    settings: () => Effect.succeed({ senderPolicy: "open", groupPolicy: "open" })
  })

const agent = Agent.fromEffect(({ channel, text }) => Effect.succeed(`${channel} heard: ${text}`))

/** It needs the host's `SqlClient` and `HttpServer`. */
export const tenants = (settings: Settings) =>
  Layer.merge(
    HttpServer.serve(HttpRouter.mountApp(HttpRouter.empty, "/slack", SlackWorkspaces.app)),
    Layer.provide(Layer.scopedDiscard(followBots(settings)), Lifecycle.listener({ name: "Customers", onChannel }))
  ).pipe(
    Layer.provide(Postrider.layer),
    Layer.provide(slackApp(settings)),
    Layer.provide([agent, Channels.layer(), PostgresState.layerSqlClient, tables])
  )
