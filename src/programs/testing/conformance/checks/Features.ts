import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import type { OutboundAttachment } from "../../../../schema/Message.js"
import type { SaidFile } from "../Fixture.js"
import { type Check, type Checks, type LiveStep, newWord } from "../Trial.js"

const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

/** A PNG that differs from every other. Readers ignore what follows an image's end. */
export const image = (): SaidFile & { readonly kind: "image" } => ({
  kind: "image",
  name: "dot.png",
  mimeType: "image/png",
  bytes: Buffer.concat([Buffer.from(pixel, "base64"), Buffer.from(newWord())])
})

export const contentOf = (file: { readonly bytes?: Uint8Array; readonly url?: string }): string | undefined =>
  file.bytes ? Buffer.from(file.bytes).toString("base64") : file.url

const arrives = (name: string, files: () => ReadonlyArray<OutboundAttachment>, live?: LiveStep): Check => ({
  name,
  live,
  run: async (trial) => {
    const caption = newWord()
    const attachments = files().map((file, index) => (index === 0 ? { ...file, caption } : file))
    const { platformMessageIds } = await trial.send("", { attachments })
    const shown = await trial.platform.visible(trial.chat)
    const onScreen = await Promise.all(
      shown
        .flatMap((message) => message.files ?? [])
        .map(async ({ bytes, url }) => contentOf({ bytes: bytes ?? (await trial.stage.core.follow(url ?? "")), url }))
    )
    assert.deepEqual(onScreen, attachments.map(contentOf), "The files on screen are not the files that were sent")
    assert.ok(
      platformMessageIds.every((id) => shown.some((message) => message.id === id)),
      "The receipt has a wrong id"
    )
    await trial.once(caption)
    trial.assertNoRefusals()
  }
})

export const features: Checks = ({ adapter, capabilities, inbound, platform: { chats } }) => {
  const { attachments, threads, live, delivery } = capabilities
  const linked = (name: string): OutboundAttachment => ({ kind: "image", url: `https://example.com/${name}.png` })
  const picture = () => (attachments?.upload ? image() : linked(newWord()))
  const voice = { kind: "voice", name: "note.ogg", mimeType: "audio/ogg" } as const
  return [
    attachments?.upload &&
      arrives(
        "an uploaded image and file arrive byte for byte",
        () => [
          image(),
          attachments.imagesOnly
            ? image()
            : { kind: "file", name: "notes.txt", mimeType: "text/plain", bytes: Buffer.from(`notes ${newWord()}`) }
        ],
        "attach"
      ),
    attachments?.remoteUrl && arrives("a linked image arrives", () => [linked("dot")]),
    attachments?.voice &&
      arrives("a voice message arrives", () => [
        attachments.upload
          ? { ...voice, bytes: Buffer.from(`OggS${newWord()}`) }
          : { ...voice, url: "https://example.com/note.ogg" }
      ]),
    (attachments?.albumSize ?? 1) > 1 && arrives("an album arrives in order", () => [picture(), picture()]),
    inbound?.download && {
      name: "a file from the person reaches the agent, and its download stops at the limit",
      run: async (trial) => {
        const file = image()
        const prompt = await trial.ask("", trial.chat, { file })
        assert.deepEqual(prompt.attachments.map(contentOf), [contentOf(file)], "The agent was not given the file")
        const { downloadAgain } = trial.stage.tap
        const isRefused =
          downloadAgain && (await Effect.runPromise(Effect.isFailure(downloadAgain(file.bytes.length - 1))))
        assert.ok(isRefused, "`download` returned more than `maxBytes`")
      }
    },
    (threads?.reply || threads?.quote) && {
      name: "a reply points at the message that it answers",
      run: async (trial) => {
        const target = trial.platform.chats.room ?? trial.chat
        const word = newWord()
        await trial.greet(target)
        const asked = trial.stage.tap.heard.at(-1)
        const replyToId = asked?.id ?? (await trial.send(newWord(), { target })).primaryPlatformMessageId
        const quote = threads.quote ? { text: asked?.body?.text ?? "" } : undefined
        await trial.send(word, { target, relation: { kind: "reply", replyToId, quote } })
        assert.equal((await trial.once(word, target)).replyToId, replyToId, "The reply does not point at the question")
        trial.assertNoRefusals()
      }
    },
    chats.thread && {
      name: "a reply goes to the thread that its relation names",
      run: async (trial) => {
        const { thread = trial.chat } = trial.platform.chats
        const { threadId, ...target } = thread
        const word = newWord()
        await trial.greet(thread)
        await trial.send(word, { target, relation: { kind: "reply", threadId } })
        await trial.once(word, thread)
        trial.assertNoRefusals()
      }
    },
    live?.edit && {
      name: "an edit replaces a message in place, and is safe to repeat",
      live: "edit",
      run: async (trial) => {
        const [first, second] = [newWord(), newWord()]
        const receipt = await trial.send(first)
        for (const word of [second, first, second]) {
          const edited = await trial.edit(receipt, word)
          const repeat = trial.stage.tap.calls.findLast(({ op }) => op === "edit")?.repeat
          await Effect.runPromise(repeat ?? Effect.void)
          assert.equal((await trial.once(word)).id, receipt.primaryPlatformMessageId, "The edit made a new message")
          assert.deepEqual(edited.platformMessageIds, receipt.platformMessageIds, "The edit changed the receipt's id")
          assert.deepEqual(await trial.copies(word === first ? second : first), [], "The old text is still on screen")
        }
      }
    },
    live?.delete && {
      name: "a delete removes its own message and no other",
      live: "delete",
      run: async (trial) => {
        const [gone, kept] = [newWord(), newWord()]
        const receipt = await trial.send(gone)
        await trial.send(kept)
        await trial.stage.finish("a delete to finish", trial.stage.core.delete(receipt))
        assert.deepEqual(await trial.copies(gone), [], "The message is still on screen")
        await trial.once(kept)
      }
    },
    delivery?.silent && {
      name: "a silent send makes no sound, and an ordinary one does",
      run: async (trial) => {
        for (const silent of [true, false]) {
          const word = newWord()
          await trial.send(word, { silent })
          assert.equal((await trial.once(word)).silent ?? false, silent, `\`silent\` is not ${silent}`)
        }
      }
    },
    inbound &&
      adapter.live?.typing && {
        name: "the platform takes a typing call",
        live: "typing",
        settings: { typing: true },
        run: async (trial) => {
          const typed = () => trial.stage.tap.calls.find(({ op }) => op === "typing")?.outcome
          await trial.ask(() => trial.waitFor("a typing call", typed))
          trial.assertNoRefusals()
        }
      }
  ]
}
