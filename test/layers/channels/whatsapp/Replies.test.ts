import { expect, it } from "vitest"
import { withTrial } from "../../../../src/programs/testing/conformance/Conformance.js"
import { whatsAppFixture } from "./Fixture.js"

it("a reply to the bot's answer quotes it from the store, and a reply to an unknown message says only that it is one", () =>
  withTrial(whatsAppFixture, {}, { name: "replies" }, async (trial) => {
    const promptFor = async (id: string) => {
      const question = trial.question()
      await trial.platform.share!(trial.chat, { kind: "quote", text: question.word, to: { id, text: "" } })
      return (await trial.answered(question)).text.replace(question.word, "why?")
    }
    await trial.ask("The disk is full.")
    await trial.ask("The build is red.")
    const { id } = await trial.once("The disk is full.")
    expect(await promptFor(id!)).toBe('(quoting you: "The disk is full.") why?')
    expect(await promptFor(id!.slice(0, -1))).toBe("(replying to an earlier message) why?")
  }))
