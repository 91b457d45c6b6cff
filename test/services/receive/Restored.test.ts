import { expect } from "@effect/vitest"
import { Clock, Effect } from "effect"
import { State } from "postrider"
import { holdOldWork } from "../../../src/services/internal/receive/Restored.js"
import { scene } from "../send/Scene.js"

const inWholeSeconds = (time) => Math.floor(time / 1000) * 1000

scene("a restore tells old messages from new ones on a platform that gives times in whole seconds", function* (qa) {
  yield* qa.advance(10_400)
  const beganAt = yield* Clock.currentTimeMillis
  const restore = yield* Effect.fork(Effect.zipRight(holdOldWork(yield* State), Clock.currentTimeMillis))
  yield* qa.advance("1 second")
  const endedAt = yield* restore
  yield* qa.crashAndRestart()
  yield* qa.inject(
    { text: "just before", timestamp: inWholeSeconds(beganAt) },
    { text: "just after", timestamp: inWholeSeconds(endedAt) }
  )
  yield* qa.settle
  expect(yield* qa.visible()).toEqual(["just after"])
})
