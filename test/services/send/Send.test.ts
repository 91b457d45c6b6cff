import { describe, expect } from "@effect/vitest"
import { Effect, Fiber, Schema } from "effect"
import { MessageReceipt, Send, State } from "postrider"
import { gatewayFailureOrigin } from "../../../src/schema/Origin.js"
import {
  address,
  callsOf,
  chat,
  elsewhere,
  inStage,
  message,
  narrow,
  parts,
  picture,
  queued,
  scene,
  settled,
  stored,
  threeParts,
  waitFor,
  writesOf
} from "./Scene.js"

const platform = { capabilities: narrow }

describe("receipts", () => {
  scene("hold every part's id, with the first as the primary one", { platform }, function* (qa) {
    const receipt = yield* Send.send(message(threeParts, { attachments: [picture] }))
    expect(yield* qa.visible()).toEqual([...parts, ""])
    expect(receipt.platformMessageIds).toEqual(qa.platform.visible().map(({ id }) => id))
    expect(receipt.primaryPlatformMessageId).toBe("out-1")
    expect(receipt.parts.map(({ kind, index }) => `${kind} ${index}`)).toEqual([
      "text 0",
      "text 1",
      "text 2",
      "media 3"
    ])
  })

  scene("are found again after a restart, with nothing sent twice", function* (qa) {
    const receipt = yield* Send.send(message("hello"))
    yield* qa.crashAndRestart()
    expect(yield* Send.await(receipt.intentId)).toEqual(receipt)
    expect(writesOf(qa)).toEqual(["send"])
  })

  scene("drive an edit that adds or removes parts, and leaves files alone", { platform }, function* (qa) {
    const first = yield* Send.send(message("short", { attachments: [picture] }))
    const kept = Schema.decodeUnknownSync(MessageReceipt)(JSON.parse(JSON.stringify(first)))
    const longer = yield* Send.edit(kept, { text: threeParts })
    expect(yield* qa.visible()).toEqual([parts[0], "", parts[1], parts[2]])
    const shorter = yield* Send.edit(longer, { text: "short again" })
    expect(yield* qa.visible()).toEqual(["short again", ""])
    yield* Send.delete(shorter)
    expect(yield* qa.visible()).toEqual([])
  })

  scene("can be deleted twice, but not edited once deleted", function* (qa) {
    const receipt = yield* Send.send(message("hello"))
    yield* Send.delete(receipt)
    yield* Send.delete(receipt)
    expect(yield* Effect.flip(Send.edit(receipt, { text: "again" }))).toMatchObject({ _tag: "not_found" })
    expect(yield* qa.visible()).toEqual([])
  })

  scene(
    "are refused where the platform cannot edit or delete",
    { platform: { capabilities: { live: undefined } } },
    function* (qa) {
      const receipt = yield* Send.send(message("hello"))
      expect((yield* Effect.flip(Send.edit(receipt, { text: "a" }))).message).toBe("qa cannot edit messages")
      expect((yield* Effect.flip(Send.delete(receipt))).message).toBe("qa cannot delete messages")
      expect((yield* Effect.flip(Send.delete({}))).message).toBe("This is not a receipt")
      expect(writesOf(qa)).toEqual(["send"])
    }
  )

  scene("say so when the text is on screen, however long a stale preview's removal has to wait", function* (qa) {
    yield* qa.failNext(waitFor(2 * 86_400_000), { op: "delete" })
    const id = yield* Send.withSendContext(message("final", { attachments: [picture] }), (ctx) =>
      Effect.gen(function* () {
        yield* ctx.previewUpdate(yield* ctx.render("preview"))
        yield* Effect.ignore(ctx.send(yield* ctx.render()))
        return ctx.id
      })
    )
    yield* qa.crashAndRestart({ downFor: "25 hours" })
    expect((yield* Send.await(id)).parts).toHaveLength(2)
  })
})

describe("an idempotency key", () => {
  const key = { idempotencyKey: "order/17" }

  scene("joins repeats to the first intent, at once and after a restart", function* (qa) {
    const send = Send.send(message("shipped"), key)
    const receipts = yield* Effect.all([send, send, send], { concurrency: "unbounded" })
    yield* qa.crashAndRestart({ downFor: "6 days" })
    expect([...receipts, yield* send].map(({ platformMessageIds }) => platformMessageIds)).toEqual(
      Array(4).fill(["out-1"])
    )
    expect(writesOf(qa)).toEqual(["send"])
  })

  scene("is a conflict with other text, bytes or address", function* (qa) {
    yield* Send.send(message("a", { attachments: [picture] }), key)
    for (const other of [
      message("b", { attachments: [picture] }),
      message("a", { attachments: [{ ...picture, bytes: new Uint8Array([9, 9, 9]) }] }),
      message("a", { attachments: [picture], ...elsewhere })
    ])
      expect(yield* Effect.flip(Send.send(other, key))).toMatchObject({ _tag: "conflict", willRetry: false })
    expect(qa.platform.visible()).toHaveLength(2)
  })

  scene("is forgotten after seven days", function* (qa) {
    yield* Send.send(message("daily"), key)
    yield* qa.crashAndRestart({ downFor: "8 days" })
    yield* Send.send(message("daily"), key)
    expect(yield* qa.visible()).toEqual(["daily", "daily"])
  })
})

describe("relations and origin", () => {
  const relations = [
    { kind: "reply", replyToId: "in-7" },
    { kind: "followup", previousMessageId: "out-1" },
    { kind: "broadcast", reason: "release" },
    { kind: "system", reason: "cron" }
  ]

  scene(
    "every relation takes the same path, and only a reply's first part answers a message",
    { platform },
    function* (qa) {
      for (const relation of relations) yield* Send.send(message(threeParts, { relation }))
      expect(qa.platform.visible().map(({ replyToId }) => replyToId)).toEqual(["in-7", ...Array(11).fill(undefined)])
      expect((yield* qa.deliveries).filter(({ type }) => type === "sent").map(({ relation }) => relation)).toEqual(
        relations
      )
    }
  )

  scene("origin, silence and thread survive splitting, the store and a restart", { platform }, function* (qa) {
    const kept = { origin: gatewayFailureOrigin("missing_api_key"), silent: true, target: { ...chat, threadId: "7" } }
    qa.platform.script = ({ text, at }) => (text === parts[1] && at === 0 ? waitFor(1000) : undefined)
    yield* queued(message(threeParts, kept))
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect(qa.platform.visible()).toMatchObject(parts.map((text) => ({ text, ...kept })))
  })
})

describe("order", () => {
  scene("holds within a chat across a failure and a restart, while other chats go on", function* (qa) {
    yield* qa.failNext(waitFor(5000))
    for (const text of ["a", "b", "c"]) yield* queued(message(text))
    yield* Send.send(message("other", elsewhere))
    yield* qa.crashAndRestart()
    yield* queued(message("d"))
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["other", "a", "b", "c", "d"])
  })
})

describe("cancel and retry", () => {
  scene("interrupting the caller does not cancel the intent", function* (qa) {
    yield* qa.failNext(waitFor(5000))
    const caller = yield* Effect.fork(Send.send(message("hello")))
    yield* qa.advance(1000)
    yield* Fiber.interrupt(caller)
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["hello"])
  })

  scene("cancel stops what waits, at the front or behind it, and frees its files", function* (qa) {
    yield* qa.failNext(waitFor(5000))
    const front = yield* queued(message("a"))
    const behind = yield* queued(message("b", { attachments: [picture] }))
    const last = yield* queued(message("c"))
    expect([yield* Send.cancel(behind.id), yield* Send.cancel(front.id)]).toEqual([true, true])
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["c"])
    expect(yield* (yield* State).store.blob(behind.message.attachments[0].blobId)).toBeUndefined()
    for (const id of [front.id, last.id, "no such intent"])
      expect([yield* Send.cancel(id), yield* Send.retry(id)]).toEqual([false, false])
  })

  scene("cancel lets the call in flight end, and reports the part that landed", { platform }, function* (qa) {
    yield* qa.failNext({ delayMs: 1000 })
    const { id } = yield* queued(message(threeParts))
    yield* Send.cancel(id)
    expect(yield* settled(Effect.flip(Send.await(id)))).toMatchObject({
      _tag: "cancelled",
      partialReceipt: { platformMessageIds: ["out-1"] }
    })
    expect(yield* qa.visible()).toEqual([parts[0]])
  })

  scene(
    "retry sends only the parts that have no receipt, with the files that were stored",
    { platform },
    function* (qa) {
      qa.platform.script = ({ text }) => (text === parts[1] ? { kind: "permission" } : undefined)
      const failure = yield* Effect.flip(Send.send(message(threeParts, { attachments: [picture] })))
      expect(failure.partialReceipt.platformMessageIds).toEqual(["out-1"])
      qa.platform.script = undefined
      yield* qa.crashAndRestart()
      expect(yield* Send.retry(failure.intentId)).toBe(true)
      expect((yield* Send.await(failure.intentId)).parts).toHaveLength(4)
      expect(yield* qa.visible()).toEqual([...parts, ""])
      expect([...qa.platform.visible()[3].files[0].bytes]).toEqual([1, 2, 3])
    }
  )
})

describe("atomicity", () => {
  const files = message("report", { attachments: ["a", "b"].map((caption) => ({ ...picture, caption })) })
  const refuse = (qa, refused) =>
    (qa.platform.script = ({ text }) => (text === refused ? { kind: "invalid_payload" } : undefined))

  scene("all_or_retry_remaining stops at a refused file", function* (qa) {
    refuse(qa, "a")
    expect(yield* Effect.flip(Send.send(files))).toMatchObject({ _tag: "invalid_payload" })
    expect(yield* qa.visible()).toEqual(["report"])
  })

  scene("best_effort_parts goes on past a refused file, but not past refused text", function* (qa) {
    refuse(qa, "a")
    const receipt = yield* Send.send(files, { atomicity: "best_effort_parts" })
    expect(receipt.parts.map(({ index }) => index)).toEqual([0, 2])
    refuse(qa, "report")
    yield* Effect.flip(Send.send(files, { atomicity: "best_effort_parts" }))
    expect(yield* qa.visible()).toEqual(["report", "b"])
  })

  scene("best_effort_parts fails when no part arrives", function* (qa) {
    yield* qa.failNext("permission")
    const send = Send.send({ ...address, attachments: [picture] }, { atomicity: "best_effort_parts" })
    expect(yield* Effect.flip(send)).toMatchObject({ _tag: "permission", willRetry: false })
  })
})

describe("bad input", () => {
  scene(
    "is refused with its cause, before anything is stored or sent",
    { platform, limits: { answerLength: 200, parts: 2, attachments: 1, attachmentBytes: 2 } },
    function* (qa) {
      const cases = [
        [message("a", { channel: "qb" }), {}, "not_found", "No channel is named qb"],
        [message("a", { target: { kind: "direct", id: "" } }), {}, "invalid_payload", "target.id"],
        [message(" \n"), {}, "invalid_payload", "empty"],
        [message("a".repeat(201)), {}, "invalid_payload", "the limit is 200"],
        [message(threeParts), {}, "invalid_payload", "more messages than the limit of 2"],
        [message("a", { attachments: [picture, picture] }), {}, "invalid_payload", "2 files, and the limit is 1"],
        [message("a", { attachments: [picture] }), {}, "invalid_payload", "a.png is over the limit of 2 bytes"],
        [message("a", { attachments: [{ kind: "file", url: "a.txt" }] }), {}, "invalid_payload", "attachments.0"],
        [message("a"), { idempotencyKey: "" }, "invalid_payload", "1 to 256 characters"]
      ]
      for (const [input, options, _tag, words] of cases)
        expect(yield* Effect.flip(Send.send(input, options))).toMatchObject({
          _tag,
          message: expect.stringContaining(words)
        })
      expect([writesOf(qa), yield* inStage(undefined)]).toEqual([[], []])
    }
  )

  const token = "qa0123456789secret"
  scene("a configured secret reaches neither the chat nor the store", { settings: { token } }, function* (qa) {
    const attachments = [{ ...picture, name: `${token}.png`, caption: token }]
    const { intentId } = yield* Send.send(message(`It is ${token}`, { attachments }))
    expect(callsOf(qa, "send")).toHaveLength(2)
    expect(JSON.stringify([qa.platform.messages, yield* stored(intentId)])).not.toContain(token)
  })
})

describe("a reply that names its thread in its relation", () => {
  const room = { kind: "group", id: "room" }
  const relation = { kind: "reply", threadId: "7" }
  const placed = (qa) => qa.platform.visible().map(({ text, target }) => `${text} in ${target.threadId}`)

  scene("waits behind that thread's earlier messages, and holds up no others", function* (qa) {
    yield* qa.failNext({ kind: "transient" })
    yield* queued(message("first", { target: { ...room, threadId: "7" } }))
    yield* queued(message("second", { target: room, relation }))
    yield* queued(message("aside", { target: room }))
    yield* qa.settle
    expect(placed(qa)).toEqual(["aside in undefined", "first in 7", "second in 7"])
  })

  scene("stays in the thread that its target names", function* (qa) {
    yield* Send.send(message("hello", { target: { ...room, threadId: "8" }, relation }))
    expect(placed(qa)).toEqual(["hello in 8"])
  })
})
