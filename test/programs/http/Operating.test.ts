import { Effect } from "effect"
import { Agent, AgentError, EchoAgent } from "postrider"
import { expect, it } from "vitest"
import { QaPlatform } from "../../../src/programs/testing/qa/QaPlatform.js"
import { until } from "../../support/FakeServer.js"
import { chat, host, token } from "./Host.js"

const at = (queue, id) => `/api/${queue}/${encodeURIComponent(id)}`
const steps = ({ body }) => body.timeline.map(({ step }) => step)
const listed = (call, query) => until(async () => (await call(query)).body.items[0])

it("a message's timeline goes from its receipt to its platform id, through a failure and a retry", async () => {
  const { call, platform, texts } = await host()
  platform.failNext("permission")
  platform.inject({ id: `a/b%2f;?#${"x".repeat(300)}`, text: "hello" })
  const failed = await listed(call, "/api/outbox?status=failed")
  expect(failed).toMatchObject({
    text: "hello",
    actions: ["retry", "cancel"],
    problem: expect.stringMatching(/^Not allowed: /)
  })
  expect(await listed(call, "/api/inbox")).toMatchObject({
    status: "answered",
    actions: ["retry"],
    problem: expect.stringMatching(/^the answer is not delivered \(Not allowed/)
  })
  expect((await call("/api/status")).body.channels[0].outbox).toEqual({ queued: 0, failed: 1, parked: 0 })
  expect(steps(await call(at("outbox", failed.id))).slice(-2)).toEqual(["Attempt failed", "Not sent"])

  const question = await listed(call, "/api/inbox?status=failed")
  expect((await call(`${at("inbox", question.id)}/retry`, {})).status).toBe(200)
  await listed(call, "/api/outbox?status=sent")
  expect(texts()).toEqual(["hello"])
  const story = await call(at("inbox", (await listed(call, "/api/inbox")).id))
  expect(steps(story).slice(0, 3)).toEqual(["Received", "Turn started", "Answer stored"])
  expect((await call("/api/inbox?status=failed")).body.items).toEqual([])
  expect(story.body.timeline.at(-1)).toMatchObject({ step: "Sent", detail: "platform id out-1" })
  expect((await call(`${at("outbox", failed.id)}/retry`, {})).status).toBe(409)
  expect((await call(`${at("outbox", "nothing")}/cancel`, {})).status).toBe(404)
})

it("lists are searched and paged, newest first", async () => {
  const { call } = await host()
  for (const text of ["apple 1", "pear", "Apple 2", "apple 3"]) await call("/api/messages", { ...chat, body: { text } })
  const first = (await call("/api/outbox?search=apple&limit=2")).body
  const second = (await call(`/api/outbox?search=apple&limit=2&before=${first.next}`)).body
  expect([...first.items, ...second.items].map(({ text }) => text)).toEqual(["apple 3", "Apple 2", "apple 1"])
  expect(second.next).toBeUndefined()
  expect((await call("/api/outbox?channel=pane")).body.items).toEqual([])
  expect((await call("/api/outbox?limit=5000")).status).toBe(400)
})

it("a search matches what people wrote, in any case, in questions and answers alike", async () => {
  const answers = { "Привет, мир": "Hello", two: "Мирно", three: "no", "МИР again": "мир", five: "a МИР" }
  const { call, platform, texts } = await host({ agent: Agent.fromEffect(({ text }) => Effect.succeed(answers[text])) })
  for (const [index, text] of Object.keys(answers).entries()) {
    platform.inject(text)
    await until(() => texts().length > index)
  }
  const found = async (search, limit = 50, before = "") => {
    const { items, next } = (await call(`/api/inbox?search=${search}&limit=${limit}${before}`)).body
    return [...items.map(({ text }) => text), ...(next ? await found(search, limit, `&before=${next}`) : [])]
  }
  for (const name of ["status", "message", "channel"]) expect(await found(name)).toEqual([])
  expect([await found("привет"), await found("HELLO")]).toEqual([["Привет, мир"], ["Привет, мир"]])
  for (const limit of [1, 3, 50]) expect(await found("мир", limit)).toEqual(["five", "МИР again", "two", "Привет, мир"])
})

it("an operator stops a running turn, and runs it again", async () => {
  const { call, platform } = await host({ agent: EchoAgent.layer({ delayMs: 600_000 }) })
  // The counters are the process's, and so hold what other tests have done.
  const turns = async (event) =>
    Number((await call("/metrics")).body.match(`turns_total{channel="qa",event="${event}"} (\\d+)`)[1])
  const [cancelled, started] = [await turns("cancelled"), await turns("started")]
  platform.inject("slow")
  const { id } = await listed(call, "/api/inbox?status=running")
  expect((await call(`${at("inbox", id)}/cancel`, {})).body.summary).toMatchObject({
    status: "cancelled",
    problem: "an operator stopped it",
    actions: ["retry"]
  })
  await until(async () => (await turns("cancelled")) === cancelled + 1)
  expect((await call(`${at("inbox", id)}/cancel`, {})).status).toBe(409)
  await call(`${at("inbox", id)}/retry`, {})
  await until(async () => (await turns("started")) === started + 2)
})

it("a stranger is let in, and put out again", async () => {
  const { call, platform, texts } = await host({ settings: { senderPolicy: "pairing" } })
  platform.inject("knock")
  const { code } = await listed(call, "/api/pairing")
  expect((await call("/api/pairing/approve", { code: "WRONG" })).status).toBe(404)
  expect((await call("/api/pairing/approve", { code })).body).toMatchObject({ status: "approved", userId: "user" })
  platform.inject("in")
  await until(() => texts().includes("in"))
  expect((await call("/api/pairing/revoke", { channel: "qa", userId: "user" })).status).toBe(204)
  expect((await call("/api/pairing")).body.items).toEqual([])
})

it("health turns bad when a channel stops receiving, and says why only to the token", async () => {
  const platform = new QaPlatform()
  platform.script = ({ op }) => (op === "listen" ? { kind: "transient" } : undefined)
  const { call, url } = await host({ platform })
  await until(async () => (await fetch(`${url}/healthz`)).status === 503)
  expect(await (await fetch(`${url}/healthz`)).json()).toEqual({ ok: false })
  expect((await call("/healthz")).body.channels[0]).toMatchObject({
    status: "failing",
    error: expect.stringContaining("listen")
  })
  expect((await call("/metrics")).body).toContain('postrider_channel_up{channel="qa"} 0\n')
  platform.script = undefined
  await until(async () => (await fetch(`${url}/healthz`)).status === 200)
})

it("an agent that fails three turns in a row makes the gateway unhealthy, until it answers one", async () => {
  const agent = Agent.fromEffect(({ text }) =>
    text.endsWith("mended") ? Effect.succeed("ok") : new AgentError({ reason: "failed", message: "Out of credit" })
  )
  const { call, platform } = await host({ agent, settings: { dispatchMode: "followup" } })
  for (const text of ["one", "two", "three"]) platform.inject(text)
  await until(async () => (await call("/healthz")).status === 503)
  expect((await call("/healthz")).body.channels[0]).toMatchObject({
    agentFailure: "The agent fails every turn: Out of credit"
  })
  platform.inject("mended")
  await until(async () => (await call("/healthz")).status === 200)
})

it("the status shows what holds a channel's sends, and the backlog behind it", async () => {
  const { call, platform } = await host()
  platform.script = ({ op }) => (op === "listen" ? undefined : { kind: "auth" })
  expect((await call("/api/messages", { ...chat, body: { text: "held" } })).status).toBe(202)
  const { channels, history } = (await call("/api/status")).body
  expect(channels[0]).toMatchObject({ outage: { kind: "auth" }, outbox: { queued: 1 } })
  expect(history.at(-1)).toMatchObject({ sent: 0, backlog: 1 })
})

const follow = (url) => fetch(`${url}/api/events`, { headers: { authorization: `Bearer ${token}` } })

it("events are streamed in order, with no message text", async () => {
  const { url, platform } = await host()
  const response = await follow(url)
  platform.inject("private words")
  let text = ""
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    if ((text += chunk).includes('"completed"')) break
  }
  const events = [...text.matchAll(/event: (\w+)\ndata: (.*)/g)].map(
    ([, name, data]) => `${name} ${JSON.parse(data).type}`
  )
  expect(events.slice(0, 3)).toEqual(["receive recorded", "task started", "delivery queued"])
  expect(events).toContain("delivery sent")
  expect(text).not.toContain("private")
})

it("the readers of events are limited, and one that leaves makes room", async () => {
  const { url } = await host()
  const readers = await Promise.all(Array.from({ length: 32 }, () => follow(url)))
  expect((await follow(url)).status).toBe(503)
  await readers[0].body.cancel()
  await until(async () => (await follow(url)).status === 200)
  expect(readers.map(({ status }) => status)).toEqual(Array(32).fill(200))
})
