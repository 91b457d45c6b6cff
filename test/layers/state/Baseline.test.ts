/** `format-1.db` was left by a killed gateway of the first release, at second 2 of its `TestClock`. It is never rewritten. */
import { copyFileSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Send, SqliteState, State } from "postrider"
import { TestGateway } from "postrider/testing"

const copy = Layer.unwrapScoped(
  Effect.gen(function* () {
    const dir = mkdtempSync(join(tmpdir(), "postrider-baseline-"))
    yield* Effect.addFinalizer(() => Effect.sync(() => rmSync(dir, { recursive: true })))
    copyFileSync(new URL("../../fixtures/format-1.db", import.meta.url), join(dir, "state.db"))
    return SqliteState.layer({ filename: join(dir, "state.db") })
  })
)

const to = (id) => ({ kind: "direct", id })

it.effect("a store of format 1 opens whole, and its unfinished work is finished", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const { inbox, outbox } = yield* State
    yield* qa.settle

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
    expect([yield* qa.visible("keyed"), yield* qa.visible("done"), yield* qa.visible("new")]).toEqual([[], [], ["hi"]])
  }).pipe(Effect.provide(Layer.provide(TestGateway.layer({ settings: { senderPolicy: "pairing" } }), copy)))
)
