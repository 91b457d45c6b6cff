import { expect } from "@effect/vitest"
import { scene } from "../send/Scene.js"

scene("a message in a thread that was passed over is no follow-up when it comes again", function* (qa) {
  const target = { kind: "thread", id: "room", threadId: "topic" }
  const aside = { id: "1", target, text: "an aside", timestamp: 1000 }
  for (const input of [aside, { id: "2", target, text: "a question", mentioned: true, timestamp: 9000 }, aside]) {
    yield* qa.inject(input)
    yield* qa.advance("5 seconds")
  }
  yield* qa.inject({ id: "3", target, text: "a follow-up", timestamp: 20_000 })
  yield* qa.settle
  expect(yield* qa.visible()).toEqual([expect.stringMatching(/a question$/), expect.stringMatching(/a follow-up$/)])
})
