/**
 * Uses each lazily loaded part through the built command, since what works in the source can be broken by the bundler.
 * The last test fails for any `import()` in the bundle that the tests before it have not reached.
 */
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { afterAll, expect, it, onTestFinished } from "vitest"
import { builtInChannels } from "../../src/layers/channels/Registry.js"
import { bin, deployment } from "../support/Command.js"
import { FakeFeishu } from "../support/FakeFeishu.js"
import { FakeNostr } from "../support/FakeNostr.js"
import { FakeServer, until } from "../support/FakeServer.js"
import { FakeTeams } from "../support/FakeTeams.js"
import { FakeTelegram } from "../support/FakeTelegram.js"
import { FakeZaloWeb } from "../support/FakeZaloWeb.js"
import { matrixUser } from "../support/MatrixUser.js"
import { usePostgres } from "../support/Postgres.js"
import { signIn, useProxies } from "../support/Proxies.js"
import { served } from "../support/Served.js"
import { startSynapse } from "../support/Synapse.js"

const postgres = usePostgres()
const proxies = useProxies()

const records = mkdtempSync(join(tmpdir(), "postrider-loads-"))
afterAll(() => rmSync(records, { recursive: true }))

const recording = {
  NODE_OPTIONS: `--import ${pathToFileURL("test/support/record-loads.mjs").href}`,
  RECORD_LOADS: join(records, "loads")
}

const recorded = (config?: object, env = {}) => deployment(config, { ...recording, ...env })

const started = <Fake extends Pick<FakeServer, "start" | "stop">>(fake: Fake) => {
  onTestFinished(() => fake.stop())
  return fake.start().then(() => fake)
}

const open = { senderPolicy: "open", streaming: "off" }

it.each(Object.keys(builtInChannels))("init writes a config for %s", async (type) => {
  const { dir, run } = recorded()
  expect(await run(["init", "--yes", "--platform", type])).toMatchObject({ code: 0 })
  expect(readFileSync(join(dir, "postrider.yaml"), "utf8")).toContain(`type: ${type}`)
})

it("a backup is made", async () => {
  const { run } = recorded({})
  await run(["outbox", "list"])
  expect(await run(["backup", "copy.db"])).toMatchObject({ code: 0 })
})

it("a third-party adapter is looked for", async () => {
  const site = recorded({ channels: { a: { type: resolve("test/support/record-loads.mjs") } } })
  expect((await site.run(["serve"])).stderr).toContain("should be what defineChannel returns")
})

it("the API, Markdown, a SOCKS proxy and traces", async () => {
  const [telegram, collector] = [await started(new FakeTelegram()), await started(new FakeServer(() => ({ json: {} })))]
  telegram.chats.open(42)
  const ops = { type: "telegram", ...telegram.settings, apiRoot: `http://platform.test:${telegram.port}` }
  const env = {
    ALL_PROXY: `socks5h://${signIn}${proxies().socks}`,
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://platform.test:${collector.port}`,
    OTEL_RESOURCE_ATTRIBUTES: "region=north"
  }
  const { call } = await served(recorded({ channels: { ops } }, env))
  await call("/api/messages", { channel: "ops", target: { kind: "direct", id: 42 }, body: { text: "**bold**" } })
  expect(telegram.texts(42)).toEqual(["bold"])
  await until(() => collector.requests.some(({ body }) => body.includes("postrider.send")))
  expect(String(collector.requests[0].body)).toContain('{"key":"region","value":{"stringValue":"north"}}')
})

it("an ACP agent, and the message tool over MCP", async () => {
  const telegram = await started(new FakeTelegram())
  const script = [resolve("test/support/scripted-agent.mjs"), '{"capabilities":{"mcpCapabilities":{"http":true}}}']
  const agent = { type: "acp", command: process.execPath, args: script }
  const site = recorded({ agent, channels: { ops: { type: "telegram", ...telegram.settings, ...open } } })
  await served(site)
  const input = { text: "from the tool" }
  const update = { sessionUpdate: "tool_call", toolCallId: "1", title: "postrider_send_message", rawInput: input }
  telegram.say({ chatId: 42, text: JSON.stringify([{ update }, { callTool: input }]) })
  await until(() => telegram.texts(42).length > 0)
  expect(telegram.texts(42)[0]).toBe("from the tool")
})

it("Teams checks a signed token", async () => {
  const teams = await started(new FakeTeams())
  const { url } = await served(recorded({ channels: { teams: { type: "teams", ...teams.settings(), ...open } } }))
  teams.callWebhook = ({ headers, body }) => fetch(`${url}/webhooks/teams`, { method: "POST", headers, body })
  await teams.say("a:1ann", "hello")
  expect((await until(() => teams.messages[0])).activity.text).toBe("hello")
})

it("Feishu reads the binary frames of its WebSocket", async () => {
  const feishu = await started(new FakeFeishu())
  const { call } = await served(recorded({ channels: { feishu: { type: "feishu", ...feishu.settings, ...open } } }))
  await until(() => feishu.sockets.size > 0)
  await feishu.say("oc_direct", "hello")
  await until(async () => (await call("/api/inbox?search=hello")).body.items.length > 0)
})

it("Nostr and Zalo Personal sign in with their optional packages", async () => {
  const [relay, zalo] = [await started(new FakeNostr()), await started(new FakeZaloWeb())]
  const channels = {
    nostr: { type: "nostr", privateKey: "1".repeat(64), relays: [relay.wsUrl] },
    zalo: { type: "zalo-personal", ...zalo.settings }
  }
  const { stdout } = await recorded({ channels }).run(["doctor"])
  expect(stdout).toMatch(/^ok +channel nostr/m)
  expect(stdout).toMatch(/^ok +channel zalo/m)
})

it("Matrix makes its keys with its optional package", async () => {
  const synapse = await startSynapse()
  onTestFinished(synapse.stop)
  const bot = await matrixUser(synapse.url, "bot")
  await served(recorded({ channels: { m: { type: "matrix", homeserver: synapse.url, accessToken: bot.token } } }))
  await until(
    async () => (await bot.call("POST", "/keys/query", { device_keys: { [bot.id]: [] } })).master_keys[bot.id]
  )
})

it("doctor --live does not listen beside a gateway", async () => {
  const telegram = await started(new FakeTelegram())
  const site = recorded({ channels: { ops: { type: "telegram", ...telegram.settings } } })
  await served(site)
  expect((await site.run(["doctor", "--live", "ops", "42"])).stdout).toContain("A gateway is running")
})

it("a state is copied into Postgres, and served by a cluster", async () => {
  const site = recorded({})
  await (await served(site)).kill("SIGTERM")
  const state = await postgres().database()
  expect(await site.run(["state", "copy", "--to", state])).toMatchObject({ code: 0 })
  site.configure({ state, cluster: true })
  await site.serve().url()
  expect(await site.run(["status"])).toMatchObject({ code: 0 })
})

it("that was every lazily loaded part", () => {
  const chunks = readdirSync(dirname(bin)).filter((name) => name.endsWith(".js"))
  const code = chunks.map((name) => readFileSync(join(dirname(bin), name), "utf8")).join("\n")
  const lazy = new Set(Array.from(code.matchAll(/\bimport\("([^"]+)"\)/g), ([, specifier]) => specifier))
  expect(lazy.size).toBeGreaterThan(Object.keys(builtInChannels).length)
  const loaded = readFileSync(recording.RECORD_LOADS, "utf8").split("\n")
  // A channel loads its own HTTP client only if it is given none, and the command always gives it this same one.
  const missed = [...lazy].filter((specifier) => !loaded.includes(specifier) && !specifier.startsWith("./UndiciHttp-"))
  expect(missed).toEqual([])
})
