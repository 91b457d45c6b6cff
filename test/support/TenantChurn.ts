/** Runs examples/tenants, and has customers come and go while others talk. The test and the benchmark both use it. */
import { once } from "node:events"
import { createServer, request } from "node:http"
import type { AddressInfo } from "node:net"
import { setTimeout as sleep } from "node:timers/promises"
import { NodeHttpServer } from "@effect/platform-node"
import { PgClient } from "@effect/sql-pg"
import { Layer, Logger, ManagedRuntime, Redacted } from "effect"
import pg from "pg"
import { tenants } from "../../examples/tenants/Tenants.js"
import { until } from "./FakeServer.js"
import { FakeSlackApp } from "./FakeSlackApp.js"
import { FakeTelegram } from "./FakeTelegram.js"

const patienceMs = 30_000

interface Chat {
  readonly channel: string
  readonly say: (text: string) => void
  readonly answers: () => ReadonlyArray<string>
}

/** One address for many fake bots. Each call goes to the fake whose bot its token names. */
const startBotApi = async () => {
  const bots = new Map<string | undefined, FakeTelegram>()
  const server = createServer((incoming, response) => {
    const { method, headers, url = "" } = incoming
    const passed = request(`${bots.get(/bot(\d+):/.exec(url)?.[1])?.url}${url}`, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers))
    )
    incoming.pipe(passed).on("error", () => response.destroy())
    response.on("close", () => response.writableFinished || passed.destroy())
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    add: async () => {
      const bot = new FakeTelegram({ id: 5000 + bots.size })
      bots.set(String(bot.bot.id), bot)
      return bot.start()
    },
    stop: () => (server.close().closeAllConnections(), Promise.all([...bots.values()].map((bot) => bot.stop())))
  }
}

export const churn = async (url: string, { port, bots, workspaces, rounds }) => {
  const [botApi, slack] = [await startBotApi(), await new FakeSlackApp().start()]
  const appUrl = `http://127.0.0.1:${port}/slack`
  slack.sendEventsTo(appUrl)
  const server = createServer()
  const host = ManagedRuntime.make(
    tenants({ telegramApiRoot: botApi.url, slack: { ...slack.options, appUrl } }).pipe(
      Layer.provide([
        PgClient.layer({ url: Redacted.make(url) }),
        NodeHttpServer.layer(() => server, { host: "127.0.0.1", port }),
        Logger.remove(Logger.defaultLogger)
      ])
    )
  )
  const database = new pg.Pool({ connectionString: url })
  const sql = async (text: string, ...values: Array<unknown>) => (await database.query(text, values)).rows

  const addBot = async () => {
    const bot = await botApi.add()
    const [{ id }] = await sql("INSERT INTO bots (token) VALUES ($1) RETURNING id", bot.token)
    const say = (text: string) => void bot.say({ chatId: 42, text })
    return { id, bot, channel: `bot-${id}`, say, answers: () => bot.texts(42) }
  }
  const addWorkspace = async (teamId: string): Promise<Chat> => {
    await sql("INSERT INTO slack_customers VALUES ($1)", teamId)
    await slack.install(appUrl, teamId)
    const workspace = slack.workspaces.get(teamId)!
    const say = (text: string) => void workspace.say({ channel: "D1", text })
    return { channel: `slack-${teamId}`, say, answers: () => workspace.visible("D1").map(({ text }) => text) }
  }
  /** Gives how long the answer took. */
  const ask = async ({ say, answers }: Chat, text: string) => {
    const [began, before] = [performance.now(), answers().length]
    say(text)
    await until(() => answers().length > before, patienceMs)
    return performance.now() - began
  }

  /** A bot that leaves in the middle of a conversation, one whose token is revoked, and a workspace that uninstalls. */
  const comeAndGo = async (round: number) => {
    const [leaver, revoked, workspace] = await Promise.all([addBot(), addBot(), addWorkspace(`TGONE${round}`)])
    await Promise.all([leaver, revoked, workspace].map((chat) => ask(chat, "farewell")))
    for (const chat of [leaver, workspace]) chat.say("farewell again")
    slack.uninstall(`TGONE${round}`)
    await sql("DELETE FROM bots WHERE id = $1", leaver.id)
    revoked.bot.token += "new"
    revoked.say("anyone?")
    await until(async () => (await sql("SELECT problem FROM bots WHERE id = $1", revoked.id))[0].problem, patienceMs)
    const left = "SELECT 1 FROM postrider_inbox WHERE channel = $1 AND body LIKE '%farewell%'"
    await until(async () => (await sql(left, leaver.channel)).length === 0, patienceMs)
  }

  let isChurning = true
  try {
    await host.runtime()
    const steady: Array<Chat> = await Promise.all([
      ...Array.from({ length: bots }, addBot),
      ...Array.from({ length: workspaces }, (_, index) => addWorkspace(`TSTAYS${index}`))
    ])
    await Promise.all(steady.map((chat) => ask(chat, "question 0")))
    const talk = async (chat: Chat, index: number) => {
      const waits: Array<number> = []
      await sleep((1100 * index) / steady.length)
      // A chat may get about one message a second, and a faster one would only measure that rule.
      for (; isChurning; await sleep(1100)) waits.push(await ask(chat, `question ${waits.length + 1}`))
      return { channel: chat.channel, waits, answers: chat.answers() }
    }
    const change = async () => {
      for (let round = 0; round < rounds; round++) await comeAndGo(round)
      isChurning = false
    }
    return (await Promise.all([Promise.all(steady.map(talk)), change()]))[0]
  } finally {
    isChurning = false
    server.closeAllConnections()
    await host.dispose()
    await Promise.all([botApi.stop(), slack.stop(), database.end()])
  }
}
