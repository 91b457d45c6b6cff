import { expect } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Receive, Transcriber } from "postrider"
import { scenario } from "./Scenario.js"

const voice = (qa, words, more = {}) => {
  qa.platform.files.set(words, Buffer.from(words))
  return { kind: "voice", ref: words, mimeType: "audio/ogg", ...more }
}

const says = (words) => `(The voice message says: "${words}")`
const deaf = () => Effect.succeed(false)

/** The sound is its own words. */
const provide = Layer.succeed(Transcriber, {
  transcribe: ({ bytes }) => {
    const words = Buffer.from(bytes).toString()
    if (words === "throw") throw new Error("out of memory")
    return words === "fail" ? Effect.fail("no credit") : Effect.succeed(words === "silence" ? " \n" : words)
  }
})

scenario(
  "a voice message is written down, unless its platform has done that, and is never a command",
  { provide, canHear: deaf },
  function* (qa) {
    yield* qa.say(
      { attachments: [voice(qa, "/clear")] },
      { attachments: [voice(qa, "fail", { transcript: "From the platform" }), voice(qa, "song", { kind: "audio" })] },
      {
        text: "Meaning?",
        relation: { kind: "reply", replyToId: "1", quote: { text: "", attachments: [voice(qa, "Hola")] } }
      }
    )
    expect(qa.heard()).toEqual([
      says("/clear"),
      says("From the platform"),
      expect.stringMatching(/quoting.*Hola.*Meaning\?$/)
    ])
    expect(qa.prompts[0].attachments).toMatchObject([{ kind: "voice" }])
    expect(yield* qa.visible()).toHaveLength(3)
  }
)

scenario(
  "a transcriber that fails or finds no words costs no turn, and the sender is told",
  { provide, canHear: deaf },
  function* (qa) {
    yield* qa.say(...["fail", "throw", "silence"].map((words) => ({ attachments: [voice(qa, words)] })))
    expect(yield* qa.visible()).toEqual(Array(3).fill(expect.stringMatching(/^I could not make out the voice message/)))
    expect(qa.prompts).toEqual([])
    expect(qa.logs.join()).toMatch(/could not be transcribed: no credit.*could not be transcribed: out of memory/s)
  }
)

scenario(
  "with no transcriber, an agent that cannot hear gets only what is written, and its instructions with that",
  { canHear: deaf, settings: { instructions: "Be brief." } },
  function* (qa) {
    yield* qa.say({ attachments: [voice(qa, "one")] }, { text: "And this", attachments: [voice(qa, "two")] })
    const told = "I cannot listen to voice messages. Please write instead."
    expect(yield* qa.visible()).toEqual([told, told, expect.stringMatching(/Be brief\..*And this$/s)])
  }
)

scenario("an agent that can hear gets the sound when there are no words", { provide }, function* (qa) {
  yield* qa.say({ attachments: [voice(qa, "fail")] })
  expect([qa.prompts[0].attachments.length, yield* qa.visible()]).toEqual([1, ["re:"]])
})

const censor = Receive.filter((message) => {
  const attachments = message.attachments?.map((file) => ({
    ...file,
    transcript: file.transcript?.replace(/\d/g, "#")
  }))
  return Effect.succeed(attachments?.[0]?.transcript === "banned" ? undefined : { ...message, attachments })
})

scenario("the host's filters see the words", { provide: Layer.merge(provide, censor), canHear: deaf }, function* (qa) {
  yield* qa.say({ attachments: [voice(qa, "PIN 1234")] }, { attachments: [voice(qa, "banned")] })
  expect(qa.heard()).toEqual([says("PIN ####")])
})
