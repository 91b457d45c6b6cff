/** From what was inside a wrap to an event. */
import * as Effect from "effect/Effect"
import { asListed, type ChannelHost, type MessageReceiveAdapter } from "../../../channel-message.js"
import type { Files } from "./Files.js"
import { type Keys, kinds, type Rumor, tagged } from "./Keys.js"

const mostDeletions = 100

/** One deletion can name several messages, and an event names one. */
export const oneForEachMessage = (rumor: Rumor): ReadonlyArray<Rumor> => {
  if (rumor.kind !== kinds.deletion) return [rumor]
  const readers = rumor.tags.filter(([name]) => name === "p")
  return tagged(rumor, "e")
    .slice(0, mostDeletions)
    .map((id) => ({ ...rumor, tags: [...readers, ["e", id]] }))
}

const emojiOf = (content: string) => (content === "" || content === "+" ? "👍" : content === "-" ? "👎" : content)

/** What passes between one person and the bot. With a third party it is a group, where we do not speak. */
export const normalize = (
  { settings, store }: ChannelHost,
  keys: Keys,
  files: Files
): MessageReceiveAdapter<Rumor>["normalize"] =>
  Effect.fnUntraced(function* (rumor) {
    const { id, pubkey, kind, content } = rumor
    const readers = tagged(rumor, "p").filter((reader) => reader !== pubkey)
    if (pubkey === keys.self || readers.some((reader) => reader !== keys.self)) return undefined
    const target = { kind: "direct", id: keys.npub(pubkey), label: tagged(rumor, "subject")[0] } as const
    const sender = { id: asListed(settings, target.id, pubkey) }
    const about = tagged(rumor, "e").at(-1)

    // A reaction is taken back by deleting it, and the deletion tells nothing but the reaction's id.
    if (about && kind === kinds.reaction) {
      const emoji = emojiOf(content).slice(0, 200)
      yield* store.set(`reaction/${pubkey}/${id}`, `${about} ${emoji}`)
      return { _tag: "Reaction", id: about, eventId: id, target, sender, added: [emoji] }
    }
    if (about && kind === kinds.deletion) {
      const [, message, emoji] = /^(\S+) (.+)$/s.exec((yield* store.get(`reaction/${pubkey}/${about}`)) ?? "") ?? []
      return message && emoji
        ? { _tag: "Reaction", id: message, eventId: `${id} ${about}`, target, sender, removed: [emoji] }
        : { _tag: "Deletion", id: about, target }
    }

    if (readers.length === 0) return undefined
    const relation = about ? ({ kind: "reply", replyToId: about } as const) : undefined
    const message = { id, timestamp: rumor.created_at * 1000, target, sender, relation }
    if (kind === kinds.message) return { ...message, body: { text: content } }
    if (kind !== kinds.file) return undefined
    const file = yield* files.attachmentOf(rumor)
    return file
      ? { ...message, attachments: [file] }
      : { ...message, unreadable: ["a file with this kind of encryption"] }
  })
