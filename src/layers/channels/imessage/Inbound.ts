/** From a row of the Messages database to an event, and from its attachments to bytes. */
import { createReadStream } from "node:fs"
import { buffer } from "node:stream/consumers"
import * as Effect from "effect/Effect"
import {
  asListed,
  attachmentKind,
  ChannelError,
  type ChannelSettings,
  describe,
  type InboundEvent,
  type MessageAttachment,
  type MessageQuote,
  type MessageTarget,
  namedInText,
  pollText,
  readOrFail,
  stickerText,
  withoutAddress
} from "../../../channel-message.js"
import type { Echoes } from "./Echoes.js"
import { chatsCalled, history, Row } from "./Rows.js"
import type { Rpc } from "./Rpc.js"

const readRow = readOrFail(Row, "A row of imsg's")

/** Stands in a message's text wherever it has a file. */
const placeholder = "\ufffc"

/** What a row shows: the words that were typed, other content in words, and its files. */
const contentOf = ({ text, attachments = [], poll, balloon_bundle_id: app }: Row) => {
  const words = text.replaceAll(placeholder, "").replace(/^\ufffd$/, "")
  // These hold the pictures of an app's balloon or of a link's preview.
  const shown = attachments.filter(({ transfer_name }) => !transfer_name.endsWith(".pluginPayloadAttachment"))
  const isVoice = ({ uti }: (typeof shown)[number]) => uti === "com.apple.coreaudio-format"
  // imsg puts the transcript of a voice message in place of its text, placeholder and all.
  const transcript = shown.some(isVoice) && !text.includes(placeholder) ? words || undefined : undefined
  const files = shown.map(
    (file): MessageAttachment => ({
      ...(isVoice(file)
        ? { kind: "voice", mimeType: file.mime_type || "audio/x-caf", transcript }
        : { kind: attachmentKind(file.mime_type), mimeType: file.mime_type || undefined }),
      name: file.transfer_name,
      size: file.total_bytes,
      ref: file.original_path
    })
  )
  const lines = [
    poll?.options && pollText({ question: poll.question ?? "", options: poll.options.map((option) => option.text) }),
    shown.some(({ is_sticker }) => is_sticker) && stickerText({})
  ].flatMap((line) => line || [])
  const isEmpty = words === "" && lines.length === 0 && files.length === 0
  const unreadable = isEmpty && app ? ["a message from an iMessage app"] : undefined
  return { typed: transcript ? "" : words, transcript, lines, files, unreadable, isEmpty }
}

/** Who the bot is. */
export interface Self {
  readonly addresses: ReadonlyArray<string>
  /** What calls it in a group. A mention is plain text by the time that imsg shows it. */
  readonly name: string
}

/** A reader of rows. What the account itself sent is no message, and neither is the twin of what we sent. */
export const makeNormalizer = (
  self: Self,
  settings: ChannelSettings,
  echoes: Echoes
): ((raw: unknown) => Effect.Effect<InboundEvent | undefined, ChannelError>) =>
  Effect.fnUntraced(function* (raw) {
    const row = yield* readRow(raw)
    if (row.is_from_me || row.sender === "" || row.poll?.kind === "vote") return undefined
    const kind = row.is_group ? "group" : "direct"
    const target: MessageTarget = { kind, id: row.chat_guid, label: row.chat_name || undefined }
    const sender = { id: asListed(settings, row.sender), name: row.sender_name }
    if (row.reacted_to_guid && row.reaction_emoji) {
      const change = row.is_reaction_add ? { added: [row.reaction_emoji] } : { removed: [row.reaction_emoji] }
      return { _tag: "Reaction", id: row.reacted_to_guid, eventId: row.guid, target, sender, ...change }
    }

    const { typed, transcript, lines, files, unreadable, isEmpty } = contentOf(row)
    // Such a row tells of a change to the chat, such as a new name.
    if (isEmpty && !unreadable) return undefined
    const own = [...self.addresses, row.destination_caller_id]
    const isFromOwnAddress = own.some((address) => address?.toLowerCase() === row.sender.toLowerCase())
    if (isFromOwnAddress && (yield* echoes.isTwin(row))) return undefined

    const { thread_originator_guid: replyToId, reply_to_text: quoted, reply_to_sender: senderName } = row
    const unaddressed = (text: string) => withoutAddress(text, [self.name, `@${self.name}`], target)
    const said = transcript ?? typed
    // A quoted message that has files is left to `fetchQuote`.
    const quote = quoted && !quoted.includes(placeholder) ? { text: quoted, senderName } : undefined
    return {
      id: row.guid,
      timestamp: Date.parse(row.created_at),
      target,
      sender,
      body: unreadable ? undefined : { text: [unaddressed(typed), ...lines].filter(Boolean).join("\n") },
      mentioned:
        unaddressed(said) !== said || namedInText(said, self.name).isNamed || (yield* echoes.isOurs(replyToId)),
      relation: replyToId ? { kind: "reply", replyToId, quote } : undefined,
      attachments: files,
      unreadable
    }
  })

/** imsg has no call that reads one message, so this looks among the chat's latest. */
export const findQuote: (
  rpc: Rpc,
  chat: string,
  guid: string
) => Effect.Effect<MessageQuote | undefined, ChannelError> = Effect.fnUntraced(function* (rpc, chat, guid) {
  const [found] = yield* chatsCalled(rpc, chat)
  const rows = found ? yield* history(rpc, { chat_id: found.id, limit: 200, attachments: true }) : []
  const row = rows.find((each) => each.guid === guid)
  if (row === undefined) return undefined
  const { typed, lines, files } = contentOf(row)
  const senderName = row.is_from_me ? "you" : (row.sender_name ?? row.sender)
  return { text: [typed, ...lines].join("\n"), senderName, attachments: files }
})

/** Reads a file from where Messages keeps it. It may not have come down from iCloud yet. */
export const readAttachment = (
  { ref = "" }: MessageAttachment,
  maxBytes: number
): Effect.Effect<Uint8Array, ChannelError> =>
  Effect.tryPromise({
    try: (signal) => buffer(createReadStream(ref, { end: maxBytes, signal })),
    catch: (error) => new ChannelError({ kind: "transient", message: `Cannot read the file: ${describe(error)}` })
  }).pipe(
    Effect.filterOrFail(
      (bytes) => bytes.length <= maxBytes,
      () => new ChannelError({ kind: "invalid_payload", message: `The file is over ${maxBytes} bytes` })
    )
  )
