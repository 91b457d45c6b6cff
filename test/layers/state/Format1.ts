/** The fixtures were written by the first release, and are never rewritten. */
import { readFileSync } from "node:fs"
import { expect } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Limits, Send, State } from "postrider"
import { TestGateway } from "postrider/testing"
import { inboxQueue, outboxQueue } from "../../../src/services/internal/queue/Queue.js"

export const fixture = (name: string) => new URL(`../../fixtures/${name}`, import.meta.url)

/** Nobody says whether the turn that had begun a tool should go on. */
const briefQuestions = Limits.layer({ approvalTimeoutMs: 20_000 })

const to = (id) => ({ kind: "direct", id })

/** `state` opens what a killed gateway left at second 2 of its `TestClock`. */
export const finishesItsWork = (state: Layer.Layer<State, unknown>, settle) =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const { inbox, outbox } = yield* State
    yield* settle(qa)

    expect(yield* qa.visible("long")).toEqual(["b".repeat(3000), "c".repeat(3000), ""])
    expect(qa.platform.visible("long").at(-1).files).toEqual([{ name: "data.bin", bytes: Buffer.of(1, 2, 3) }])
    expect(qa.platform.calls.find(({ chatId }) => chatId === "long").at).toBeGreaterThanOrEqual(20_000)
    expect(yield* qa.visible("preview")).toEqual(["previewing"])
    expect(yield* qa.visible("tool")).toEqual([expect.stringContaining("interrupted"), "waiting"])
    expect(yield* outbox.get("key/failed")).toMatchObject({ status: "failed", failure: { kind: "not_found" } })
    expect(yield* outbox.get("key/parked")).toMatchObject({ status: "unknown_after_send", parked: true })
    expect((yield* inbox.list({ limit: 10 })).items).toHaveLength(4)

    const repeat = { channel: "qa", target: to("keyed"), body: { text: "sent under a key" } }
    expect(yield* Send.send(repeat, { idempotencyKey: "order-1" })).toMatchObject({ platformMessageIds: ["out-2"] })
    const sender = { id: "paired" }
    yield* qa.inject(
      { id: "1", text: "answered", target: to("done"), sender },
      { id: "5", text: "hi", target: to("new"), sender }
    )
    yield* settle(qa, () => qa.platform.visible("new").length > 0)
    expect([yield* qa.visible("keyed"), yield* qa.visible("done"), yield* qa.visible("new")]).toEqual([[], [], ["hi"]])
  }).pipe(
    Effect.provide(Layer.provide(TestGateway.layer({ settings: { senderPolicy: "pairing" } }), [state, briefQuestions]))
  )

/** One row for each state of a record, and for each field that a state can have. */
const rows = readFileSync(fixture("format-1-records.jsonl"), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line))

/** Format 1 stores a stage as its place in this list. */
const shelves = ["done", "queued", "failed", "parked"]

/** `insert` runs a statement on the store's database. */
export const readsEveryState = (insert: (text: string) => Effect.Effect<unknown, unknown>) =>
  Effect.gen(function* () {
    const state = yield* State
    const quoted = (text: string) => `'${text.replaceAll("'", "''")}'`
    expect(rows).toHaveLength(56)
    for (const [index, { table, lane, shelf, data, body }] of rows.entries()) {
      // Many of the rows are versions of one record, so each is stored under its place in the file.
      const texts = [`${index}`, lane, data.channel, data.status, JSON.stringify(data), JSON.stringify(body)]
      yield* insert(
        `INSERT INTO postrider_${table} (id, lane, channel, status, data, body, shelf, revision, stamp, updated_at)
           VALUES (${texts.map(quoted).join(", ")}, ${shelves.indexOf(shelf)}, ${data.revision}, 0, ${data.updatedAt})`
      )
      const record = yield* state[table].get(`${index}`)
      expect({ ...record, _tag: undefined }).toEqual({ ...data, ...body })
      const queue = table === "inbox" ? inboxQueue : outboxQueue
      expect([queue.lane(record), queue.stage(record)]).toEqual([lane, shelf])
    }
  })
