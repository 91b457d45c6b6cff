import { describe, expect } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Access, Receive, State, turn } from "postrider"
import { gatewayFailureOrigin } from "../../../src/schema/Origin.js"
import { scenario } from "./Scenario.js"

const message = {
  id: "1",
  channel: "qa",
  accountId: "qa-bot",
  target: { kind: "direct", id: "chat" },
  sender: { id: "user" },
  body: { text: "hi" }
}

/** A host whose own delivery keeps what it is given. */
const host = (payloads, durable) => {
  const delivered = []
  const deliver = ({ text }) => Effect.sync(() => [`own-${delivered.push(text)}`])
  return { delivered, run: turn.run(message, { reply: () => Effect.succeed(payloads), deliver, durable }) }
}
const origin = gatewayFailureOrigin("missing_api_key")
const two = [{ text: "a" }, { text: "b" }]

describe("turn.run", () => {
  scenario("records once, and by default delivers only through the host's callback", {}, function* (qa) {
    const { run, delivered } = host([{ text: "a\nNO_REPLY" }, { text: "NO_REPLY" }, { text: "b" }])
    expect(yield* run).toMatchObject({ status: "dispatched", platformMessageIds: ["own-1", "own-2"] })
    expect((yield* run).status).toBe("duplicate")
    yield* qa.settle
    expect([delivered, qa.calls("send"), qa.prompts, yield* qa.outcomes]).toEqual([["a", "b"], [], [], ["answered"]])
    expect((yield* (yield* State).outbox.list({ limit: 1 })).items).toEqual([])
  })

  scenario("runs nothing for a stranger", { settings: { senderPolicy: "allowlist" } }, function* () {
    const { run, delivered } = host(two)
    expect([(yield* run).status, delivered]).toEqual(["refused", []])
  })

  const down = Layer.succeed(Access, { admit: () => Effect.fail("down") })
  scenario("fails when Access does, so that the host tries again", { provide: down }, function* (qa) {
    expect((yield* Effect.flip(host(two).run)).message).toBe("Access, Sessions or Routes failed: down")
    expect(yield* qa.records).toEqual([])
  })

  scenario("handled_visible returns the platform's ids", {}, function* (qa) {
    const { run, delivered } = host(two, true)
    expect(yield* run).toMatchObject({
      platformMessageIds: ["out-1", "out-2"],
      delivery: { status: "handled_visible" }
    })
    expect([delivered, yield* qa.visible()]).toEqual([[], ["a", "b"]])
  })

  scenario("handled_no_send is final, and recorded as silent", {}, function* (qa) {
    const { run, delivered } = host([{ text: "NO_REPLY" }], true)
    expect([(yield* run).delivery.status, delivered, yield* qa.outcomes]).toEqual(["handled_no_send", [], ["silent"]])
  })

  scenario("failed is passed on, and never falls back", {}, function* (qa) {
    const { run, delivered } = host(two, true)
    yield* qa.failNext("permission")
    expect([(yield* Effect.flip(run))._tag, delivered, yield* qa.outcomes]).toEqual(["permission", [], ["failed"]])
  })

  const bare = { platform: { capabilities: { threads: { reply: false }, delivery: { silent: false } } } }
  for (const [delivery, payloads] of [
    [{ status: "unsupported", capability: "silent" }, two.map((payload) => ({ ...payload, silent: true }))],
    [{ status: "unsupported", capability: "replyTo" }, [{ text: "a", replyToId: "0" }, two[1]]],
    [{ status: "unsupported", capability: "quote" }, [{ text: "a", quote: { text: "hi" } }, two[1]]],
    [{ status: "not_applicable" }, [{ text: "a", silent: true }, two[1]]],
    [{ status: "not_applicable" }, [two[0], { text: "b", origin }]],
    [{ status: "not_applicable" }, [two[0], { text: "b", replyToId: "0" }]]
  ] as const)
    scenario(
      `${Object.values(delivery).join(" ")} falls back with every payload, before any I/O`,
      bare,
      function* (qa) {
        const { run, delivered } = host(payloads, true)
        expect(yield* run).toEqual({ status: "dispatched", platformMessageIds: ["own-1", "own-2"], delivery })
        expect([delivered, qa.calls("send")]).toEqual([["a", "b"], []])
      }
    )

  scenario("all the payloads are one intent, which a restart replays whole", {}, function* (qa) {
    const attachments = [{ kind: "file", name: "f", bytes: new Uint8Array(1) }]
    yield* qa.failNext({ kind: "rate_limit", retryAfterMs: 60_000 })
    const payloads = [
      { text: "a" },
      { attachments },
      { text: "b" },
      { attachments: [{ ...attachments[0], name: "g", bytes: new Uint8Array(2) }] }
    ]
    const error = yield* Effect.flip(
      host(
        payloads.map((payload) => ({ ...payload, silent: true, origin })),
        true
      ).run
    )
    expect(yield* qa.records).toMatchObject([{ status: "answered", intentId: error.intentId }])
    yield* qa.crashAndRestart()
    yield* qa.settle
    const parts = qa.platform.visible()
    expect(parts.map(({ text, files: [file] }) => text || file.name + file.bytes.length)).toEqual([
      "a",
      "f1",
      "b",
      "g2"
    ])
    for (const part of parts) expect(part).toMatchObject({ intentId: error.intentId, silent: true, origin })
  })

  scenario("no payload runs into the next, and each has its own format", {}, function* (qa) {
    const payloads = [{ text: "```js\nopen" }, { text: "**bold**" }, { text: "**stars**", format: "plain" }]
    expect((yield* host(payloads, true).run).delivery.receipt.parts).toMatchObject(
      [0, 1, 2].map((index) => ({ index }))
    )
    expect(yield* qa.visible()).toEqual(["```js\nopen\n```", "**bold**", "\\*\\*stars\\*\\*"])
  })
})

describe("turn.runPrepared", () => {
  scenario("records and finalizes, and returns both the host's ids and ours", {}, function* (qa) {
    const result = yield* turn.runPrepared(message, (hosted) => Effect.as(hosted.deliverDurably(two), ["own"]))
    expect(result.platformMessageIds).toEqual(["out-1", "out-2", "own"])
    expect(yield* qa.records).toMatchObject([{ status: "answered", sessionKey: "qa/chat/~user" }])
  })

  scenario("records a dispatcher's failure, and passes it on", {}, function* (qa) {
    expect(yield* Effect.flip(turn.runPrepared(message, () => Effect.fail("mine")))).toBe("mine")
    expect(yield* qa.records).toMatchObject([{ status: "failed", reason: "mine" }])
  })

  scenario("does not take a failed delivery for silence", {}, function* (qa) {
    yield* qa.failNext("permission")
    const { delivery } = yield* turn.runPrepared(message, (hosted) => Effect.asVoid(hosted.deliverDurably(two)))
    expect([delivery.status, yield* qa.outcomes]).toEqual(["failed", ["failed"]])
  })
})

describe("the receive context", () => {
  const begin = Effect.flatMap(Receive, (receive) => receive.begin(message))

  scenario("dedupes, records, and can hand the message to the agent after all", {}, function* (qa) {
    const ctx = yield* begin
    expect([yield* ctx.dedupe, (yield* ctx.record).status, yield* ctx.dedupe]).toEqual(["new", "recorded", "duplicate"])
    yield* qa.advance("1 minute")
    expect([qa.prompts, (yield* ctx.resolve).status]).toEqual([[], "pending"])
    yield* ctx.dispatch
    yield* qa.settle
    yield* ctx.fail("too late")
    expect([yield* qa.visible(), yield* qa.outcomes]).toEqual([["re: hi"], ["answered"]])
  })

  const asked = []
  const moody = Layer.succeed(Access, {
    admit: ({ message }) => (asked.push(message.id) === 1 ? Effect.fail("down") : Effect.succeed({ kind: "admit" }))
  })
  scenario(
    "routes and resolves before it records, and asks Access until it has one answer",
    { provide: moody },
    function* (qa) {
      const ctx = yield* begin
      const sessionKey = "qa/chat/~user"
      yield* Effect.flip(ctx.route)
      expect(yield* Effect.all([ctx.route, ctx.session, ctx.resolve], { concurrency: "unbounded" })).toMatchObject([
        { status: "admitted", sessionKey },
        { key: sessionKey, agentSessionId: undefined },
        { id: ctx.id, sessionKey, message: { body: { text: "hi" } } }
      ])
      expect([yield* qa.records, yield* ctx.dedupe]).toEqual([[], "new"])
      expect([(yield* ctx.record).status, (yield* ctx.record).status]).toEqual(["recorded", "duplicate"])
      yield* ctx.dispatch
      yield* qa.settle
      expect([yield* (yield* begin).session, asked]).toEqual([
        { key: sessionKey, agentSessionId: "session-1" },
        ["1", "1"]
      ])
    }
  )

  scenario(
    "says why a message is refused, and shows none of it",
    { settings: { senderPolicy: "allowlist" } },
    function* () {
      const ctx = yield* begin
      const [route, session, record] = yield* Effect.all([ctx.route, ctx.session, ctx.resolve])
      const { reason } = yield* ctx.record
      expect([route, session, record.status, record.message.body]).toEqual([
        { status: "refused", reason },
        undefined,
        "refused",
        undefined
      ])

      const echo = yield* (yield* Receive).begin({ ...message, id: "2", sender: { id: "qa-bot" } })
      expect([yield* echo.route, yield* echo.resolve]).toEqual([
        { status: "refused", reason: "it is our own message" },
        undefined
      ])
    }
  )

  scenario(
    "a host's turn that a crash cut short is recorded as failed, and never given to the agent",
    {},
    function* (qa) {
      yield* (yield* begin).record
      yield* qa.crashAndRestart()
      expect([qa.prompts, yield* qa.outcomes]).toEqual([[], ["failed"]])
    }
  )
})
