import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import type { StreamingMode } from "../../../../schema/Capabilities.js"
import type { MessageTarget } from "../../../../schema/Message.js"
import { type Check, type Checks, type LiveStep, newWord, type Script, streamsIn, type Trial } from "../Trial.js"

type Ending = "answer" | "crash" | "media"

/** Has the agent write in two steps, each of which must reach the platform before it goes on, and checks the end. */
const stream = async (trial: Trial, mode: StreamingMode, ending: Ending, chat: MessageTarget) => {
  const { stage, platform } = trial
  const steps = [newWord(), newWord()]
  const last = newWord()
  const before = (await platform.visible(chat)).length
  const written = (word: string) => () => stage.tap.calls.find(({ text, outcome }) => outcome && text.includes(word))
  const script: Script = (emit, { attempt }) =>
    Effect.gen(function* () {
      for (const word of steps) {
        yield* emit({ type: "text", text: `Here is **${word}**, and more is to come. ` })
        if (mode === "progress")
          yield* emit({ type: "tool_call", toolCall: { toolCallId: word, title: word, status: "in_progress" } })
        if (attempt === 1) yield* trial.waitFor("a preview to be written", written(word))
      }
      if (ending === "crash" && attempt === 1) stage.crash()
      if (ending === "media")
        yield* emit({ type: "media", attachment: { kind: "image", url: "https://example.com/dot.png" } })
      return `${last} ${platform.crowdMention ?? ""}`
    })
  const question = await trial.say(script, chat)
  if (ending === "crash") {
    await stage.until("a preview to be written", () => !stage.isAlive)
    await trial.restart()
  }
  await trial.answered(question)

  const final = await trial.once(last, chat)
  for (const word of mode === "progress" ? [] : steps) await trial.once(word, chat)
  const shown = (await platform.visible(chat)).slice(before)
  if (ending !== "media") assert.equal(shown.length, 1, "A preview was left beside the answer")
  assert.ok(!shown.some(({ streaming }) => streaming), "A stream was left open")
  assert.ok(!final.pingsCrowd, "The answer pinged a crowd")
}

/** Without edits to fall back on, a chat that the stream does not support has no previews at all. */
const hasPreviews = ({ adapter }: Trial, target: MessageTarget): boolean =>
  adapter.capabilities.live?.edit || streamsIn(adapter, target)

const previewCheck = (name: string, mode: StreamingMode, ending: Ending, live?: LiveStep): Check => ({
  name,
  live,
  settings: { streaming: mode },
  run: async (trial) => {
    const chats = ending === "answer" || mode === "native" ? trial.chats : [trial.chat]
    for (const chat of chats.filter((each) => hasPreviews(trial, each))) await stream(trial, mode, ending, chat)
    const hasBegun = trial.stage.tap.calls.some(({ op, outcome }) => op === "begin" && outcome?.ok)
    assert.ok(
      mode !== "native" || hasBegun,
      "A native stream is declared, but none began in any of the fixture's chats"
    )
    if (ending === "answer") trial.assertNoRefusals()
  }
})

export const previews: Checks = ({ capabilities: { live }, inbound }) =>
  inbound === undefined
    ? []
    : [
        live?.edit && previewCheck("a preview grows and becomes the answer", "partial", "answer", "preview"),
        live?.edit && previewCheck("a preview that a crash left behind is reused or removed", "partial", "crash"),
        live?.edit && live.delete && previewCheck("a preview gives way to an answer with media", "partial", "media"),
        live?.progress && previewCheck("a progress draft becomes the answer", "progress", "answer"),
        live?.nativeStream &&
          previewCheck("a native stream grows and is ended with the answer", "native", "answer", "stream"),
        live?.nativeStream && previewCheck("a native stream that a crash left open is ended", "native", "crash")
      ]
