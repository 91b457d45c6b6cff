import { expect } from "@effect/vitest"
import { writesOf } from "../send/Scene.js"
import { tool, turn } from "./Script.js"

const partial = { settings: { streaming: "partial" } }
const plan = (...statuses) => ({ type: "plan", steps: statuses.map((status, at) => ({ text: `step ${at}`, status })) })

turn(
  "the preview shows the plan and the running tool beneath the text, and the final has neither",
  partial,
  function* (qa, agent) {
    yield* agent.say(tool("ls *a*", "in_progress"))
    expect(yield* qa.visible()).toEqual(["… ls \\*a\\*"])
    yield* agent.say("Look:\n```\ncode")
    yield* agent.say(plan("completed", "in_progress", "pending"))
    expect(yield* qa.visible()).toEqual(["Look:\n\n```\ncode\n```\n\n✓ step 0\n● step 1\n○ step 2\n… ls \\*a\\*"])
    yield* agent.say(tool("ls *a*", "completed"))
    expect((yield* qa.visible())[0]).toMatch(/○ step 2$/)
    yield* agent.end
    expect(yield* qa.visible()).toEqual(["Look:\n\n```\ncode\n```"])
    expect(writesOf(qa).filter((op) => op === "send")).toHaveLength(1)
  }
)

turn("a long plan is shown around its next step", partial, function* (qa, agent) {
  yield* agent.say(plan(...Array(20).fill("completed"), ...Array(20).fill("pending")))
  const lines = (yield* qa.visible())[0].split("\n")
  expect([lines.length, lines[0], lines[1]]).toEqual([8, "✓ step 19", "○ step 20"])
})

turn("a preview that never got any text is removed", partial, function* (qa, agent) {
  yield* agent.say(tool("ls", "in_progress"))
  yield* agent.end
  expect(writesOf(qa)).toEqual(["send", "delete"])
})

const noDeletes = { ...partial, platform: { capabilities: { live: { edit: true, delete: false } } } }
turn("where a preview could not be removed, it shows only text", noDeletes, function* (qa, agent) {
  yield* agent.say(tool("ls", "in_progress"))
  expect(writesOf(qa)).toEqual([])
})

const streams = { capabilities: { live: { edit: true, delete: true, nativeStream: true } } }

turn("a stream that the reader has stopped cancels the turn", streams, function* (qa, agent) {
  yield* agent.say("One")
  qa.platform.script = ({ op }) => (op === "edit" ? { kind: "cancelled" } : undefined)
  yield* agent.say(" two", 2000)
  qa.platform.script = undefined
  yield* qa.settle
  expect(yield* qa.visible()).toEqual(["Cancelled."])
  expect((yield* qa.events).at(-1)).toMatchObject({ type: "cancelled", reason: "cancel_command" })
})
