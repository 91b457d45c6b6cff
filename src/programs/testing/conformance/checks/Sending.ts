import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { type Checks, newWord } from "../Trial.js"

/** Numbered words between fillers that take more room in one unit or another, or once they are escaped. */
const longText = (maxLength: number): { readonly text: string; readonly words: ReadonlyArray<string> } => {
  const fillers = ["plain words ", "żółć 漢字 😀 ", "a<b & c_d* "]
  const runs = fillers.flatMap((filler) =>
    Array.from({ length: 8 }, () => filler.repeat(Math.ceil(maxLength / 7 / filler.length)))
  )
  const words = runs.map((_, index) => `k${index}z`)
  return { words, text: runs.map((run, index) => `${words[index]} ${run}`).join("") }
}

const markup = [
  "**k0z** _k1z_ ~~k2z~~ `k3z <&>` [k4z](https://example.com/a_(b)?c=1&d=2)",
  "<b>k5z</b> & 1 < 2 * [k6z",
  "> k7z\r\nQUIT k8z",
  "```ts\nk9z(`<a>`)\n```",
  "| k10z | k11z |\n|-|-|\n| k12z | k13z |"
].join("\n\n")

const wordsIn = (text: string): ReadonlyArray<string> => text.match(/k\d+z/g) ?? []

export const sending: Checks = ({ capabilities, platform }) => [
  {
    name: "the adapter knows its account, and its probe passes and posts nothing",
    run: async (trial) => {
      const { account, probe } = trial.adapter
      assert.ok((await Effect.runPromise(Effect.zipRight(probe, account))).id, "The account has no id")
      for (const chat of trial.chats) assert.deepEqual(await trial.platform.visible(chat), [], "Something was posted")
    }
  },
  {
    name: "a send shows once, in its own chat alone, and its receipt names it",
    run: async (trial) => {
      for (const target of trial.chats) {
        const word = newWord()
        const receipt = await trial.send(word, { target })
        const { id } = await trial.once(word, target)
        if (capabilities.delivery?.receiptRequired) assert.ok(receipt.primaryPlatformMessageId, "The receipt has no id")
        if (receipt.primaryPlatformMessageId !== undefined) {
          assert.deepEqual(receipt.platformMessageIds, [id], "The receipt does not name the message on screen")
        }
        for (const other of trial.chats.filter((chat) => chat !== target)) {
          assert.deepEqual(await trial.copies(word, other), [], `It also shows in the ${other.kind} chat`)
        }
      }
      const { topic, nativeThread } = capabilities.threads ?? {}
      if (topic || nativeThread)
        assert.ok(trial.platform.chats.thread, "Threads are declared, but the fixture has none")
      trial.assertNoRefusals()
    }
  },
  {
    name: "text past the limit arrives whole and in order, or is refused whole",
    run: async (trial) => {
      const { maxLength = 5000, chunking = true } = capabilities.text
      const { text, words } = longText(maxLength)
      const refuses = !chunking && capabilities.text.maxLength !== undefined
      const sent = trial.send(text)
      await (refuses ? assert.rejects(sent, { _tag: "invalid_payload" }) : sent)
      const shown = await trial.platform.visible(trial.chat)
      const onScreen = shown.map((message) => message.text).join(" ")
      assert.deepEqual(wordsIn(onScreen), refuses ? [] : words, "The text on screen is not the text that was sent")
      if (refuses) return
      const count = (within: string, piece: string) => within.split(piece).length
      for (const piece of ["p", "ż", "😀", "_"])
        assert.ok(count(onScreen, piece) >= count(text, piece), `A ${piece} was lost`)
      assert.equal((await sent).parts.length, shown.length, "The receipt does not have one part for each message")
      trial.assertNoRefusals()
    }
  },
  {
    name: "the platform takes formatted text, and no word of it is lost",
    live: "send",
    run: async (trial) => {
      await trial.send(markup)
      const shown = (await trial.platform.visible(trial.chat)).flatMap(({ text }) => wordsIn(text))
      assert.deepEqual(new Set(shown), new Set(wordsIn(markup)), "The words on screen are not the words that were sent")
      trial.assertNoRefusals()
    }
  },
  platform.crowdMention !== undefined && {
    name: "neither a send nor an edit pings a crowd",
    run: async (trial) => {
      const { crowdMention, chats } = trial.platform
      const target = chats.room ?? trial.chat
      const [first, second, third] = [newWord(), newWord(), newWord()]
      await trial.send(`${crowdMention} ${first}`, {
        target,
        body: { text: `${crowdMention} ${first}`, format: "plain" }
      })
      const receipt = await trial.send(`${second} **${crowdMention}** ${crowdMention}`, { target })
      if (capabilities.live?.edit) await trial.edit(receipt, `${crowdMention} ${second} ${third}`)
      for (const word of [first, second]) {
        assert.equal((await trial.once(word, target)).pingsCrowd, false, "`pingsCrowd` is not false")
      }
    }
  }
]
