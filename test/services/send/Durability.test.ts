import { describe, expect, it } from "@effect/vitest"
import { Context, Effect, Exit, Layer, Scope, TestClock } from "effect"
import { Channels, EchoAgent, MemoryState, Send, State, StoreError } from "postrider"
import { QaPlatform } from "postrider/testing"
import { makeState } from "../../../src/services/State.js"
import {
  address,
  callsOf,
  elsewhere,
  inStage,
  message,
  narrow,
  parts,
  picture,
  queued,
  repeatOf,
  scene,
  settled,
  stored,
  threeParts,
  unreachable,
  waitFor,
  writesOf
} from "./Scene.js"

/** A store that notes the statuses in each commit. */
const noting = (commits) =>
  Layer.sync(State, () => {
    const store = MemoryState.makeStore()
    const note = ({ writes }) =>
      commits.push(writes.flatMap(({ op, table, status }) => (op === "put" ? `${table} ${status}` : [])).sort())
    return makeState({ ...store, commit: (commit) => Effect.tap(store.commit(commit), () => note(commit)) })
  })

describe("on a full disk", () => {
  scene("a send fails closed, and works again once there is room", function* (qa) {
    yield* qa.failStore(true)
    for (const send of [
      Send.send(message("a")),
      Send.enqueue(message("a")),
      Send.withSendContext(message("a"), () => Effect.die("It ran"))
    ])
      expect(yield* Effect.flip(send)).toMatchObject({ _tag: "StoreError", reason: "unavailable" })
    yield* qa.failStore(false)
    yield* Send.send(message("b"))
    expect(callsOf(qa, "send")).toMatchObject([{ text: "b" }])
  })

  scene("best_effort sends all the same, and is durable whenever it can be", function* (qa) {
    const kept = yield* Send.send(message("a"), { durability: "best_effort" })
    yield* qa.failStore(true)
    yield* Send.send(message("b", { attachments: [picture] }), { durability: "best_effort" })
    expect(yield* qa.visible()).toEqual(["a", "b", ""])
    expect(yield* inStage(undefined)).toMatchObject([{ id: kept.intentId }])
  })

  scene(
    "a receipt is kept until it can be written, and its call is not made again",
    { platform: { capabilities: narrow } },
    function* (qa) {
      yield* qa.failNext({ delayMs: 100 })
      const { id } = yield* queued(message(threeParts))
      yield* qa.failStore(true)
      yield* qa.advance("3 seconds")
      expect(writesOf(qa)).toEqual(["send"])
      yield* qa.failStore(false)
      expect((yield* settled(Send.await(id))).parts).toHaveLength(3)
      expect(yield* qa.visible()).toEqual(parts)
    }
  )

  scene(
    "an agent's answer waits, with no call and no second run",
    { provide: [EchoAgent.layer({ delayMs: 1000 })] },
    function* (qa) {
      yield* qa.inject("hello")
      yield* qa.failStore(true)
      yield* qa.advance("4 seconds")
      expect(writesOf(qa)).toEqual([])
      yield* qa.failStore(false)
      yield* qa.settle
      expect(yield* qa.visible()).toEqual(["hello"])
      expect((yield* qa.events).map(({ type }) => type)).toEqual(["started", "text_chunk", "completed"])
    }
  )
})

describe("durability: disabled", () => {
  const disabled = { durability: "disabled" }

  scene("keeps the failure policy and the ladder, and stores no intent", function* (qa) {
    yield* qa.failNext("transient")
    yield* qa.failNext("unknown")
    const caller = yield* Effect.fork(Send.send(message("a"), disabled))
    yield* qa.advance("5 seconds")
    expect((yield* caller).platformMessageIds).toEqual(["out-1"])
    expect([yield* qa.visible(), yield* inStage(undefined)]).toEqual([[repeatOf("a")], []])
  })

  scene("reports a hold at once, and loses the message in a crash", function* (qa) {
    yield* qa.failNext(waitFor(60_000, "account"))
    yield* queued(message("durable", elsewhere))
    expect(yield* Effect.flip(Send.send(message("a"), disabled))).toMatchObject({
      _tag: "rate_limit",
      nextAttemptAt: 60_000
    })
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["durable"])
  })
})

describe("an answer", () => {
  const runs = (qa) => Effect.map(qa.events, (events) => events.filter(({ type }) => type === "started").length)

  const commits = []
  scene(
    "costs three commits in an idle session, beside the one for its batch's cursor",
    { provide: [noting(commits)] },
    function* (qa) {
      yield* qa.inject("first")
      commits.length = 0
      yield* qa.inject("second")
      expect(commits).toEqual([["inbox running"], [], ["inbox answered", "outbox sending"], ["outbox sent"]])
    }
  )

  scene("appears once when the channel is down through a restart", function* (qa) {
    qa.platform.script = ({ op, at }) => (op === "send" && at < 10_000 ? unreachable : undefined)
    yield* qa.inject("hello")
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect([yield* qa.visible(), yield* runs(qa)]).toEqual([["hello"], 1])
  })

  scene(
    "that would take too many parts comes as a file",
    { platform: { capabilities: narrow }, limits: { parts: 2 } },
    function* (qa) {
      yield* qa.inject(threeParts)
      yield* qa.settle
      expect(qa.platform.visible().flatMap(({ files }) => files)).toMatchObject([
        { name: "answer.md", bytes: expect.toSatisfy((bytes) => Buffer.from(bytes).toString() === threeParts) }
      ])
      expect((yield* qa.events).at(-1)).toMatchObject({ type: "completed" })
    }
  )

  scene(
    "that is too long for a chat with no files begins, and says so",
    { platform: { capabilities: { text: { maxLength: 400, chunking: false }, attachments: undefined } } },
    function* (qa) {
      yield* qa.inject("line\n".repeat(200))
      yield* qa.settle
      expect(yield* qa.visible()).toEqual([
        expect.stringMatching(/^The answer is too long for this chat.*\n\n(line\n){9}line…$/),
        "Could not send answer.md: this chat takes no uploads."
      ])
    }
  )

  scene(
    "that cannot be rendered is still stored",
    { platform: { capabilities: { text: { maxLength: 5 }, attachments: undefined } } },
    function* (qa) {
      yield* qa.inject(threeParts)
      yield* qa.settle
      expect(yield* inStage("failed")).toMatchObject([
        { message: { body: { text: threeParts } }, failure: { kind: "invalid_payload" } }
      ])
      expect((yield* qa.events).at(-1)).toMatchObject({ type: "failed" })
    }
  )

  for (const kill of [false, true])
    scene(
      `whose second part is refused once arrives in order${kill ? ", across a kill" : ""}`,
      { platform: { capabilities: narrow } },
      function* (qa) {
        yield* qa.failNext({})
        yield* qa.failNext("transient")
        yield* qa.inject(threeParts)
        if (kill) yield* qa.crashAndRestart()
        yield* qa.settle
        expect([yield* qa.visible(), yield* runs(qa)]).toEqual([parts, 1])
        expect((yield* qa.deliveries).at(-1)).toMatchObject({
          type: "sent",
          platformMessageIds: ["out-1", "out-2", "out-3"]
        })
      }
    )
})

scene("a file is replayed from the store after its source is gone, and freed once it is sent", function* (qa) {
  const bytes = new Uint8Array([4, 5, 6])
  yield* qa.failNext(waitFor(1000))
  const intent = yield* queued({ ...address, attachments: [{ ...picture, bytes }] })
  bytes.fill(0)
  yield* qa.crashAndRestart()
  yield* qa.settle
  expect(qa.platform.visible().map(({ files }) => [...files[0].bytes])).toEqual([[4, 5, 6]])
  expect(yield* (yield* State).store.blob(intent.message.attachments[0].blobId)).toBeUndefined()
})

describe("an adapter's hooks", () => {
  const hooked = (name, body, behave = () => Effect.void) => {
    const ran = []
    const hook = (which) => (_, receipt) =>
      Effect.suspend(() => behave(ran.push(`${which} ${receipt.platformMessageIds.join()}`)))
    const hooks = { afterSendSuccess: hook("sent"), afterCommit: hook("committed") }
    scene(name, { platform: { hooks, capabilities: narrow } }, (qa) => body(qa, ran))
  }

  hooked("run in order with the whole receipt, and only for what was sent", function* (qa, ran) {
    yield* qa.failNext("permission")
    yield* Effect.flip(Send.send(message("refused")))
    yield* Send.send(message(threeParts))
    expect(ran).toEqual(["sent out-1,out-2,out-3", "committed out-1,out-2,out-3"])
  })

  hooked(
    "cannot fail a send",
    function* (_, ran) {
      expect((yield* Send.send(message("a"))).platformMessageIds).toEqual(["out-1"])
      expect(ran).toHaveLength(2)
    },
    () => Effect.die("A broken hook")
  )

  for (const [hangsAt, status, expected] of [
    [1, "committing", ["sent out-1", "sent out-1", "committed out-1"]],
    [2, "sent", ["sent out-1", "committed out-1", "committed out-1"]]
  ] as const)
    hooked(
      `run again after a crash in ${status}, with no second post`,
      function* (qa, ran) {
        const { id } = yield* queued(message("a"))
        expect(yield* stored(id)).toMatchObject({ status })
        yield* qa.crashAndRestart()
        yield* qa.crashAndRestart()
        expect([ran, writesOf(qa)]).toEqual([expected, ["send"]])
      },
      (count) => (count === hangsAt ? Effect.never : Effect.void)
    )
})

describe("a send that is not stored", () => {
  scene("is refused past its limit, until one has ended", { limits: { unstoredSends: 1 } }, function* (qa) {
    const send = (text) => Send.send(message(text), { durability: "disabled" })
    yield* qa.failNext({ delayMs: 100 })
    yield* Effect.fork(send("a"))
    yield* qa.advance(0)
    expect(yield* Effect.flip(send("b"))).toMatchObject({ _tag: "transient", willRetry: false })
    yield* qa.advance(100)
    yield* send("c")
    expect(yield* qa.visible()).toEqual(["a", "c"])
  })

  it.effect("goes on for as long as shutdown waits for the others", () =>
    Effect.gen(function* () {
      const platform = new QaPlatform()
      const scope = yield* Scope.make()
      const layer = Layer.provide(Send.layer, [MemoryState.layer, Channels.layer({ qa: platform.channel() })])
      const send = Context.get(yield* Layer.buildWithScope(layer, scope), Send)
      platform.script = ({ text }) => (text === "stored" ? { delayMs: 5000 } : undefined)
      platform.failNext("transient")
      yield* Effect.fork(send.send(message("unstored", elsewhere), { durability: "disabled" }))
      yield* TestClock.adjust(0)
      yield* send.enqueue(message("stored"))
      yield* TestClock.adjust(0)
      yield* Effect.all([Scope.close(scope, Exit.void), TestClock.adjust(5000)], { concurrency: 2 })
      expect(platform.visible().map(({ text }) => text)).toEqual(["stored", "unstored"])
    })
  )

  const unconfirming = Layer.sync(State, () => {
    const store = MemoryState.makeStore()
    const errors = [new StoreError({ reason: "unavailable", message: "The connection broke" })]
    return makeState({ ...store, commit: (commit) => Effect.tap(store.commit(commit), () => errors.pop()) })
  })
  scene("goes once, though its failed commit was made after all", { provide: [unconfirming] }, function* (qa) {
    const receipt = yield* Send.send(message("a"), { durability: "best_effort" })
    yield* qa.settle
    yield* qa.crashAndRestart()
    yield* Send.send(message("b"))
    expect(yield* qa.visible()).toEqual(["a", "b"])
    expect((yield* qa.deliveries).filter(({ type }) => type === "sent")).toHaveLength(2)
    expect(yield* stored(receipt.intentId)).toMatchObject({
      status: "sent",
      receipt: { platformMessageIds: ["out-1"] }
    })
  })
})
