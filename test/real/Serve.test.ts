import { spawn } from "node:child_process"
import { once } from "node:events"
import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { Effect, Redacted } from "effect"
import { expect, it, onTestFinished } from "vitest"
import { loadConfig } from "../../src/programs/config/Load.js"
import { runningGateway } from "../../src/programs/http/GatewayFiles.js"
import { Collector } from "../support/Collector.js"
import { bin, deployment } from "../support/Command.js"
import { FakeServer, until } from "../support/FakeServer.js"
import { FakeTelegram } from "../support/FakeTelegram.js"
import { clientOf, served } from "../support/Served.js"

const started = async <Server extends FakeServer>(server: Server) => {
  onTestFinished(() => server.stop())
  return server.start()
}

const pane = { channel: "console", target: { kind: "direct", id: "you" } }

it("a send, a broadcast and a hook survive a kill between being accepted and being sent", async () => {
  const telegram = await started(new FakeTelegram())
  const chats = [1, 2, 3].map((id) => (telegram.chats.open(id), { channel: "ops", target: { kind: "direct", id } }))
  const channels = { ops: { type: "telegram", ...telegram.settings } }
  const site = deployment({ channels, agent: { type: "echo", delayMs: 600_000 } })
  const submit = ({ call }, wait) => {
    const key = { "idempotency-key": "k" }
    return Promise.all([
      call(`/api/messages?wait=${wait}`, { ...chats[0], body: { text: "message" } }, key),
      call(`/api/broadcasts?wait=${wait}`, { targets: [chats[1]], body: { text: "broadcast" } }, key),
      call("/api/hooks", { ...chats[2], prompt: "hook" }, key)
    ]).then((answers) => answers.map(({ body }) => (body.outcomes?.[0] ?? body).status))
  }

  await telegram.stop()
  const first = await served(site)
  expect(await submit(first, 0)).toEqual(["queued", "queued", "recorded"])
  await until(async () => {
    const { items } = (await first.call("/api/outbox?status=pending")).body
    return items.length === 2 && (await first.call("/api/status")).body.channels[0].outage
  })
  await first.kill()

  await telegram.start()
  site.configure({ channels })
  const second = await served(site)
  await until(() => telegram.texts().length === 3)
  expect(await submit(second, 30)).toEqual(["sent", "sent", "duplicate"])
  expect([1, 2, 3].map((id) => telegram.texts(id))).toEqual([
    [expect.stringContaining("message")],
    [expect.stringContaining("broadcast")],
    ["hook"]
  ])
})

it("the token is owner-only, lasts across restarts, and reaches no output, chat or agent", async () => {
  const site = deployment({
    agent: { type: "acp", command: process.execPath, args: [resolve("test/support/scripted-agent.mjs")], cwd: "." }
  })
  const file = join(site.dir, "state.db.token")
  const first = await served(site, { args: ["--verbose"] })
  expect(statSync(file).mode & 0o777).toBe(0o600)
  await first.call("/api/messages", { ...pane, body: { text: first.token } }, { "idempotency-key": "k" })
  await first.call("/api/hooks", { ...pane, prompt: JSON.stringify(["MEDIA: state.db.token"]) })
  await until(async () => (await first.call("/webhooks/console")).body.lines.length === 2)
  expect((await first.call("/webhooks/console")).body.lines.map(({ text }) => text)).toEqual([
    "[redacted]",
    expect.stringContaining("it belongs to the gateway")
  ])
  const { stdout, stderr } = await first.kill()
  expect(stdout).toBe(`Console: ${first.url}/\nToken:   see ${file}\n`)
  expect(stderr).toContain("send sent")
  expect(stderr).not.toContain(first.token)

  chmodSync(file, 0o644)
  expect((await served(site)).token).toBe(first.token)
  expect(statSync(file).mode & 0o777).toBe(0o600)
})

it("a token in the config replaces the file, and a weak or damaged one stops the start", async () => {
  const token = "a-token-from-the-environment"
  const site = deployment({ http: { port: 0, token: "$TOKEN" } }, { TOKEN: token })
  const gateway = site.serve()
  const url = await gateway.url()
  expect((await clientOf((path, init) => fetch(url + path, init), token)("/api/status")).status).toBe(200)
  expect(existsSync(join(site.dir, "state.db.token"))).toBe(false)
  await gateway.kill()

  site.configure({ http: { port: 0, token: "short" } })
  expect(await site.run(["serve"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("http.token: expected 16")
  })
  site.configure({})
  writeFileSync(join(site.dir, "state.db.token"), "short")
  expect(await site.run(["serve"])).toMatchObject({ code: 1, stderr: expect.stringContaining("it holds no token") })
})

it("in a terminal the link holds a code that is traded for the token", async () => {
  const site = deployment({})
  const command = `exec '${process.execPath}' '${bin}' serve`
  const terminal = spawn("script", ["--quiet", "--command", command, "/dev/null"], { cwd: site.dir })
  const closed = once(terminal, "close")
  onTestFinished(async () => {
    terminal.stdin.end("\u0003")
    await closed
  })
  let screen = ""
  terminal.stdout.on("data", (bytes) => (screen += bytes))
  const [, url, code] = await until(() => /Console: (\S+)#login=(\w+) /.exec(screen), 60_000)
  const { token } = await (await fetch(`${url}login`, { headers: { authorization: `Bearer ${code}` } })).json()
  expect(`${token}\n`).toBe(readFileSync(join(site.dir, "state.db.token"), "utf8"))
  expect(screen).not.toContain(token)
})

it("other commands find the gateway while it runs, and a reader of events does not hold up its stop", async () => {
  const site = deployment({})
  const find = () => Effect.runPromise(Effect.flatMap(loadConfig({ cwd: site.dir }), runningGateway))
  const first = await served(site)
  const found = await find()
  expect([found.url, Redacted.value(found.token)]).toEqual([first.url, first.token])
  await first.kill()
  expect(await find()).toBeUndefined()

  const second = await served(site)
  const events = second.call("/api/events").catch(() => "cut")
  await second.call("/api/status")
  expect(await second.kill("SIGTERM")).toMatchObject({ code: 0, stderr: "" })
  await events
  expect(existsSync(join(site.dir, "state.db.address"))).toBe(false)
})

it("a channel named console keeps its name, and traces reach the collector of the environment", async () => {
  const telegram = await started(new FakeTelegram())
  const collector = await started(new FakeServer(() => ({ json: {} })))
  const channels = { console: { type: "telegram", senderPolicy: "open", ...telegram.settings } }
  const { call } = await served(deployment({ channels }, { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url }))
  telegram.say({ chatId: 5, text: "hello" })
  await until(() => collector.requests.some(({ body }) => body.includes("postrider.turn")))
  await until(() => telegram.texts().length > 0)
  expect(telegram.texts()).toEqual(["hello"])
  expect((await call("/api/status")).body).toMatchObject({
    pane: "console-2",
    channels: [{ channel: "console", type: "telegram" }, { type: "web" }]
  })
})

it("a caller's trace goes on through a kill to the receipt, and no secret or text is exported", async () => {
  const telegram = await started(new FakeTelegram())
  const collector = await started(new Collector())
  telegram.chats.open(5)
  const config = { channels: { ops: { type: "telegram", ...telegram.settings } }, tracing: { endpoint: collector.url } }
  const site = deployment({ ...config, agent: { type: "echo", delayMs: 600_000 } })
  const first = await served(site)
  const [traceId, spanId] = ["a1".repeat(16), "b2".repeat(8)]
  const hook = { channel: "ops", target: { kind: "direct", id: 5 }, prompt: "private words" }
  await first.call("/api/hooks", hook, { traceparent: `00-${traceId}-${spanId}-01` })
  await first.call("/webhooks/ops?secret=private", {})
  await until(() => collector.spans.length > 0)
  await first.kill()

  site.configure({ ...config, agent: { type: "echo" } })
  const second = await served(site)
  await until(() => telegram.texts(5).length > 0)
  await second.kill("SIGTERM")
  expect(collector.spans[0]).toMatchObject({ name: "postrider.receive", traceId, parentSpanId: spanId })
  expect(collector.spans.map((span) => collector.pathTo(span).join(" > ")).sort()).toEqual([
    "? > postrider.receive",
    "? > postrider.receive > postrider.turn",
    "? > postrider.receive > postrider.turn > postrider.send"
  ])
  expect(collector.named("postrider.send")[0].values["postrider.platform_message_ids"]).toMatch(/^\d+$/)
  for (const hidden of ["private", first.token, telegram.settings.token])
    expect(JSON.stringify(collector.spans)).not.toContain(hidden)
})

it("a port that is taken stops the start, and says what to change", async () => {
  const { port } = await started(new FakeServer())
  expect(await deployment({ http: { port } }).run(["serve"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/cannot listen on 127.0.0.1:\d+: .*Change http.host or http.port/)
  })
})
