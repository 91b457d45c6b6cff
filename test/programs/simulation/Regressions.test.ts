import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer, TestClock } from "effect"
import { Agent, AgentError, Limits, Live, Receive, Send, Sessions, SqliteState, State, StoreError } from "postrider"
import { TestGateway } from "postrider/testing"
import { makeStore } from "../../../src/layers/state/MemoryState.js"
import { rung } from "../../../src/schema/delivery/FailurePolicy.js"
import { Lane } from "../../../src/services/internal/queue/Lane.js"
import { makeState } from "../../../src/services/State.js"

const target = { kind: "direct", id: "chat" }
const address = { channel: "qa", target }
const short = { capabilities: { text: { maxLength: 100 } } }
const twoParts = `${"a".repeat(40)}\n\n${"b".repeat(70)}`
const unavailable = new StoreError({ reason: "unavailable", message: "The connection was lost" })

const gateway = (options, ...layers) =>
  Effect.provide(TestGateway.layer(options).pipe(Layer.provide([Layer.empty, ...layers])))

/** A store in memory, with some of its methods replaced. */
const storeWith = (replace) =>
  Layer.sync(State, () => {
    const store = makeStore()
    return makeState({ ...store, ...replace(store) })
  })

/** The first commit with a write that matches is made, and reported as failed. */
const losing = (matches) => {
  let isLost = false
  return storeWith((store) => ({
    commit: (commit) =>
      Effect.flatMap(store.commit(commit), () => {
        if (isLost || !commit.writes.some((write) => write.op === "put" && matches(write))) return Effect.void
        isLost = true
        return Effect.fail(unavailable)
      })
  }))
}

it.effect("a secret in a button, a quote or a file's name is neither stored nor shown", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const { intentId } = yield* Send.send({
      ...address,
      body: { text: "a", buttons: [{ label: "the-token", command: "/open the-token" }] },
      relation: { kind: "reply", quote: { text: "the-token" } },
      attachments: [{ kind: "file", name: "the-token.txt", bytes: Uint8Array.of(1) }]
    })
    const all = JSON.stringify([qa.platform.messages, yield* (yield* State).outbox.get(intentId)])
    expect(all).toContain("/open [redacted]")
    expect(all).not.toContain("the-token")
  }).pipe(gateway({ settings: { token: "the-token" } }))
)

it.effect("a message does not overtake one whose commit began during recovery", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const enqueue = (text) => Effect.fork(Send.enqueue({ ...address, body: { text } }))
    yield* enqueue("first")
    yield* qa.advance(150)
    yield* enqueue("second")
    yield* qa.advance("10 seconds")
    expect(yield* qa.visible()).toEqual(["first", "second"])
  }).pipe(
    gateway(
      {},
      storeWith((store) => ({
        lanes: (...args) => Effect.delay(store.lanes(...args), 100),
        commit: (commit) => Effect.delay(store.commit(commit), 200)
      }))
    )
  )
)

it("a clock that is set back does not make a platform without keys look keyed", () => {
  const intent = { attempt: 1, call: { firstAttemptAt: 60_000, unknownAt: 50_000 } }
  const rules = { keyWindowMs: 0, canReconcile: false, onUnknown: "resend", sendAttempts: 8, resends: 3 }
  expect(rung(intent, { op: "send", unit: {} }, rules, 50_000).action).toBe("resend")
})

it.effect("an edit that is cancelled after its text is written still removes its old parts", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const receipt = yield* Send.send({ ...address, body: { text: twoParts } })
    yield* qa.failNext({ kind: "rate_limit", retryAfterMs: 5000 }, { op: "delete" })
    yield* Effect.fork(Send.edit(receipt, { text: "new" }, { idempotencyKey: "edit" }))
    yield* qa.advance(100)
    yield* Send.cancel("key/edit")
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["new"])
  }).pipe(gateway({ platform: short }))
)

it.effect("an edit that lands late does not undo the edit after it", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const receipt = yield* Send.send({ ...address, body: { text: "one" } })
    yield* qa.failNext({ kind: "unknown", lands: { afterMs: 3000 } }, { op: "edit" })
    yield* Effect.fork(
      Effect.flatMap(Send.edit(receipt, { text: "two" }), (next) => Send.edit(next, { text: "three" }))
    )
    yield* qa.advance("20 seconds")
    expect(yield* qa.visible()).toEqual(["three"])
  }).pipe(gateway({}))
)

it.effect("a receipt whose commit reported failure is not counted twice when a cancel follows it", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const { id } = yield* Send.enqueue({ ...address, body: { text: twoParts } })
    yield* qa.advance(10)
    yield* Send.cancel(id)
    yield* qa.advance("10 seconds")
    const { status, partialReceipt } = yield* (yield* State).outbox.get(id)
    expect([status, partialReceipt?.platformMessageIds]).toEqual(["cancelled", ["out-1"]])
  }).pipe(
    gateway(
      { platform: short },
      losing(({ data }) => data.includes("out-1"))
    )
  )
)

it.effect("a turn whose last commit reported failure completes, though its answer went out meanwhile", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.failNext({ delayMs: 10 })
    yield* Send.enqueue({ ...address, body: { text: "ahead" } })
    yield* qa.inject("hello")
    yield* Send.enqueue({ ...address, body: { text: "behind" } })
    yield* qa.advance("10 seconds")
    expect(yield* qa.visible()).toEqual(["ahead", "hello", "behind"])
    expect((yield* qa.events).at(-1).type).toBe("completed")
  }).pipe(
    gateway(
      {},
      losing(({ status }) => status === "answered")
    )
  )
)

it.effect("the preview of a turn that is cancelled between two runs is removed", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject("hello")
    yield* qa.advance(1200)
    expect(yield* qa.visible()).toEqual(["half"])
    yield* qa.inject("/cancel")
    yield* qa.advance("1 minute")
    expect(yield* qa.visible()).toEqual(["Cancelled."])
  }).pipe(
    gateway(
      {},
      Agent.fromEffect((_, emit) =>
        Effect.zipRight(emit({ type: "text", text: "half" }), Effect.delay(Effect.dieMessage("A passing fault"), 1000))
      )
    )
  )
)

it.effect("a preview that a host drops while the store is away is removed later", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* Effect.scoped(
      Effect.flatMap(Live.open(address), (live) =>
        Effect.all([live.append("half"), qa.advance(1000), qa.failStore(true)])
      )
    )
    yield* qa.failStore(false)
    expect(yield* qa.visible()).toEqual(["half"])
    yield* qa.advance("61 minutes")
    expect(yield* qa.visible()).toEqual([])
  }).pipe(gateway({}))
)

it.effect("turns that begin together keep to the limit of concurrent turns", () => {
  let [running, most] = [0, 0]
  const agent = Agent.fromEffect(() =>
    Effect.gen(function* () {
      most = Math.max(most, ++running)
      yield* Effect.sleep(1000)
      running--
      return "done"
    })
  )
  // The first message is claimed as it is stored, and the second has begun by the time that is known.
  const slowClaim = storeWith((store) => ({
    commit: (commit) =>
      Effect.zipRight(
        store.commit(commit),
        Effect.sleep(commit.writes.some(({ id }) => id?.endsWith("/a/a")) ? 100 : 0)
      )
  }))
  return Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.advance(1)
    for (const id of ["a", "b"]) {
      yield* Effect.fork(Receive.accept({ id, channel: "qa", target: { kind: "direct", id }, body: { text: id } }))
      yield* TestClock.adjust(1)
    }
    yield* qa.advance("10 seconds")
    expect([most, yield* qa.visible()]).toEqual([1, ["done", "done"]])
  }).pipe(gateway({}, agent, slowClaim, Limits.layer({ concurrentTurns: 1 })))
})

it.effect("a turn that stays silent while its first preview is being stored leaves nothing behind", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject("hello")
    yield* qa.advance("10 seconds")
    expect(yield* qa.visible()).toEqual([])
    expect(yield* (yield* State).outbox.counts).toEqual([])
  }).pipe(
    gateway(
      { settings: { streaming: "progress" } },
      Agent.fromEffect(() => Effect.void),
      losing(({ table }) => table === "outbox")
    )
  )
)

it.effect("an answer whose commit was tried again goes after what was stored meanwhile", () => {
  let hasFailed = false
  const failingOnce = storeWith((store) => ({
    commit: (commit) => {
      if (hasFailed || !commit.writes.some(({ status }) => status === "answered")) return store.commit(commit)
      hasFailed = true
      return Effect.fail(unavailable)
    }
  }))
  return Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject("answer")
    yield* Send.enqueue({ ...address, body: { text: "stored first" } })
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["stored first", "answer"])
  }).pipe(gateway({}, failingOnce))
})

it.effect("a notice whose transaction is slow goes after what was stored meanwhile", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject("hello")
    yield* qa.advance(150)
    yield* Send.enqueue({ ...address, body: { text: "stored first" } })
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["stored first", expect.stringContaining("Sorry")])
  }).pipe(
    gateway(
      {},
      Agent.fromEffect(() => new AgentError({ reason: "session_died", message: "Gone" })),
      // The turn reads its session when it begins, and again after it has queued its notice.
      storeWith((store) => ({ entry: (key) => Effect.delay(store.entry(key), key.space === "session" ? 100 : 0) }))
    )
  )
)

it.effect("a cancel removes a status line that was posted with the final and whose response was lost", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    // The conversation is busy, so the status line has to wait for the final.
    yield* qa.failNext({ delayMs: 100 })
    yield* qa.failNext({ kind: "unknown", lands: true })
    yield* Send.enqueue({ ...address, body: { text: "ahead" } })
    const live = yield* Live.open(address, { mode: "progress" })
    yield* Effect.fork(Effect.zipRight(live.append("final"), live.finish))
    yield* qa.advance(200)
    expect(yield* qa.visible()).toEqual(["ahead", "Working…"])
    yield* Send.cancel(live.intentId)
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["ahead"])
  }).pipe(Effect.scoped, gateway({ platform: { kind: "reconcilable" } }))
)

it.effect("a preview is removed when /clear overtakes the recovery of a turn that had acted", () => {
  let isSlow = false
  const toolCall = { toolCallId: "1", title: "Charge", kind: "other", status: "in_progress" }
  return Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject("hello")
    yield* qa.advance(2000)
    expect(yield* qa.visible()).toEqual(["half\n\n… Charge"])
    isSlow = true
    yield* qa.crashAndRestart()
    yield* qa.advance(500)
    yield* qa.inject("/clear")
    yield* qa.advance("5 seconds")
    expect(yield* qa.visible()).not.toContain("half")
    expect(yield* (yield* State).inbox.get("qa/qa-bot/chat/in-1")).toMatchObject({ status: "cancelled" })
  }).pipe(
    gateway(
      {},
      Agent.fromEffect((_, emit) =>
        Effect.all([emit({ type: "tool_call", toolCall }), emit({ type: "text", text: "half" }), Effect.never])
      ),
      // Recovery reads the preview before it ends the turn.
      storeWith((store) => ({
        get: (table, id) => Effect.delay(store.get(table, id), isSlow && table === "outbox" ? 1000 : 0)
      }))
    )
  )
})

it.effect("a lane that is just going to rest can be interrupted at each of its steps", () =>
  Effect.gen(function* () {
    for (let slice = 10; slice < 40; slice++) {
      for (let steps = 0; steps < 6; steps++) {
        const lane = new Lane("key", { scope: "*", epoch: 1 }, yield* Effect.makeLatch())
        const resting = yield* Effect.forkDaemon(Effect.withMaxOpsBeforeYield(lane.rest(1000), slice))
        yield* Effect.repeatN(Effect.yieldNow(), steps)
        yield* Fiber.interruptFork(resting)
        yield* Effect.repeatN(Effect.yieldNow(), 200)
        expect(resting.unsafePoll(), `slice ${slice}, after ${steps} steps`).not.toBeNull()
      }
    }
  })
)

it.effect('a turn whose session has the key "" is recovered after a restart', () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject("hello")
    yield* qa.crashAndRestart()
    yield* qa.advance("10 seconds")
    expect(yield* qa.visible()).toEqual(["run 2"])
  }).pipe(
    gateway(
      {},
      Agent.fromEffect(({ attempt }) => Effect.as(Effect.sleep(1000), `run ${attempt}`)),
      Layer.succeed(Sessions, { keyOf: () => Effect.succeed("") }),
      SqliteState.layer({ filename: ":memory:" })
    )
  )
)
