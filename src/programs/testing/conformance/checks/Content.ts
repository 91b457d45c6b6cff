/** Nothing in a message is lost: each kind of content reaches the agent, or its sender is told. */
import assert from "node:assert/strict"
import type { ContentKind } from "../../../../schema/Capabilities.js"
import type { MessageTarget } from "../../../../schema/Message.js"
import type { Prompt } from "../../../../schema/Prompt.js"
import type { SharedContent } from "../Fixture.js"
import { type Checks, newWord, type Trial } from "../Trial.js"
import { contentOf, image } from "./Features.js"

const share = (trial: Trial, content: SharedContent, chat: MessageTarget = trial.chat) =>
  trial.stage.finish("the fixture's `share` to return", trial.needs("share", "reads")(chat, content))

const assertHas = ({ text }: Prompt, ...words: ReadonlyArray<string>) => {
  for (const word of words) assert.ok(text.includes(word), `The prompt lacks ${word}: ${text}`)
}

/** Shares content that holds no question, and checks that the prompt for it has these words. */
const reaches = async (trial: Trial, content: SharedContent, ...words: ReadonlyArray<string>) => {
  await share(trial, content)
  const prompt = await trial.stage.until("the content to reach the agent", () => trial.unasked.pop())
  assertHas(prompt, ...words)
  await trial.stage.settle()
  return prompt
}

const reply = async (trial: Trial, kind: "quote" | "quotedFile") => {
  const file = kind === "quotedFile" ? image() : undefined
  const { id, word } = await trial.heard(trial.chat, { file })
  const question = trial.question()
  await share(trial, { kind, text: question.word, to: { id, text: word } })
  const prompt = await trial.answered(question)
  if (file) assert.deepEqual(prompt.attachments.map(contentOf), [contentOf(file)], "The quoted file is missing")
  else assertHas(prompt, word)
}

const checks: Readonly<Record<ContentKind, readonly [what: string, run: (trial: Trial) => Promise<unknown>]>> = {
  quote: ["a reply says what it answers", (trial) => reply(trial, "quote")],
  quotedFile: ["a reply to a file brings that file", (trial) => reply(trial, "quotedFile")],
  threadRoot: [
    "the first mention in a thread brings the thread's first message",
    async (trial) => {
      const [root, question] = [newWord(), trial.question()]
      await share(trial, { kind: "threadRoot", root, text: question.word }, trial.platform.chats.room)
      assertHas(await trial.answered(question), root)
    }
  ],
  forward: [
    "a forward is a quotation, and never a command",
    (trial) => {
      const word = newWord()
      return reaches(trial, { kind: "forward", text: `/new ${word}` }, "Forwarded from", `> /new ${word}`)
    }
  ],
  transcript: [
    "a voice message brings the platform's transcript",
    (trial) => {
      const text = newWord()
      return reaches(trial, { kind: "transcript", text }, text)
    }
  ],
  location: [
    "a location is put into words",
    (trial) =>
      reaches(
        trial,
        { kind: "location", latitude: 52.5163, longitude: -13.3777, name: newWord() },
        "52.5163",
        "-13.3777"
      )
  ],
  contact: [
    "a contact is put into words",
    (trial) => {
      const name = newWord()
      return reaches(trial, { kind: "contact", name, phone: "+15550100" }, name)
    }
  ],
  poll: [
    "a poll is put into words",
    (trial) => {
      const [question, ...options] = [newWord(), newWord(), newWord()]
      return reaches(trial, { kind: "poll", question, options }, question, ...options)
    }
  ],
  sticker: ["a sticker is put into words", (trial) => reaches(trial, { kind: "sticker" }, "[Sticker")],
  linkCard: [
    "a link card is put into words",
    (trial) => {
      const [title, url] = [newWord(), `https://example.com/${newWord()}`]
      return reaches(trial, { kind: "linkCard", title, url }, title, url)
    }
  ],
  unreadable: [
    "the sender is told what could not be read",
    async (trial) => {
      await share(trial, { kind: "unreadable" })
      await trial.stage.until("the sender to be told", async () => (await trial.copies("I could not read "))[0])
      await trial.stage.settle()
      // Whatever else the message held has rightly started a turn.
      trial.unasked.length = 0
    }
  ]
}

export const content: Checks = ({ capabilities: { reads = [] } }) =>
  reads.map((kind) => {
    const [what, run] = checks[kind]
    return {
      name: `nothing in a message is lost: ${what}`,
      // A sticker or a location cannot mention the bot. A thread's first message must not start a turn of its own.
      settings: { groups: { "*": { requireMention: kind === "threadRoot" } } },
      run: async (trial) => {
        await run(trial)
        trial.assertNoRefusals()
      }
    }
  })
