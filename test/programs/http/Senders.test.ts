import { expect, it } from "vitest"
import { until } from "../../support/FakeServer.js"
import { chat, host } from "./Host.js"

const saying = (text) => ({ ...chat, body: { text } })

it("a message is sent once for its key, and its receipt edits and deletes it", async () => {
  const { call, texts } = await host()
  const key = { "idempotency-key": "deploy/42" }
  const first = await call("/api/messages", saying("one"), key)
  expect(first).toMatchObject({ status: 200, body: { status: "sent", receipt: { platformMessageIds: ["out-1"] } } })
  expect(await call("/api/messages", saying("one"), key)).toEqual(first)
  expect(await call("/api/messages", saying("two"), key)).toMatchObject({ status: 409, body: { error: "conflict" } })
  expect(texts()).toEqual(["one"])

  const edited = await call("/api/messages/edit", { receipt: first.body.receipt, body: { text: "uno" } })
  expect(texts()).toEqual(["uno"])
  expect((await call("/api/messages/delete", { receipt: edited.body.receipt })).body).toEqual({ status: "deleted" })
  expect(texts()).toEqual([])
})

it("a file goes in base64, and a chat's id may be a number", async () => {
  const { call, platform } = await host()
  const attachments = [{ kind: "file", name: "a.txt", bytes: btoa("bytes") }]
  await call("/api/messages", { channel: "qa", target: { kind: "group", id: -100 }, attachments })
  expect(platform.visible("-100").map(({ files }) => Buffer.from(files[0].bytes).toString())).toEqual(["bytes"])
})

it("what will still be sent is 202, and what will not is an error of its kind", async () => {
  const { call, platform } = await host()
  platform.failNext("permission")
  expect(await call("/api/messages", saying("a"))).toMatchObject({
    status: 502,
    body: { error: "permission", intentId: expect.any(String) }
  })
  platform.failNext({ kind: "rate_limit", retryAfterMs: 600_000 })
  expect(await call("/api/messages", saying("b"))).toMatchObject({
    status: 202,
    body: { status: "queued", failure: { kind: "rate_limit" } }
  })
})

it("a bad request is refused with its cause, and sends nothing", async () => {
  const { call, platform } = await host({ limits: { attachmentBytes: 1000, answerLength: 1000 } })
  for (const [body, status, message] of [
    ["{", 400, "The body is not JSON"],
    [{ ...chat, text: "a" }, 400, "request.text: is unexpected"],
    [{ ...chat, body: { text: 1 } }, 400, "request.body.text: expected string"],
    [{ ...chat, target: { kind: "room", id: "a" } }, 400, 'request.target.kind: expected "direct" or "group"'],
    [chat, 400, "The message is empty"],
    [{ ...saying("a"), channel: "nowhere" }, 404, "No channel is named nowhere"],
    [saying("a".repeat(1001)), 400, "the limit is 1000"],
    [saying("a".repeat(3000)), 413, "at most 2500 bytes"]
  ]) {
    expect(await call("/api/messages", body)).toMatchObject({
      status,
      body: { message: expect.stringContaining(message) }
    })
  }
  expect(platform.messages).toEqual([])
})

it("a broadcast has an outcome for each target", async () => {
  const { call, texts } = await host()
  const targets = [chat, { ...chat, channel: "nowhere" }, { channel: "qa", target: { kind: "group", id: 7 } }]
  const request = () => call("/api/broadcasts", { targets, body: { text: "news" } }, { "idempotency-key": "k" })
  expect((await request()).body.outcomes).toMatchObject([
    { status: "sent", target: { id: "chat" } },
    { status: "failed", failure: { kind: "not_found" } },
    { status: "sent", target: { id: "7" } }
  ])
  await request()
  expect([texts("chat"), texts("7")]).toEqual([["news"], ["news"]])
})

it("a hook starts one turn for its key, whose answer goes to the chat", async () => {
  const { call, texts } = await host({ settings: { senderPolicy: "allowlist" } })
  const hook = (more) => call("/api/hooks", { ...chat, prompt: "build failed", ...more }, { "idempotency-key": "k" })
  const first = await hook({})
  expect(first).toMatchObject({ status: 202, body: { status: "recorded" } })
  expect((await hook({})).body).toEqual({ status: "duplicate", id: first.body.id })
  expect((await hook({ prompt: "other" })).status).toBe(409)
  expect((await hook({ target: { kind: "direct", id: "other" } })).status).toBe(409)
  expect((await hook({ channel: "nowhere" })).status).toBe(404)
  await until(() => texts().length > 0)
  expect(texts()).toEqual(["build failed"])
  expect((await call("/api/outbox")).body.items).toMatchObject([{ from: "hook" }])
})
