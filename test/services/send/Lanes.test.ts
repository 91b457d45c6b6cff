import { expect, it } from "@effect/vitest"
import { Clock, Effect, Layer, TestClock } from "effect"
import { State } from "postrider"
import { makeStore, layer as memory } from "../../../src/layers/state/MemoryState.js"
import { emptyBatch } from "../../../src/schema/Batch.js"
import { dropped, pending } from "../../../src/schema/delivery/Transitions.js"
import { ChannelError } from "../../../src/schema/Failure.js"
import { newIntent } from "../../../src/schema/Intent.js"
import { makeLanes } from "../../../src/services/internal/queue/Lanes.js"
import { outboxQueue } from "../../../src/services/internal/queue/Queue.js"
import { leaveWakeUp } from "../../../src/services/internal/queue/WakeUps.js"
import { Background } from "../../../src/services/internal/runtime/Background.js"
import { Throttle } from "../../../src/services/internal/send/Throttle.js"
import { Ownership } from "../../../src/services/Ownership.js"
import { makeState } from "../../../src/services/State.js"
import { chat, message, scene, unreachable } from "./Scene.js"

/** A store that notes which lanes are read. It hangs rather than let a loop read for ever. */
const watched = (reads) =>
  Layer.sync(State, () => {
    const store = makeStore()
    const lane = (table, key, limit) =>
      Effect.suspend(() => (reads.push(key) > 5000 ? Effect.never : store.lane(table, key, limit)))
    return makeState({ ...store, lane })
  })

const intentFor = (channel, chatId, id) =>
  pending({
    ...newIntent(message("hello", { id, channel, direction: "outbound", target: { ...chat, id: chatId } }), 0),
    batch: emptyBatch(id)
  })

const orphanReads = []
scene(
  "a page of intents for a channel that this gateway lacks is read once",
  { provide: [watched(orphanReads)] },
  function* (qa) {
    yield* (yield* State).transact((tx) =>
      Effect.sync(() => {
        for (let id = 0; id < 64; id++) tx.put(outboxQueue, intentFor("newer", "chat", `${id}`), undefined)
        leaveWakeUp(tx, "outbox", "newer/chat")
      })
    )
    yield* qa.advance("1 minute")
    expect(orphanReads).toEqual(["newer/chat"])
  }
)

it.effect("past a crowd, lanes that could only wait stay in the store, and are then worked in order", () =>
  Effect.gen(function* () {
    const state = yield* State
    const lanes = yield* makeLanes(outboxQueue, state.outbox)
    const back = Effect.unsafeMakeLatch()
    const worked = []
    let isHeld = true
    const finish = (intent) =>
      state.transact((tx) => Effect.sync(() => tx.put(outboxQueue, dropped(intent, 0), intent)))
    yield* lanes.serve({
      work: (_, [intent]) =>
        Effect.as(Effect.all([back.await, Effect.sync(() => worked.push(intent.id)), finish(intent)]), 1),
      claim: () => undefined,
      prefixes: () => ["qa/"],
      prefixOf: () => "qa/",
      width: 256,
      isHeld: () => isHeld,
      pageSize: 4,
      drainsQueue: true
    })
    const put = (chat, id = chat) => state.transact((tx) => Effect.sync(() => lanes.put(tx, intentFor("qa", chat, id))))

    yield* TestClock.adjust(0)
    for (let chat = 0; chat < 1300; chat++) yield* put(`${chat}`)
    yield* TestClock.adjust("5 seconds")
    const whileHeld = lanes.active().size
    isHeld = false
    yield* back.open
    yield* put("1299", "later")
    while (worked.length < 1301 && (yield* Clock.currentTimeMillis) < 60_000) yield* TestClock.adjust(1000)

    expect(whileHeld).toBe(1024)
    expect([worked.length, new Set(worked).size]).toEqual([1301, 1301])
    expect(worked.indexOf("1299")).toBeLessThan(worked.indexOf("later"))
  }).pipe(Effect.scoped, Effect.provide(Layer.provideMerge(Layer.merge(Ownership.layer, Background.layer), memory)))
)

it("an outage holds recovery back only while some chat is making trials of it", () => {
  const throttle = new Throttle(() => {})
  throttle.observe(chat, new ChannelError({ ...unreachable, message: "It is away" }), 0)
  expect([0, 250, 2000].map((now) => throttle.isBusy(now))).toEqual([true, true, false])
})

it.effect("wake-ups that piled up while no gateway ran do not open all their lanes at once", () =>
  Effect.gen(function* () {
    const state = yield* State
    const lanes = yield* makeLanes(outboxQueue, state.outbox)
    const store = (chat) => (tx) =>
      Effect.sync(() => {
        tx.put(outboxQueue, intentFor("qa", `${chat}`, `${chat}`), undefined)
        leaveWakeUp(tx, "outbox", `qa/${chat}`)
      })
    for (let chat = 0; chat < 50; chat++) yield* state.transact(store(chat))
    const go = Effect.unsafeMakeLatch()
    const finish = (intent) =>
      state.transact((tx) => Effect.sync(() => tx.put(outboxQueue, dropped(intent, 0), intent)))
    const work = (_, [intent]) => Effect.as(Effect.zipRight(go.await, finish(intent)), 1)
    yield* lanes.serve({
      work,
      claim: () => undefined,
      prefixes: () => ["qa/"],
      prefixOf: () => "qa/",
      width: 5,
      isHeld: () => false,
      pageSize: 4,
      drainsQueue: true
    })
    yield* state.transact(store(50))

    yield* TestClock.adjust(0)
    const atOnce = lanes.active().size
    yield* go.open
    yield* TestClock.adjust("1 second")
    // Recovery opens up to its width, and so may the wake-ups that are taken before it begins.
    expect(atOnce).toBeLessThanOrEqual(10)
    expect(yield* state.outbox.counts).toEqual([])
  }).pipe(Effect.scoped, Effect.provide(Layer.provideMerge(Layer.merge(Ownership.layer, Background.layer), memory)))
)
