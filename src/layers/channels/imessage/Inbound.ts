import { createReadStream } from "node:fs"
import { buffer } from "node:stream/consumers"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  asListed,
  attachmentKind,
  backfillLimits,
  ChannelError,
  type ChannelSettings,
  describe,
  type InboundMessage,
  type Inlet,
  type MessageAttachment,
  type MessageTarget,
  namedInText,
  readAs,
  withoutAddress
} from "../../../channel-message.js"
import type { Echoes } from "./Echoes.js"
import { history, Row, recentChats } from "./Rows.js"
import type { Rpc } from "./Rpc.js"

const readRow = readAs(Schema.Struct({ message: Row }))
const readFailure = readAs(Schema.Struct({ error: Schema.Struct({ message: Schema.String }) }))
const mostRowsMissed = 5000
const checkEveryMs = 60_000

const newestRow = Effect.fnUntraced(function* (rpc: Rpc) {
  const [chat] = yield* recentChats(rpc, 1)
  const [row] = chat ? yield* history(rpc, { chat_id: chat.id, limit: 1 }) : []
  // To imsg, 0 means whichever row is newest by the time that it looks.
  return row?.id ?? -1
})

/** Follows the database from the stored row. A cursor past its end means that it was rebuilt, and is not obeyed. */
export const listen = (rpc: Rpc, inlet: Inlet<Row>): Effect.Effect<void, ChannelError, Scope.Scope> =>
  Effect.gen(function* () {
    const newest = yield* newestRow(rpc)
    const stored = Number((yield* inlet.cursor) ?? newest)
    const since = Math.max(Math.min(stored, newest), newest - mostRowsMissed) || -1
    const start = new Date((yield* Clock.currentTimeMillis) - backfillLimits.ageMs).toISOString()
    yield* rpc.call(Schema.Object, "watch.subscribe", { since_rowid: since, start, attachments: true })
    yield* inlet.deliver([], String(since))
    const check = Effect.delay(Effect.zipRight(recentChats(rpc, 1), inlet.alive), checkEveryMs)
    const follow = Effect.gen(function* () {
      const frames = [...(yield* rpc.notifications)]
      const rows = frames.flatMap(({ params }) => readRow(params)?.message ?? [])
      yield* inlet.deliver(rows, rows.at(-1)?.id.toString())
      const [failure] = frames.flatMap(({ params }) => readFailure(params)?.error ?? [])
      if (failure) yield* new ChannelError({ kind: "transient", message: `imsg stopped watching: ${failure.message}` })
    })
    yield* Effect.raceFirst(Effect.forever(follow), Effect.forever(check))
  })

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
): ((row: Row) => Effect.Effect<InboundMessage | undefined, ChannelError>) =>
  Effect.fnUntraced(function* (row) {
    const { attachments = [], thread_originator_guid: replyToId } = row
    const text = row.text.replaceAll("\ufffc", "")
    if (row.is_from_me || row.sender === "" || (text === "" && attachments.length === 0)) return undefined
    const own = [...self.addresses, row.destination_caller_id]
    const isFromOwnAddress = own.some((address) => address?.toLowerCase() === row.sender.toLowerCase())
    if (isFromOwnAddress && (yield* echoes.isTwin(row))) return undefined
    const kind = row.is_group ? "group" : "direct"
    const target: MessageTarget = { kind, id: row.chat_guid, label: row.chat_name || undefined }
    const question = withoutAddress(text, [self.name, `@${self.name}`], target)
    return {
      id: row.guid,
      timestamp: Date.parse(row.created_at),
      target,
      sender: { id: asListed(settings, row.sender), name: row.sender_name },
      body: { text: question },
      mentioned: question !== text || namedInText(text, self.name).isNamed || (yield* echoes.isOurs(replyToId)),
      relation: replyToId ? { kind: "reply", replyToId, quote: { text: row.reply_to_text ?? "" } } : undefined,
      attachments: attachments.map((file) => ({
        kind: attachmentKind(file.mime_type),
        name: file.transfer_name,
        mimeType: file.mime_type || undefined,
        size: file.total_bytes,
        ref: file.original_path
      }))
    } satisfies InboundMessage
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
