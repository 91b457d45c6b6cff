/** From what the daemon has received to events, and from their attachments to bytes. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  asListed,
  ChannelError,
  type ChannelHost,
  type MessageReceiveAdapter,
  type MessageTarget,
  Optional,
  postsNothing,
  readOrFail
} from "../../../channel-message.js"
import { contentOf, DataMessage, quoteOf } from "./Content.js"
import { type Daemon, trustAdvice } from "./Daemon.js"

/** Receipts, typing, stories, calls and the account's own traffic have neither kind of message. */
const readEvent = readOrFail(
  Schema.Struct({
    exception: Optional.struct({ type: Schema.String }),
    envelope: Optional.struct({
      sourceUuid: Optional.text,
      sourceNumber: Optional.text,
      sourceName: Optional.text,
      dataMessage: Optional.of(DataMessage),
      editMessage: Optional.struct({ targetSentTimestamp: Schema.Number, dataMessage: DataMessage })
    })
  })
)

const undecrypted = (type: string, from: string | undefined) =>
  type === "UntrustedIdentityException" && from
    ? `Signal: a message from ${from} is held back, because their safety number has changed. ${trustAdvice(from)}`
    : `Signal: signal-cli could not read a message from ${from ?? "someone"} (${type})`

export const normalize = ({ store, settings }: ChannelHost): MessageReceiveAdapter<unknown>["normalize"] =>
  Effect.fnUntraced(function* (raw, { id: self }) {
    const { exception, envelope } = yield* readEvent(raw)
    const { sourceUuid, sourceNumber, sourceName, editMessage } = envelope ?? {}
    if (exception) yield* Effect.logWarning(undecrypted(exception.type, sourceNumber ?? sourceUuid))
    const data = editMessage?.dataMessage ?? envelope?.dataMessage
    if (!data || !sourceUuid) return undefined

    /** Signal names a message by its time and its author, and each edit gives it a further name. Ours go by their time. */
    const idOf = (time: number, author: string) =>
      author === self
        ? Effect.succeed(`${time}`)
        : Effect.map(store.get(`edit/${time}:${author}`), (original) => original ?? `${time}:${author}`)

    const { timestamp, groupInfo, quote, mentions = [], reaction, remoteDelete, adminDelete } = data
    const eventId = `${timestamp}:${sourceUuid}`
    const target: MessageTarget = groupInfo
      ? { kind: "group", id: groupInfo.groupId, label: groupInfo.groupName }
      : { kind: "direct", id: sourceUuid }
    const sender = {
      id: asListed(settings, sourceUuid, sourceNumber ?? sourceUuid),
      name: sourceName || undefined,
      isSelf: sourceUuid === self
    }
    if (remoteDelete) return { _tag: "Deletion", id: yield* idOf(remoteDelete.timestamp, sourceUuid), target }
    if (adminDelete?.targetAuthorUuid)
      return {
        _tag: "Deletion",
        id: yield* idOf(adminDelete.targetSentTimestamp, adminDelete.targetAuthorUuid),
        target
      }
    if (reaction?.targetAuthorUuid) {
      const id = yield* idOf(reaction.targetSentTimestamp, reaction.targetAuthorUuid)
      const change = reaction.isRemove ? { removed: [reaction.emoji] } : { added: [reaction.emoji] }
      return { _tag: "Reaction", id, eventId, target, sender, ...change }
    }

    const content = contentOf(data, self)
    if (content === undefined) return undefined
    const replyToId = quote?.authorUuid ? yield* idOf(quote.id, quote.authorUuid) : undefined
    const message = {
      ...content,
      target,
      sender,
      mentioned: quote?.authorUuid === self || mentions.some(({ uuid }) => uuid === self),
      relation: quote && { kind: "reply" as const, replyToId, quote: quoteOf(quote, self) }
    }
    if (!editMessage) return { ...message, id: eventId, timestamp }
    const id = yield* idOf(editMessage.targetSentTimestamp, sourceUuid)
    yield* store.set(`edit/${eventId}`, id)
    return { ...message, _tag: "Edit", id, eventId, timestamp: Number.parseInt(id, 10) }
  })

const Bytes = Schema.Struct({ data: Schema.String })

export const makeDownload = (daemon: Daemon): NonNullable<MessageReceiveAdapter<unknown>["download"]> =>
  Effect.fnUntraced(function* ({ ref = "" }, maxBytes) {
    const limits = { maxBytes: Math.ceil(maxBytes / 3) * 4 + 1024 }
    const [, packId, stickerId] = /^sticker\/([\da-f]+)\/(\d+)$/.exec(ref) ?? []
    const { data } = yield* packId
      ? // signal-cli fetches a new pack in the background, so a sticker that it lacks may be there on the next try.
        Effect.mapError(
          daemon(Bytes, "getSticker", { packId, stickerId: Number(stickerId) }, limits),
          ({ message }) => new ChannelError({ kind: "transient", message })
        )
      : postsNothing(daemon(Bytes, "getAttachment", { id: ref }, limits))
    const bytes = Buffer.from(data, "base64")
    if (bytes.length <= maxBytes) return bytes
    return yield* new ChannelError({ kind: "invalid_payload", message: `The file is over ${maxBytes} bytes` })
  })
