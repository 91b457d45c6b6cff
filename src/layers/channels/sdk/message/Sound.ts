/** The last step of every adapter's `normalize`, for the values that have the right type and still mean nothing. */
import * as Effect from "effect/Effect"
import { ChannelError } from "../../../../schema/Failure.js"
import type { InboundMessage, MessageAttachment, MessageTarget } from "../../../../schema/Message.js"

/** What a `Date` can hold. `NaN` and `Infinity` would be stored as `null`, which cannot be read again. */
const latestTime = 8.64e15

const hasOddSize = ({ size = 0 }: MessageAttachment): boolean => !(size >= 0 && Number.isFinite(size))

const soundTarget = (target: MessageTarget): MessageTarget => {
  const { kind, threadId, spaceId } = target
  if (threadId !== "" && spaceId !== "") return target
  return {
    ...target,
    kind: kind === "thread" && threadId === "" ? "group" : kind,
    threadId: threadId || undefined,
    spaceId: spaceId || undefined
  }
}

const mended = (given: InboundMessage): InboundMessage => {
  const { timestamp = 0, eventId, albumId, relation, attachments } = given
  const target = soundTarget(given.target)
  let message = target === given.target ? given : { ...given, target }
  if (!(Math.abs(timestamp) <= latestTime)) message = { ...message, timestamp: undefined }
  if (eventId === "") message = { ...message, eventId: undefined }
  if (albumId === "") message = { ...message, albumId: undefined }
  if (relation?.kind === "reply" && relation.replyToId === "") {
    message = { ...message, relation: { ...relation, replyToId: undefined } }
  }
  if (attachments?.some(hasOddSize)) {
    message = {
      ...message,
      attachments: attachments.map((file) => (hasOddSize(file) ? { ...file, size: undefined } : file))
    }
  }
  return message
}

/**
 * The message without the times, sizes and optional ids that are none. One that lacks an id which it needs is
 * `invalid_payload`: all such messages would pass for one another, or all their senders for one person.
 */
export const sound = (message: InboundMessage | undefined): Effect.Effect<InboundMessage | undefined, ChannelError> => {
  if (message === undefined) return Effect.succeed(undefined)
  const { id, target, sender } = message
  const nameless = id === "" ? "message" : target.id === "" ? "chat" : sender?.id === "" ? "sender" : undefined
  return nameless === undefined
    ? Effect.succeed(mended(message))
    : new ChannelError({ kind: "invalid_payload", message: `The ${nameless} has an empty id` })
}
