import { mkdtempSync, rmSync, statSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, expect, it } from "@effect/vitest"
import { Effect, Layer, Logger, Supervisor, TestClock } from "effect"
import { Agent, Live, MemoryState, Send, SqliteState, State } from "postrider"
import { TestGateway } from "postrider/testing"
import { makeState } from "../../src/services/State.js"
import { address, elsewhere, lost, message, picture, queued, scene, shelved, stored, waitFor } from "./send/Scene.js"

const ids = (intents) =>
  Effect.map(shelved(undefined), (left) => intents.map(({ id }) => left.some((each) => each.id === id)))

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
    expect((yield* shelved("done")).map(({ message }) => message.body.text)).toEqual(["e", "d", "c"])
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
    for (let day = 0; day < 90; day += 8) {
      yield* qa.inject({ text: "job", target: { kind: "direct", id: `job ${day}` } })
      yield* Send.send({ ...address, attachments })
      yield* qa.failNext("not_found")
      yield* Effect.flip(Send.send({ ...address, attachments }))
      sizes.push(statSync(filename).size + statSync(`${filename}-wal`).size)
      yield* qa.crashAndRestart({ downFor: "8 days" })
    }
    // The second half wrote 36 MB.
    expect(Math.max(...sizes.slice(6)) - Math.max(...sizes.slice(0, 6))).toBeLessThan(6_000_000)
    expect(yield* shelved("failed")).toHaveLength(3)
    expect((yield* (yield* State).inbox.list({ limit: 50 })).items).toEqual([])
  }
)

it.effect("turns that end in every way leave no fiber or timer behind", () =>
  Effect.gen(function* () {
    const fibers = yield* Supervisor.track
    const agent = Agent.fromEffect(({ text }, emit) =>
      Effect.zipRight(
        emit({ type: "text", text }),
        text === "quick" ? Effect.void : text === "slow" ? Effect.sleep(1000) : Effect.never
      )
    )
    const gateway = Layer.provide(TestGateway.layer({ settings: { turnTimeout: "2 seconds", typing: false } }), agent)
    const round = Effect.fnUntraced(function* (name, chats) {
      const qa = yield* TestGateway
      const everywhere = (kind, text) =>
        Array.from({ length: chats }, (_, index) => ({
          text,
          target: { kind: "direct", id: `${name} ${kind} ${index}` }
        }))
      yield* qa.inject(...["quick", "slow", "stuck", "cleared"].flatMap((kind) => everywhere(kind, kind)))
      yield* qa.inject(...everywhere("cleared", "/clear"))
      yield* Effect.scoped(Effect.flatMap(Live.open(address), (live) => live.append("dropped")))
      yield* qa.settle
      yield* qa.advance("11 minutes")
      return { fibers: (yield* fibers.value).length, timers: (yield* TestClock.sleeps()).length }
    })
    yield* Effect.gen(function* () {
      const before = yield* round("a", 1)
      expect(before.fibers).toBeGreaterThan(0)
      expect(yield* round("b", 6)).toEqual(before)
    }).pipe(Effect.provide(gateway), Effect.supervised(fibers))
  }).pipe(Effect.provide(Logger.remove(Logger.defaultLogger)))
)
