import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { broadcast, Send, State } from "postrider"
import { TestGateway } from "postrider/testing"

const to = (id, channel = "qa") => ({ channel, target: { kind: "direct", id } })
const news = { body: { text: "news" } }

it.effect("each chat has its own outcome, and one that is named twice gets one copy", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const faults = { barred: { kind: "permission" }, busy: { kind: "rate_limit", retryAfterMs: 60_000 } }
    qa.platform.script = ({ chatId }) => faults[chatId]
    const outcomes = yield* broadcast([to("a"), to("barred"), to("busy"), to("a", "nowhere"), to("a")], news)
    expect(outcomes).toMatchObject([
      { ...to("a"), status: "sent", receipt: { platformMessageIds: ["out-1"] } },
      { ...to("barred"), status: "failed", failure: { kind: "permission" } },
      { ...to("busy"), status: "queued", failure: { kind: "rate_limit" } },
      { ...to("a", "nowhere"), status: "failed", failure: { kind: "not_found" } }
    ])
    expect(yield* qa.visible()).toEqual(["news"])
  }).pipe(Effect.provide(TestGateway.layer()))
)

it.effect("what was accepted survives a crash, and a repeat with the key sends only the rest", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const options = { idempotencyKey: "k".repeat(256) }
    yield* qa.failNext({ kind: "rate_limit", retryAfterMs: 60_000, scope: "account" }, { times: 2 })
    const first = yield* broadcast([to("a"), to("b")], news, options)
    expect(first.map(({ status }) => status)).toEqual(["queued", "queued"])
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect(yield* qa.visible()).toHaveLength(2)
    const second = yield* broadcast([to("a"), to("b"), to("c")], news, options)
    expect(second.map(({ status }) => status)).toEqual(["sent", "sent", "sent"])
    expect(yield* qa.visible()).toHaveLength(3)
  }).pipe(Effect.provide(TestGateway.layer()))
)

it.effect("a file is stored once, stays for as long as a copy could still be sent, and then goes", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const { store, outbox } = yield* State
    const file = { kind: "file", name: "a.bin", bytes: Uint8Array.of(1, 2, 3) }
    qa.platform.script = ({ chatId }) => (chatId === "barred" ? { kind: "permission" } : undefined)
    const outcomes = yield* broadcast([to("a"), to("b"), to("barred")], { attachments: [file] })
    const { items } = yield* outbox.list({ limit: 10 })
    const ids = [...new Set(items.map(({ message }) => message.attachments[0].blobId))]
    expect(ids).toHaveLength(1)

    yield* qa.crashAndRestart({ downFor: "2 hours" })
    qa.platform.script = undefined
    yield* Send.retry(outcomes[2].intentId)
    yield* qa.settle
    expect(qa.platform.messages.map(({ files }) => [...files[0].bytes])).toEqual(Array(3).fill([1, 2, 3]))
    yield* qa.advance("1 hour")
    expect(yield* store.blob(ids[0])).toBeUndefined()
  }).pipe(Effect.provide(TestGateway.layer()))
)
