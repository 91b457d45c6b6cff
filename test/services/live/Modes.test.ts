import { describe, expect } from "@effect/vitest"
import { callsOf, lost, picture, writesOf } from "../send/Scene.js"
import { tool, turn } from "./Script.js"

for (const [name, options] of [
  ["off", { settings: { streaming: "off" } }],
  ["a platform with no edits", { settings: { streaming: "partial" }, platform: { capabilities: { live: undefined } } }]
] as const)
  turn(`${name} shows nothing until the answer is whole`, options, function* (qa, agent) {
    yield* agent.say("One.\n\nTwo.", 2000)
    expect(writesOf(qa)).toEqual([])
    yield* agent.end
    expect(yield* qa.visible()).toEqual(["One.\n\nTwo."])
  })

describe("block", () => {
  const options = { settings: { streaming: "block" } }

  turn(
    "posts finished paragraphs, keeps a code block whole, and delivers no text twice",
    options,
    function* (qa, agent) {
      yield* agent.say("One.\n\n```\na\n\n")
      expect(yield* qa.visible()).toEqual(["One."])
      yield* agent.say("b\n```\n\nLa")
      yield* agent.say("st.")
      yield* agent.end
      expect(yield* qa.visible()).toEqual(["One.", "```\na\n\nb\n```", "Last."])
      expect(writesOf(qa)).toEqual(["send", "send", "send"])
    }
  )

  turn("sends a file early, and not again with the final", options, function* (qa, agent) {
    yield* agent.say({ type: "media", attachment: picture })
    expect(qa.platform.visible()).toHaveLength(1)
    yield* agent.say({ type: "media", attachment: { ...picture } })
    yield* agent.say("There.")
    yield* agent.end
    expect(qa.platform.visible().map(({ text, files }) => text || files[0].name)).toEqual(["a.png", "There."])
  })

  turn("completes a turn whose last block was its whole answer", options, function* (qa, agent) {
    yield* agent.say("One.\n\n")
    yield* agent.end
    expect([yield* qa.visible(), (yield* qa.events).at(-1).type]).toEqual([["One."], "completed"])
  })

  turn("is not run again after a crash once a block is out", options, function* (qa, agent) {
    yield* agent.say("One.\n\nTw")
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["One.", expect.stringContaining("interrupted")])
  })
})

describe("progress", () => {
  const options = {
    settings: { streaming: "progress", typing: false },
    platform: { capabilities: { live: { edit: true, delete: true, staleAfterMs: 60_000 } } }
  }

  turn(
    "shows tool activity in a draft that never goes stale, and edits it into the answer",
    options,
    function* (qa, agent) {
      expect(yield* qa.visible()).toEqual(["Working…"])
      yield* agent.say(tool("Read", "in_progress"))
      yield* agent.say(tool("Read", "completed"))
      yield* agent.say("The answer", 90_000)
      expect(yield* qa.visible()).toEqual(["Working…\n✓ Read"])
      yield* agent.end
      expect(qa.platform.visible()).toMatchObject([{ id: "out-1", text: "The answer" }])
    }
  )

  turn(
    "shows the answer once whatever responses are lost, at worst beside a stray status line",
    options,
    function* (qa, agent) {
      yield* agent.end
      yield* qa.failNext(lost)
      yield* qa.failNext(lost, { op: "edit" })
      yield* qa.inject("another")
      yield* agent.say("The answer", 0)
      yield* agent.stop
      yield* qa.crashAndRestart()
      yield* qa.settle
      expect(yield* qa.visible()).toEqual(["Working…", "The answer"])
      expect(callsOf(qa, "send").filter(({ isPreview }) => !isPreview)).toEqual([])
    }
  )
})

describe("native", () => {
  const options = { platform: { capabilities: { live: { edit: true, delete: true, nativeStream: true } } } }

  turn(
    "is the default where there is a stream, and ends it even if the text is all there",
    options,
    function* (qa, agent) {
      yield* agent.say("One")
      yield* agent.say(" two")
      expect(qa.platform.visible()).toMatchObject([{ text: "One two", streaming: true }])
      yield* agent.end
      expect(qa.platform.visible()).toMatchObject([{ text: "One two", streaming: false }])
    }
  )

  turn(
    "appends nothing after a failed update, and replaces a stream that cannot be ended",
    options,
    function* (qa, agent) {
      yield* agent.say("One")
      yield* qa.failNext("conflict", { op: "edit", times: 2 })
      for (const text of [" two", " three"]) yield* agent.say(text)
      yield* agent.end
      expect([writesOf(qa), yield* qa.visible()]).toEqual([
        ["send", "edit", "edit", "send", "delete"],
        ["One two three"]
      ])
    }
  )
})

describe("the stay-silent marker", () => {
  for (const streaming of ["partial", "block"])
    turn(
      `never reaches the platform in ${streaming} mode, though an answer that starts like it does`,
      { settings: { streaming, typing: false } },
      function* (qa, agent) {
        for (const piece of ['"N', "O_REP", 'LY".', "\n\nNO_", "REPLY"]) yield* agent.say(piece)
        yield* agent.end
        expect(writesOf(qa)).toEqual([])
        yield* qa.inject("another")
        for (const piece of ["NO", "T YET"]) yield* agent.say(piece)
        yield* agent.end
        expect(yield* qa.visible()).toEqual(["NOT YET"])
      }
    )
})
