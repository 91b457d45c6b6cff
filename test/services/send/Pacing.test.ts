import { expect } from "@effect/vitest"
import { TestClock } from "effect"
import { EchoAgent } from "postrider"
import { callsOf, elsewhere, lost, message, queued, scene, waitFor } from "./Scene.js"

const pacing = {
  chat: [{ count: 2, perMs: 1000 }],
  room: [{ count: 3, perMs: 10_000 }],
  account: [{ count: 4, perMs: 2000 }]
}
const platform = { capabilities: { pacing } }

const sendsAt = (name, targets, times, settings) =>
  scene(name, { platform, settings }, function* (qa) {
    for (const [index, target] of targets.entries()) yield* queued(message(`m${index}`, { target }))
    yield* qa.settle
    expect(callsOf(qa, "send").map(({ at }) => at)).toEqual(times)
    expect((yield* qa.visible()).toSorted()).toEqual(targets.map((_, index) => `m${index}`))
  })

const direct = (id) => ({ kind: "direct", id })

sendsAt("a chat keeps to its rate", Array(5).fill(direct("a")), [0, 0, 1000, 1000, 2000])
sendsAt(
  "threads share their chat's rate",
  ["x", "y", "z"].map((threadId) => ({ ...direct("a"), threadId })),
  [0, 0, 1000]
)
sendsAt("a room keeps to its own rate as well", Array(4).fill({ kind: "group", id: "a" }), [0, 0, 1000, 10_000])
sendsAt("chats share the account's rate", "abcdef".split("").map(direct), [0, 0, 0, 0, 2000, 2000])
sendsAt("with pacing off nothing waits", Array(5).fill(direct("a")), [0, 0, 0, 0, 0], { pacing: false })

scene(
  "with pacing off a wait from the platform is still kept",
  { platform, settings: { pacing: false } },
  function* (qa) {
    yield* qa.failNext({ kind: "rate_limit", retryAfterMs: 3000 })
    yield* queued(message("a"))
    yield* qa.settle
    expect(callsOf(qa, "send").map(({ at }) => at)).toEqual([0, 3000])
  }
)

scene(
  "typing in many chats at once leaves half of the account's rate to their answers",
  { platform, provide: [EchoAgent.layer({ delayMs: 400 })] },
  function* (qa) {
    yield* qa.inject(...["a", "b", "c", "d"].map((id) => ({ text: "hello", target: direct(id) })))
    yield* qa.settle
    expect(callsOf(qa, "send").filter(({ at }) => at === 400)).toHaveLength(2)
  }
)

scene("a clock that is set back holds up neither a chat nor the account", { platform }, function* (qa) {
  yield* qa.advance("1 hour")
  for (const id of "aabb") yield* queued(message("before", { target: direct(id) }))
  yield* TestClock.setTime(0)
  for (const id of "aaac") yield* queued(message("after", { target: direct(id) }))
  yield* qa.settle
  expect(
    callsOf(qa, "send")
      .map(({ at }) => at)
      .slice(4)
  ).toEqual([0, 0, 0, 1000])
})

scene(
  "a look-up that was waiting for its place keeps a wait that the account was told of meanwhile",
  { platform: { kind: "reconcilable", capabilities: { pacing: { account: [{ count: 1, perMs: 4000 }] } } } },
  function* (qa) {
    yield* qa.failNext(lost)
    yield* qa.failNext({ ...waitFor(60_000, "account"), delayMs: 2000 })
    yield* queued(message("a"))
    yield* queued(message("b", elsewhere))
    yield* qa.settle
    const [{ at }] = callsOf(qa, "reconcile")
    expect(at).toBeGreaterThanOrEqual(66_000)
    expect(yield* qa.visible()).toEqual(["a", "b"])
  }
)
