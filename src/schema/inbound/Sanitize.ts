/** Rules for the values in an inbound message that have the right type and still mean nothing. */
import type { ChannelMessage, MessageAttachment, MessageTarget } from "../Message.js"

/** What a `Date` can hold. `NaN` and `Infinity` would be stored as `null`, which cannot be read again. */
const latestTime = 8.64e15

const hasOddSize = ({ size = 0 }: MessageAttachment): boolean => !(size >= 0 && Number.isFinite(size))

const soundFiles = (files: ReadonlyArray<MessageAttachment>): ReadonlyArray<MessageAttachment> =>
  files.map((file) => (hasOddSize(file) ? { ...file, size: undefined } : file))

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

/** The message without the times, sizes and optional ids that are none. */
export const mended = (given: ChannelMessage): ChannelMessage => {
  const { timestamp = 0, eventId, albumId, relation, attachments } = given
  const target = soundTarget(given.target)
  let message = target === given.target ? given : { ...given, target }
  if (!(Math.abs(timestamp) <= latestTime)) message = { ...message, timestamp: undefined }
  if (eventId === "") message = { ...message, eventId: undefined }
  if (albumId === "") message = { ...message, albumId: undefined }
  if (relation?.kind === "reply" && relation.replyToId === "") {
    message = { ...message, relation: { ...relation, replyToId: undefined } }
  }
  if (attachments?.some(hasOddSize)) message = { ...message, attachments: soundFiles(attachments) }
  if (message.relation?.kind === "reply" && message.relation.quote?.attachments?.some(hasOddSize)) {
    const quote = { ...message.relation.quote, attachments: soundFiles(message.relation.quote.attachments) }
    message = { ...message, relation: { ...message.relation, quote } }
  }
  return message
}

/** Why a message cannot be told from others, or its sender from other people. */
export const lackOfId = ({ id, eventId, sender }: ChannelMessage): string | undefined => {
  if (id === "" && !eventId) return "id: it is empty"
  return sender?.id === "" ? "sender.id: it is empty" : undefined
}

/** Who wrote, where and when, without anything that they said. */
export const withoutContent = (message: ChannelMessage): ChannelMessage => ({
  ...message,
  body: undefined,
  forwarded: undefined,
  attachments: undefined,
  unreadable: undefined,
  relation: undefined,
  raw: undefined
})
