import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { Send } from "postrider"
import { callsOf, elsewhere, lost, message, picture, waitFor, writesOf } from "../send/Scene.js"
import { turn } from "./Script.js"

const live = { edit: true, delete: true }
const withLive = (more) => ({ platform: { capabilities: { live: { ...live, ...more } } } })
const paced = { platform: { capabilities: { pacing: { chat: [{ count: 3, perMs: 3000 }] } } } }
const words = (from, count) =>
  Array.from({ length: count }, (_, index) => `w${`${from + index}`.padStart(8, "0")} `).join("")

turn("a quick answer costs one call", function* (qa, agent) {
  yield* agent.say("Hello", 200)
  yield* agent.end
  expect(qa.platform.calls.filter(({ op }) => op !== "listen")).toMatchObject([{ op: "send", text: "Hello" }])
})

turn("a preview grows in one message, which becomes the final", function* (qa, agent) {
  yield* agent.say("One")
  expect(yield* qa.visible()).toEqual(["One"])
  for (const token of [" two", " three", " four"]) yield* agent.say(token, 100)
  yield* agent.say("", 1000)
  yield* agent.say(" five", 0)
  yield* agent.end
  expect(callsOf(qa, "send", "edit").map(({ text }) => text)).toEqual([
    "One",
    "One two three four",
    "One two three four five"
  ])
  expect((yield* qa.deliveries).at(-1)).toMatchObject({ type: "sent", platformMessageIds: ["out-1"] })
})

turn(
  "a long preview catches up at full pace, and then waits a second for each 4,000 characters",
  function* (qa, agent) {
    yield* agent.say(words(0, 1200), 3000)
    for (let count = 0; count < 8; count++) yield* agent.say("a", 1000)
    const writes = callsOf(qa, "send", "edit")
    const pauses = writes.slice(1).map(({ at }, index) => Math.round((at - writes[index].at) / 100) / 10)
    expect(pauses).toEqual([1, 1, 3, 3])
  }
)

turn("a preview that shows the whole answer already is left as it is", function* (qa, agent) {
  yield* agent.say("Done")
  yield* agent.end
  expect([writesOf(qa), (yield* qa.events).at(-1).type]).toEqual([["send"], "completed"])
})

describe("a preview gives way to a fresh final", () => {
  const givesWay = (name, happen, options, first = { text: "Draft" }) =>
    turn(name, options, function* (qa, agent) {
      yield* agent.say("Draft")
      yield* happen(qa, agent)
      yield* agent.end
      const [preview, final] = qa.platform.messages
      expect([preview, final]).toMatchObject([{ deleted: true }, { ...first, deleted: false }])
      expect(writesOf(qa).at(-1)).toBe("delete")
    })

  givesWay("when it is stale", (qa) => qa.advance("61 seconds"), {
    ...withLive({ staleAfterMs: 60_000 }),
    settings: { typing: false }
  })
  givesWay("when the final has a file", (_, agent) => agent.say({ type: "media", attachment: picture }))
  givesWay(
    "when the final answers another message",
    (_, agent) => agent.say({ type: "meta", replyToId: "7" }),
    {},
    { replyToId: "7" }
  )
  givesWay("when the agent fails", (_, agent) => agent.fail, {}, { text: expect.stringContaining("Sorry") })
  givesWay(
    "when its last edit is refused",
    (qa, agent) => Effect.zipRight(qa.failNext("not_found", { op: "edit" }), agent.say("!", 0)),
    {},
    { text: "Draft!" }
  )

  turn("and is removed even across a restart", function* (qa, agent) {
    yield* agent.say("Draft")
    yield* qa.failNext(waitFor(5000), { op: "delete" })
    yield* agent.say({ type: "media", attachment: picture }, 0)
    yield* agent.stop
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect(qa.platform.visible().map(({ id }) => id)).toEqual(["out-2", "out-3"])
  })

  turn("but not where it cannot be removed", withLive({ delete: false }), function* (qa, agent) {
    yield* agent.say("Draft")
    yield* agent.say({ type: "media", attachment: picture })
    yield* agent.end
    expect(yield* qa.visible()).toEqual(["Draft", ""])
  })

  turn(
    "nor after a refused edit, where the adapter says that is unsafe",
    withLive({ freshSendFallback: false }),
    function* (qa, agent) {
      yield* agent.say("Draft")
      yield* qa.failNext("not_found", { op: "edit" })
      yield* agent.say("!", 0)
      yield* agent.end
      expect([yield* qa.visible(), (yield* qa.events).at(-1).type]).toEqual([["Draft"], "failed"])
    }
  )
})

describe("a restart", () => {
  turn("has the rerun write over the same preview, and remove what is left of it", function* (qa, agent) {
    yield* agent.say(words(0, 500), 2000)
    expect(yield* qa.visible()).toHaveLength(2)
    yield* qa.crashAndRestart()
    yield* agent.say("Second run")
    yield* agent.end
    expect(qa.platform.visible()).toMatchObject([{ id: "out-1", text: "Second run" }])
  })

  turn(
    "finds a preview whose response it cut off, where the platform can be asked",
    { platform: { kind: "reconcilable" } },
    function* (qa, agent) {
      yield* qa.failNext({ delayMs: 60_000 })
      yield* agent.say("First run")
      yield* qa.crashAndRestart()
      yield* agent.say("Second run")
      yield* agent.end
      expect(qa.platform.visible()).toMatchObject([{ id: "out-1", text: "Second run" }])
    }
  )
})

turn("a cancelled turn leaves no preview", function* (qa, agent) {
  yield* agent.say("Draft")
  yield* qa.inject("/cancel")
  yield* qa.settle
  expect(qa.platform.messages[0]).toMatchObject({ text: "Draft", deleted: true })
})

describe("a lost response", () => {
  for (const [kind, seen] of [
    ["keyed", ["Draft!"]],
    ["neither", ["Draft", "Draft!"]]
  ] as const)
    turn(
      `to the preview leaves ${seen.length} on a platform that is ${kind}`,
      { platform: { kind } },
      function* (qa, agent) {
        yield* qa.failNext(lost)
        yield* agent.say("Draft")
        yield* agent.say("!")
        yield* agent.end
        expect(yield* qa.visible()).toEqual(seen)
      }
    )

  turn("to an edit that lands on top of the final has the final written again", function* (qa, agent) {
    yield* agent.say("One")
    yield* qa.failNext({ kind: "unknown", lands: { afterMs: 3000 } }, { op: "edit" })
    yield* agent.say(" two")
    yield* agent.say(" three", 0)
    yield* agent.stop
    expect(yield* qa.visible()).toEqual(["One two three"])
    yield* qa.advance(3000)
    expect(yield* qa.visible()).toEqual(["One two"])
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["One two three"])
  })

  turn("now and then does not end the previews, and no superseded edit is retried", function* (qa, agent) {
    qa.platform.script = ({ op, text }) => (op === "edit" && text.length % 2 === 0 ? { kind: "unknown" } : undefined)
    for (const letter of "abcdefg") yield* agent.say(letter)
    expect(callsOf(qa, "edit").map(({ text }) => text)).toEqual(["ab", "abc", "abcd", "abcde", "abcdef", "abcdefg"])
  })
})

turn("one write is in flight at a time, and the final waits for it", function* (qa, agent) {
  yield* agent.say("a")
  yield* qa.failNext({ delayMs: 3000 }, { op: "edit" })
  for (const letter of "bc") yield* agent.say(letter)
  yield* agent.end
  expect(callsOf(qa, "edit")).toMatchObject([
    { text: "ab", at: 1700 },
    { text: "abc", at: 4700 }
  ])
})

describe("a wait from the platform", () => {
  turn("stops edits, sends and typing in that chat alone, and the next write is the newest", function* (qa, agent) {
    yield* agent.say("**a**")
    yield* qa.failNext(waitFor(9000), { op: "edit" })
    for (const text of [" b", " c"]) yield* agent.say(text)
    yield* Send.send(message("other", elsewhere))
    yield* agent.say(" d", 9000)
    const [refused, next] = qa.platform.calls.filter(({ chatId, at }) => chatId === "chat" && at > 1000)
    expect(next.at - refused.at).toBeGreaterThanOrEqual(9000)
    expect(callsOf(qa, "edit").map(({ text }) => text)).toEqual(["**a** b", "**a** b c d"])
  })

  turn("on the last edit ends with one whole answer, even across a restart", function* (qa, agent) {
    yield* agent.say("**Half")
    yield* qa.failNext(waitFor(40_000), { op: "edit" })
    yield* agent.say(" and half**", 0)
    yield* agent.stop
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["**Half and half**"])
    expect(callsOf(qa, "edit").map(({ at }) => at)).toEqual([1000, 41_000])
  })
})

for (const length of [10_000, 20_000])
  turn(
    `${length} streamed characters show once, within the budget, and no edit repeats the screen`,
    paced,
    function* (qa, agent) {
      const chunks = Array.from({ length: 10 }, (_, index) => words((index * length) / 100, length / 100))
      for (const chunk of chunks) yield* agent.say(chunk)
      expect((yield* qa.visible()).length).toBeGreaterThan(1)
      yield* agent.say("end", 0)
      yield* agent.end
      expect((yield* qa.visible()).join(" ").split(/\s+/)).toEqual(`${chunks.join("")}end`.split(" "))
      const calls = callsOf(qa, "send", "edit", "delete", "typing")
      expect(calls.filter(({ at }, index) => index >= 3 && at - calls[index - 3].at < 3000)).toEqual([])
      const texts = callsOf(qa, "send", "edit").map(({ text }) => text)
      expect(texts).toHaveLength(new Set(texts).size)
      expect(calls.find(({ at }) => at >= 10_000)).toMatchObject({ at: 10_000, isPreview: false })
    }
  )

const token = "qa0123456789secret"
turn("no preview shows the first half of a secret", { settings: { token } }, function* (qa, agent) {
  yield* agent.say(`It is ${token.slice(0, 12)}`)
  yield* agent.say(`${token.slice(12)}.`)
  yield* agent.end
  expect(JSON.stringify(qa.platform.calls)).not.toContain(token.slice(0, 8))
  expect(yield* qa.visible()).toEqual([expect.stringContaining("redacted")])
})
