import { mkdtempSync, rmSync, statSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, expect, it } from "@effect/vitest"
import { Effect, Layer, Logger, Supervisor, TestClock } from "effect"
import { Agent, Channels, Live, MemoryState, Postrider, Send, SqliteState, State } from "postrider"
import { QaPlatform } from "postrider/testing"
import { claimed, pending } from "../../src/schema/delivery/Transitions.js"
import { newIntent } from "../../src/schema/Intent.js"
import { engineLayer } from "../../src/services/internal/Engine.js"
import { outboxQueue } from "../../src/services/internal/queue/Queue.js"
import { Outbox } from "../../src/services/internal/send/Outbox.js"
import { makeState } from "../../src/services/State.js"
import { address, elsewhere, inStage, lost, message, picture, queued, scene, stored, waitFor } from "./send/Scene.js"

const ids = (intents) =>
  Effect.map(inStage(undefined), (left) => intents.map(({ id }) => left.some((each) => each.id === id)))

scene(
  "finished records go after a week and failed ones after a month, with their files; waiting and parked ones stay",
  { settings: { onUnknown: "park" }, limits: { maxAgeMs: Number.POSITIVE_INFINITY } },
  function* (qa) {
    for (const fault of [{}, "permission", lost, waitFor(100 * 86_400_000)]) yield* qa.failNext(fault)
    const intents = yield* Effect.forEach(
      [message("sent"), ...Array(3).fill({ ...address, attachments: [picture] })],
      (each) => queued(each)
    )
    yield* qa.crashAndRestart({ downFor: "167 hours" })
    expect(yield* ids(intents)).toEqual([true, true, true, true])
    yield* qa.advance("2 hours")
    expect(yield* ids(intents)).toEqual([false, true, true, true])
    yield* qa.crashAndRestart({ downFor: "24 days" })
    expect(yield* ids(intents)).toEqual([false, false, true, true])
    const { store } = yield* State
    const files = yield* Effect.forEach(intents.slice(1), ({ message }) => store.blob(message.attachments[0].blobId))
    expect(files.map((bytes) => bytes?.length)).toEqual([undefined, 3, 3])
  }
)

scene(
  "past the limit on records the oldest finished ones go, and never one that waits",
  { limits: { records: 3 } },
  function* (qa) {
    yield* qa.failNext(waitFor(3_600_000))
    const waiting = yield* queued(message("waiting", elsewhere))
    for (const text of "abcde") yield* Send.send(message(text))
    yield* qa.crashAndRestart()
    expect((yield* inStage("done")).map(({ message }) => message.body.text)).toEqual(["e", "d", "c"])
    expect(yield* stored(waiting.id)).toMatchObject({ status: "pending" })
  }
)

const commits = []
const counting = Layer.sync(State, () => {
  const store = MemoryState.makeStore()
  return makeState({ ...store, commit: (commit) => Effect.tap(store.commit(commit), () => commits.push(commit)) })
})
scene("an idle gateway writes nothing", { provide: [counting] }, function* (qa) {
  yield* qa.inject("hello")
  const before = commits.length
  yield* qa.advance("3 hours")
  expect([before > 0, commits.length]).toEqual([true, before])
})

const dir = mkdtempSync(join(tmpdir(), "postrider-growth-"))
afterAll(() => rmSync(dir, { recursive: true }))
const filename = join(dir, "state.db")

scene(
  "over 90 days of new sessions, large files and failed sends, the database and its log level off",
  { provide: [SqliteState.layer({ filename })] },
  function* (qa) {
    const attachments = [{ ...picture, bytes: new Uint8Array(3_000_000) }]
    const sizes = []
    for (let day = 0; day < 90; day += 10) {
      yield* qa.inject({ text: "job", target: { kind: "direct", id: `job ${day}` } })
      yield* Send.send({ ...address, attachments })
      yield* qa.failNext("not_found")
      yield* Effect.flip(Send.send({ ...address, attachments }))
      sizes.push(statSync(filename).size + statSync(`${filename}-wal`).size)
      yield* qa.crashAndRestart({ downFor: "10 days" })
    }
    // The last 50 days wrote 30 MB.
    expect(Math.max(...sizes.slice(4)) - Math.max(...sizes.slice(0, 4))).toBeLessThan(6_000_000)
    expect(yield* inStage("failed")).toHaveLength(3)
    expect((yield* (yield* State).inbox.list({ limit: 50 })).items).toEqual([])
  }
)

it.effect("turns that end in every way leave no fiber, timer, lane, draft or watcher behind", () => {
  const platform = new QaPlatform()
  const work = { quick: Effect.void, slow: Effect.sleep(1000), stuck: Effect.never, cleared: Effect.never }
  const agent = Agent.fromEffect(({ text }, emit) => Effect.zipRight(emit({ type: "text", text }), work[text]))
  const channels = Channels.layer({ qa: platform.channel({ turnTimeout: "2 seconds" }) })
  const gateway = Layer.provide(Layer.merge(Postrider.layer, engineLayer), [MemoryState.layer, agent, channels])

  const round = Effect.fnUntraced(function* (fibers, chats) {
    const say = (kind, text) => {
      for (let index = 0; index < chats; index++)
        platform.inject({ text, target: { kind: "direct", id: `${kind} ${chats} ${index}` } })
    }
    for (const kind of Object.keys(work)) say(kind, kind)
    yield* Effect.scoped(
      Effect.flatMap(Live.open(address), (live) => Effect.zipRight(live.append("dropped"), TestClock.adjust(800)))
    )
    say("cleared", "/clear")
    yield* TestClock.adjust("11 minutes")
    const { lanes, heldOutside, watchers } = yield* Outbox
    expect([lanes.active().size, heldOutside.size, watchers.ids(() => true)]).toEqual([0, 0, []])
    return { fibers: (yield* fibers.value).length, timers: (yield* TestClock.sleeps()).length }
  })
  return Effect.flatMap(Supervisor.track, (fibers) =>
    Effect.gen(function* () {
      const before = yield* round(fibers, 1)
      expect(before.fibers).toBeGreaterThan(0)
      expect(yield* round(fibers, 4)).toEqual(before)
      expect(platform.visible().filter(({ text }) => text.includes("too long"))).toHaveLength(5)
    }).pipe(Effect.provide(gateway), Effect.supervised(fibers), Effect.provide(Logger.remove(Logger.defaultLogger)))
  )
})

scene("the intents of a channel that has left the config expire, and stay listed", function* (qa) {
  const waiting = newIntent({ ...message("a"), id: "1", direction: "outbound", channel: "gone" }, 0, {})
  const batch = { units: [{ index: 0, kind: "text", payload: { text: "a" }, required: true }] }
  const intent = pending({ ...waiting, batch: { ...batch, atomicity: "all_or_retry_remaining", idempotencyKey: "1" } })
  const all = [intent, claimed({ ...intent, id: "2" }, 0), { ...waiting, id: "never sealed" }]
  yield* (yield* State).transact((tx) => Effect.sync(() => all.map((each) => tx.put(outboxQueue, each, undefined))))
  yield* qa.crashAndRestart({ downFor: "22 hours" })
  yield* qa.advance("90 minutes")
  expect(yield* inStage("queued")).toHaveLength(3)
  yield* qa.advance("1 hour")
  expect(yield* inStage("done")).toMatchObject([{ id: "never sealed", status: "cancelled" }])
  const failure = { expired: true, message: expect.stringContaining("no channel is named gone") }
  expect(yield* inStage("failed")).toMatchObject([
    { id: "2", failure, mayHaveSent: [0] },
    { id: "1", failure }
  ])
})
