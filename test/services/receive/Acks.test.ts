import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { Receive } from "postrider"
import { from, scenario } from "../../programs/turn/Scenario.js"

const policy = (kind, more) => ({ platform: { ackPolicy: { kind, ...more } } })
const incoming = { id: "1", channel: "qa", target: { kind: "direct", id: "chat" }, body: { text: "hi" } }

describe("dedupe", () => {
  scenario("a redelivery starts no turn: in one batch, mid-turn, later, or after a restart", {}, function* (qa) {
    const message = { id: "same", text: "slow" }
    yield* qa.inject(message, message)
    yield* qa.inject(message)
    yield* qa.advance("7 minutes")
    yield* qa.inject(message)
    yield* qa.crashAndRestart()
    yield* qa.inject(message, "next")
    expect(qa.heard()).toEqual(["slow", "next"])
    expect(yield* qa.visible()).toEqual(["re: slow", "re: next"])
    expect(qa.platform.acknowledged).toBe(6)
  })

  scenario("a redelivered /cancel leaves a later turn alone", {}, function* (qa) {
    const cancel = { id: "cancel", text: "/cancel" }
    yield* qa.say("hang", cancel, "slow", cancel)
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["Cancelled.", "re: slow"])
  })

  scenario("one id in two chats, or for two accounts, is two messages", {}, function* (qa) {
    yield* qa.say({ id: "1", text: "a" }, { id: "1", text: "b", target: { kind: "direct", id: "other" } })
    qa.platform.accountId = "another-bot"
    yield* qa.crashAndRestart()
    yield* qa.inject({ id: "1", text: "c" })
    expect(yield* qa.visible()).toEqual(["re: a", "re: b", "re: c"])
  })

  scenario("our own messages start nothing, and leave no record", {}, function* (qa) {
    yield* qa.inject(from("qa-bot", "a"), { text: "b", sender: { id: "alias", isSelf: true } })
    expect(yield* qa.records).toEqual([])
    expect(qa.platform.acknowledged).toBe(2)
  })

  scenario("Receive.accept answers recorded, duplicate, or refused with the cause", {}, function* (qa) {
    expect(yield* Receive.accept(incoming)).toEqual({ status: "recorded", id: "qa//chat/1" })
    expect(yield* Receive.accept(incoming)).toEqual({ status: "duplicate", id: "qa//chat/1" })
    expect(yield* Receive.accept({ ...incoming, channel: "x" })).toMatchObject({ reason: "No channel is named x" })
    const nowhere = yield* Receive.accept({ ...incoming, target: { kind: "direct", id: "" } })
    expect(nowhere).toMatchObject({ status: "refused", reason: expect.stringContaining("target.id") })
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["re: hi"])
  })

  scenario("an event that cannot be read is skipped, and the next is answered", {}, function* (qa) {
    yield* qa.inject({ text: "bad", target: { kind: "direct", id: "" } }, "good")
    expect(yield* qa.visible()).toEqual(["re: good"])
    expect(qa.logs.join()).toContain("skipped an event")
  })
})

describe("acknowledgement", () => {
  scenario("after-record comes once the message is stored, before its answer", {}, function* (qa) {
    yield* qa.inject("slow")
    expect([qa.platform.acknowledged, yield* qa.outcomes, yield* qa.visible()]).toEqual([1, ["running"], []])
  })

  for (const kind of ["after-record", "after-durable-send", "manual"])
    scenario(`a full disk means no acknowledgement, no turn and no call (${kind})`, policy(kind), function* (qa) {
      yield* qa.failStore(true)
      yield* qa.inject("hi")
      yield* qa.advance("3 seconds")
      expect([qa.platform.acknowledged, qa.heard(), qa.calls("send")]).toEqual([0, [], []])
      expect(yield* (yield* Receive).health).toMatchObject([
        { status: "failing", error: expect.stringContaining("disk is full") }
      ])
      expect((yield* Effect.flip(Receive.accept(incoming)))._tag).toBe("StoreError")
      yield* qa.failStore(false)
      yield* qa.advance("6 seconds")
      expect(yield* qa.visible()).toEqual(["re: hi"])
    })

  scenario(
    "immediate comes before the record, which is made as soon as it can be",
    policy("immediate", { reason: "webhook-timeout" }),
    function* (qa) {
      yield* qa.failStore(true)
      yield* qa.say("/who", "two")
      expect([qa.platform.acknowledged, yield* qa.records]).toEqual([2, []])
      yield* qa.failStore(false)
      yield* qa.advance("1 second")
      expect(yield* qa.visible()).toEqual([expect.stringContaining("I am qa"), "re: two"])
    }
  )

  scenario("after-durable-send waits for the answer to be sent", policy("after-durable-send"), function* (qa) {
    yield* qa.failNext({ kind: "rate_limit", retryAfterMs: 5000 })
    yield* qa.inject("slow")
    yield* qa.advance("14 seconds")
    expect([qa.platform.acknowledged, yield* qa.outcomes]).toEqual([0, ["answered"]])
    yield* qa.advance("2 seconds")
    expect([qa.platform.acknowledged, yield* qa.visible()]).toEqual([1, ["re: slow"]])
  })

  scenario("after-durable-send survives a crash with one answer", policy("after-durable-send"), function* (qa) {
    yield* qa.inject("slow")
    yield* qa.crashAndRestart()
    expect(qa.platform.acknowledged).toBe(0)
    yield* qa.settle
    expect([qa.platform.acknowledged, yield* qa.visible()]).toEqual([1, ["re: slow"]])
  })

  scenario("manual waits for the host, even after the answer", policy("manual"), function* (qa) {
    yield* qa.inject("hi")
    expect([qa.platform.acknowledged, yield* qa.visible()]).toEqual([0, ["re: hi"]])
    yield* (yield* Receive).ack((yield* qa.records)[0].id)
    yield* qa.advance(0)
    expect(qa.platform.acknowledged).toBe(1)
  })

  scenario("manual is not held by a refusal, or by a redelivery of what is finished", policy("manual"), function* (qa) {
    yield* qa.inject("hi")
    yield* qa.crashAndRestart()
    yield* qa.inject(from("qa-bot", "echo"))
    expect([qa.platform.acknowledged, qa.heard()]).toEqual([2, ["hi"]])
  })
})

scenario("a platform that refuses every poll is asked ever less often, and health says why", {}, function* (qa) {
  const health = Effect.flatMap(Receive, (receive) => receive.health)
  qa.platform.script = ({ op }) => (op === "listen" ? { kind: "conflict" } : undefined)
  yield* qa.inject("hi")
  yield* qa.advance("10 minutes")
  const [before, last] = qa.calls("listen").slice(-2)
  expect(last.at - before.at).toBeGreaterThanOrEqual(30_000)
  expect(yield* health).toMatchObject([{ status: "failing", since: 0, error: expect.stringContaining("conflict") }])
  qa.platform.script = undefined
  yield* qa.settle
  expect([yield* health, yield* qa.visible()]).toMatchObject([[{ status: "receiving" }], ["re: hi"]])
})
