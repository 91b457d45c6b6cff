import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  ChannelError,
  type MessageAttachment,
  type MessageSendAdapter,
  type MessageTarget,
  styleRanges,
  type UnitContext,
  type UnitPayload
} from "../../../channel-message.js"
import { type Daemon, SendResult } from "./Daemon.js"

const styles = { bold: "BOLD", italic: "ITALIC", strike: "STRIKETHROUGH", code: "MONOSPACE" }
/** signal-cli answers once it has encrypted for every member and uploaded any file. */
const slowCall = { timeoutMs: 90_000 }

/** A group's id is base64, which no phone number or account id can be taken for. */
export const addressOf = ({ id }: MessageTarget): object =>
  /^(\+\d{7,15}|[\da-f]{8}-[\da-f-]{27})$/i.test(id) ? { recipient: [id] } : { groupId: id }

const textStyleOf = (payload: UnitPayload) =>
  styleRanges(payload).flatMap(({ start, length, style }) =>
    style === "link" ? [] : `${start}:${length}:${styles[style]}`
  )

/** The time and the author in a message's id. The bot's own have no author. */
const partsOf = (id: string, account: string) => {
  const [, time, author = account] = /^(\d+)(?::(.+))?$/.exec(id) ?? []
  return time ? { time: Number(time), author } : undefined
}

const quoteOf = ({ replyToId = "", message: { relation } }: UnitContext, account: string) => {
  const quoted = partsOf(replyToId, account)
  const quoteMessage = relation?.kind === "reply" ? relation.quote?.text : undefined
  return quoted && { quoteTimestamp: quoted.time, quoteAuthor: quoted.author, quoteMessage }
}

/** Anything but a data URI would be read as a path on the daemon's machine. */
const dataUri = (ctx: UnitContext, file: MessageAttachment) =>
  Effect.map(ctx.bytes(file), (bytes) => {
    const type = /^[\w.+-]+\/[\w.+-]+/.exec(file.mimeType ?? "")?.[0] ?? "application/octet-stream"
    const name = file.name ? `;filename=${encodeURIComponent(file.name)}` : ""
    return `data:${type}${name};base64,${Buffer.from(bytes).toString("base64")}`
  })

/** Sends, reacts and deletes as the number `account`. */
export const makeSend = (daemon: Daemon, account: string): MessageSendAdapter => ({
  send: Effect.fnUntraced(function* (ctx, { kind, payload }) {
    const params = {
      ...addressOf(ctx.message.target),
      ...quoteOf(ctx, account),
      message: payload.text,
      textStyle: textStyleOf(payload),
      attachment: yield* Effect.forEach(payload.attachments ?? [], (file) => dataUri(ctx, file)),
      voiceNote: kind === "voice"
    }
    const { timestamp, results } = yield* daemon(SendResult, "send", params, slowCall)
    const missed = results
      .filter(({ type }) => type !== "SUCCESS")
      .map(({ recipientAddress: { uuid, number }, type }) => ({ recipient: uuid ?? number, type }))
    if (missed.length === 0) return { platformMessageId: `${timestamp}` }
    // No call reaches some members alone, so another try would show the rest a second copy.
    yield* Effect.logWarning(`Signal: ${ctx.intentId} missed ${missed.length} of ${results.length} members`)
    return { platformMessageId: `${timestamp}`, raw: { missed } }
  }),
  react: ({ target, messageId, emoji, remove = false }) => {
    const { time: targetTimestamp, author: targetAuthor } = partsOf(messageId, account) ?? {}
    if (!targetAuthor) return new ChannelError({ kind: "invalid_payload", message: "That is no Signal message's id" })
    return daemon(Schema.Unknown, "sendReaction", {
      ...addressOf(target),
      emoji,
      targetAuthor,
      targetTimestamp,
      remove
    })
  },
  delete: ({ message }, part) =>
    daemon(Schema.Unknown, "remoteDelete", {
      ...addressOf(message.target),
      targetTimestamp: Number(part.platformMessageId)
    })
})
