import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import * as Schema from "effect/Schema"
import {
  type Account,
  asListed,
  attachmentKind,
  type ChannelError,
  type ChannelSettings,
  type HttpService,
  type InboundMessage,
  type Inlet,
  type MessageAttachment,
  makeBacklog,
  parseJson,
  readAs,
  readServerEvents
} from "../../../channel-message.js"

const nullable = Schema.NullishOr(Schema.String)

const DataMessage = Schema.Struct({
  timestamp: Schema.Number,
  message: nullable,
  groupInfo: Schema.optional(Schema.Struct({ groupId: Schema.String, groupName: nullable })),
  quote: Schema.optional(Schema.Struct({ id: Schema.Number, authorUuid: nullable, text: nullable })),
  mentions: Schema.optional(
    Schema.Array(Schema.Struct({ uuid: nullable, number: nullable, start: Schema.Number, length: Schema.Number }))
  ),
  attachments: Schema.optional(
    Schema.Array(
      Schema.Struct({
        id: nullable,
        contentType: nullable,
        filename: nullable,
        caption: nullable,
        size: Schema.NullishOr(Schema.Number)
      })
    )
  )
})
type DataMessage = typeof DataMessage.Type

const Envelope = Schema.Struct({
  sourceUuid: Schema.String,
  sourceNumber: nullable,
  sourceName: nullable,
  dataMessage: DataMessage
})

/** A message from someone else. Receipts, typing, edits and the account's own traffic have other shapes. */
export type Envelope = typeof Envelope.Type

const readEvent = readAs(Schema.Struct({ envelope: Envelope }))

/** The message that an event's data holds, if any. */
export const envelopesIn = (data: string): ReadonlyArray<Envelope> => {
  const event = readEvent(parseJson(data))
  return event ? [event.envelope] : []
}

/** signal-cli has put such a file's content into the message's text. */
const longText = "text/x-signal-plain"

const filesOf = ({ attachments = [] }: DataMessage): ReadonlyArray<MessageAttachment> =>
  attachments
    .filter(({ contentType }) => contentType !== longText)
    .map(({ id, contentType, filename, caption, size }) => ({
      kind: attachmentKind(contentType ?? undefined),
      ref: id ?? undefined,
      mimeType: contentType ?? undefined,
      name: filename ?? undefined,
      caption: caption ?? undefined,
      size: size ?? undefined
    }))

/** A mention stands in the text as one placeholder. The bot's own is taken out, and others are spelled. */
const textOf = ({ message, mentions = [] }: DataMessage, self: string): string => {
  if (!message || mentions.length === 0) return message ?? ""
  let text = ""
  let at = 0
  for (const { uuid, number, start, length } of mentions.toSorted((a, b) => a.start - b.start)) {
    // The sender's client chooses the ranges, so they may overlap or lie outside the text.
    if (start < at || length < 0 || start + length > message.length) continue
    text += message.slice(at, start) + (uuid === self ? "" : `@${number ?? uuid ?? "someone"}`)
    at = start + length
  }
  return (text + message.slice(at)).trim()
}

/** Signal names a message by its time and its author. The bot's own go by their time alone. */
export const normalize = (
  { sourceUuid, sourceNumber, sourceName, dataMessage }: Envelope,
  { id: self }: Account,
  settings: ChannelSettings
): InboundMessage | undefined => {
  const { timestamp, groupInfo, quote, mentions = [] } = dataMessage
  const attachments = filesOf(dataMessage)
  if (!dataMessage.message && attachments.length === 0) return undefined
  const quotesBot = quote?.authorUuid === self
  return {
    id: `${timestamp}:${sourceUuid}`,
    timestamp,
    target: groupInfo
      ? { kind: "group", id: groupInfo.groupId, label: groupInfo.groupName ?? undefined }
      : { kind: "direct", id: sourceUuid },
    sender: {
      id: asListed(settings, sourceUuid, sourceNumber ?? sourceUuid),
      name: sourceName || undefined,
      isSelf: sourceUuid === self
    },
    body: { text: textOf(dataMessage, self) },
    attachments,
    mentioned: quotesBot || mentions.some(({ uuid }) => uuid === self),
    relation: quote && {
      kind: "reply",
      replyToId: quotesBot ? `${quote.id}` : quote.authorUuid ? `${quote.id}:${quote.authorUuid}` : undefined,
      quote: { text: quote.text ?? "" }
    }
  }
}

/** The daemon sends a keep-alive every 15 s. */
const longestSilenceMs = 50_000

/**
 * The daemon has acknowledged a message to Signal before we see it, and never repeats one. So what the store refuses
 * is kept for the next connection, and hanging up meanwhile leaves newer messages with Signal.
 */
export const makeListener = (
  http: HttpService,
  url: string,
  probe: Effect.Effect<unknown, ChannelError>
): ((inlet: Inlet<Envelope>) => Effect.Effect<void, ChannelError>) => {
  const backlog = makeBacklog<Envelope>()
  return Effect.fnUntraced(function* (inlet) {
    const store = backlog.before(inlet).deliver([])
    const storeLeftovers = Effect.suspend(() => (backlog.isEmpty() ? Effect.void : store))
    yield* storeLeftovers
    // The stream says nothing until its first keep-alive.
    yield* Effect.zipRight(probe, inlet.alive)
    const news = yield* Queue.sliding<void>(1)
    const reading = readServerEvents(http, { url, timeoutMs: longestSilenceMs }, (events) => {
      backlog.add(events.flatMap(({ data }) => envelopesIn(data)))
      return news.offer()
    })
    const storing = Effect.forever(Effect.zipRight(news.take, store))
    yield* Effect.ensuring(Effect.raceFirst(reading, storing), Effect.ignore(storeLeftovers))
  })
}
