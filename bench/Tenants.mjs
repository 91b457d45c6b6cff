// Many polling bots in one process, and what the other tenants notice while some come and go.
import { fork } from "node:child_process"
import { createHash } from "node:crypto"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { createServer } from "node:http"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { build } from "esbuild"
import { BotApi } from "./BotApi.mjs"
import { databases, freePort } from "./Contenders.mjs"
import { median } from "./Turns.mjs"

const here = (path) => fileURLToPath(new URL(path, import.meta.url))

/** `BENCH_BOTS=100` makes a quick trial. */
export const botCount = Number(process.env.BENCH_BOTS ?? 2000)

const turns = Math.max(500, 2 * botCount)

const hosts = { postrider: { file: "Bots.mjs" }, "chat-sdk-redis": { file: "peers/chat-sdk-bots.mjs", kind: "redis" } }

const tokenOf = ({ bot: { id } }) => `${id}:${createHash("sha256").update(String(id)).digest("base64url").slice(0, 35)}`

/** Gives `run` a folder and perhaps a database, and clears them away afterwards. */
const withDatabase = async (kind, run) => {
  const dir = mkdtempSync(join(tmpdir(), "postrider-bench-"))
  const database = kind && (await databases[kind](dir, {}))
  try {
    return await run(database?.url, dir)
  } finally {
    await database?.kill()
    rmSync(dir, { recursive: true, force: true })
  }
}

/** The Bot APIs of many bots at one address. */
const startBots = async (count) => {
  const firstId = 100_000_000
  const apis = Array.from({ length: count }, (_, index) => new BotApi(firstId + index))
  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) =>
    apis[parseInt(request.url.slice("/bot".length), 10) - firstId].handle(request, response)
  )
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening")
  const timer = setInterval(() => apis.forEach((api) => api.endOldPoll()), 1000)
  const stop = () => (clearInterval(timer), server.close().closeAllConnections())
  return { apis, stop, url: `http://127.0.0.1:${server.address().port}` }
}

const measure = async (apis, child) => {
  const gone = once(child, "exit").then(() => Promise.reject(new Error("The host has ended")))
  gone.catch(() => {})
  const reply = () => Promise.race([once(child, "message").then(([used]) => used), gone])
  const ask = (request = {}) => (child.send(request), reply())
  const add = async (some) => {
    await ask({ tokens: some.map(tokenOf) })
    while (!some.every((api) => api.isPolled)) await sleep(50)
    return ask()
  }
  const atRest = () => sleep(2000).then(() => ask({ weigh: true }))

  /** One message at a time, so that each has a poll of its own however many bots there are. Each is in a new chat. */
  let chat = 0
  const turnMicros = async () => {
    const before = await ask()
    for (let turn = 0; turn < turns; turn++) {
      const api = apis[turn % apis.length]
      const word = `q${++chat}z`
      const answered = new Promise(
        (resolve) => (api.onPost = api.onEdit = (_, text) => text.includes(word) && resolve())
      )
      api.say(chat, word)
      await Promise.race([answered, gone])
    }
    return (1000 * ((await ask()).cpuMs - before.cpuMs)) / turns
  }

  await reply()
  const [first, others] = [apis.slice(0, 1), apis.slice(1)]
  await add(first)
  const alone = await atRest()
  const added = await add(others)
  const idle = await atRest()
  await turnMicros()
  return {
    turnMicros: await turnMicros(),
    idleHeapKb: (idle.heapKb - alone.heapKb) / others.length,
    idleRssKb: (idle.rssKb - alone.rssKb) / others.length,
    addCpuMs: (added.cpuMs - alone.cpuMs) / others.length
  }
}

const withBots = (name, count) =>
  withDatabase(hosts[name].kind, async (database, cwd) => {
    const { apis, url, stop } = await startBots(count)
    const options = JSON.stringify({ apiRoot: url, database })
    const env = { PATH: process.env.PATH, HOME: cwd }
    const child = fork(here(hosts[name].file), [options], { cwd, env, execArgv: ["--expose-gc"] })
    return measure(apis, child).finally(() => (child.kill("SIGKILL"), stop()))
  })

/** The single bot has a process of its own, so that the memory of the many is weighed before any turn has run. */
export const manyBots = async (name) => {
  const { turnMicros: oneBotTurnMicros } = await withBots(name, 1)
  const many = await withBots(name, botCount)
  return { oneBotTurnMicros, manyOverOne: many.turnMicros / oneBotTurnMicros, ...many }
}

/** The example and the tests' fakes are TypeScript, so they are bundled first. */
export const othersWait = async () => {
  const outfile = here("../dist/churn.mjs")
  const entryPoints = [here("../test/support/TenantChurn.ts")]
  await build({ entryPoints, outfile, bundle: true, format: "esm", platform: "node", packages: "external" })
  const { churn } = await import(outfile).finally(() => rmSync(outfile))
  const size = {
    port: await freePort(),
    bots: Math.ceil(botCount / 20),
    workspaces: Math.ceil(botCount / 100),
    rounds: 10
  }
  const chats = await withDatabase("postgres", (url) => churn(url, size))
  const waits = chats.flatMap((each) => each.waits)
  return { tenants: chats.length, messages: waits.length, medianMs: median(waits), longestMs: Math.max(...waits) }
}
