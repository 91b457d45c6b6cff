import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { Send } from "postrider"
import { message, picture, scene, settled, stored, writesOf } from "./Scene.js"

const within = (body, options, input = message("final")) =>
  Send.withSendContext(input, (ctx) => Effect.gen(() => body(ctx)), options)
const preview = (ctx) => Effect.flatMap(ctx.render("draft"), ctx.previewUpdate)
const key = { idempotencyKey: "report" }

/** The specification's own example. */
function* finalize(ctx) {
  const rendered = yield* ctx.render()
  return yield* ctx.preview?.canFinalizeInPlace ? ctx.edit(ctx.preview.receipt, rendered) : ctx.send(rendered)
}

scene("the intent is stored before the context is handed over", function* (qa) {
  const receipt = yield* within(function* (ctx) {
    expect([(yield* stored(ctx.id)).status, writesOf(qa)]).toEqual(["pending", []])
    return yield* finalize(ctx)
  })
  expect([receipt.platformMessageIds, yield* qa.visible()]).toEqual([["out-1"], ["final"]])
})

scene("a preview is edited into the final", function* (qa) {
  yield* within(function* (ctx) {
    yield* preview(ctx)
    expect(yield* qa.visible()).toEqual(["draft"])
    yield* finalize(ctx)
  })
  expect([writesOf(qa), yield* qa.visible()]).toEqual([["send", "edit"], ["final"]])
})

scene("a preview shows no file", function* (qa) {
  const attachments = [{ kind: "image", url: "https://files.example/a.png" }, picture]
  yield* within(
    function* (ctx) {
      yield* Effect.repeatN(preview(ctx), 2)
      expect(yield* qa.visible()).toEqual(["draft"])
      yield* finalize(ctx)
    },
    {},
    message("final", { attachments })
  )
  expect(qa.platform.visible().map(({ text, files }) => text || files.length)).toEqual(["final", 1, 1])
})

scene("what was just sent can be edited and deleted", function* (qa) {
  yield* within(function* (ctx) {
    const edited = yield* ctx.edit(yield* finalize(ctx), yield* ctx.render("corrected"))
    expect(yield* qa.visible()).toEqual(["corrected"])
    yield* ctx.delete(edited)
  })
  expect(yield* qa.visible()).toEqual([])
})

scene("after its preview is deleted, the final goes as a new message", function* (qa) {
  yield* within(function* (ctx) {
    yield* ctx.delete((yield* preview(ctx)).receipt)
    yield* ctx.send(yield* ctx.render())
  })
  expect(qa.platform.visible()).toMatchObject([{ id: "out-2", text: "final" }])
})

for (const [name, end, status] of [
  ["returns", () => Effect.void, "cancelled"],
  ["fails", () => Effect.fail("No data"), "cancelled"],
  ["reports a failure", (ctx) => ctx.fail("No data"), "failed"]
] as const)
  scene(`the preview is removed when the caller ${name} without a final`, function* (qa) {
    yield* Effect.ignore(
      within(function* (ctx) {
        yield* preview(ctx)
        yield* end(ctx)
      }, key)
    )
    yield* qa.settle
    expect([writesOf(qa), (yield* stored("key/report")).status]).toEqual([["send", "delete"], status])
  })

scene("a key whose run ended without a final can be used again", function* (qa) {
  yield* Effect.flip(
    within(function* (ctx) {
      yield* preview(ctx)
      yield* Effect.fail("No data")
    }, key)
  )
  yield* settled(within(finalize, key))
  expect(yield* qa.visible()).toEqual(["final"])
})

scene("a rerun under the key sees the earlier receipt, and sends nothing", function* (qa) {
  const first = yield* within(function* (ctx) {
    yield* preview(ctx)
    return yield* finalize(ctx)
  }, key)
  yield* qa.crashAndRestart()
  yield* within(function* (ctx) {
    yield* preview(ctx)
    expect([ctx.previousReceipt, yield* finalize(ctx)]).toEqual([first, first])
  }, key)
  expect(writesOf(qa)).toEqual(["send", "edit"])
  expect(yield* Effect.flip(within(finalize, key, message("other")))).toMatchObject({ _tag: "conflict" })
})

scene("commit records a delivery that was made by other means", function* (qa) {
  const receipt = yield* Send.send(message("by hand"), { durability: "disabled" })
  yield* within(function* (ctx) {
    yield* ctx.commit(receipt)
  }, key)
  expect(yield* Send.send(message("final"), key)).toEqual(receipt)
  expect(yield* qa.visible()).toEqual(["by hand"])
})
