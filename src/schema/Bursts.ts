/** Some things that people send in one go arrive as several messages. These rules say which belong together. */
import { isSameConversation } from "./Keys.js"
import type { ChannelMessage } from "./Message.js"

/** Messages that are further apart than this were not sent in one go. Some platforms give times in whole seconds. */
export const burstSpanMs = 2000

const isBareForward = ({ forwarded, body }: ChannelMessage) => Boolean(forwarded?.length) && !body?.text

const fills = ({ body }: ChannelMessage, share: number, maxLength = Number.POSITIVE_INFINITY) =>
  (body?.text.length ?? 0) >= share * maxLength

/** A message, and when the gateway got it. */
export interface Arrived {
  readonly message: ChannelMessage
  readonly createdAt: number
}

/**
 * Whether `later` is a further part of `earlier`: the next photo of an album, a forward beside its comment, or the rest
 * of a text that the client has split. `maxLength` is the most that one of the platform's messages holds.
 */
export const continues = (earlier: Arrived, later: Arrived, maxLength: number | undefined): boolean => {
  const [first, second] = [earlier.message, later.message]
  if (second.edited || first.sender?.id !== second.sender?.id || !isSameConversation(first, second)) return false
  if (first.albumId !== undefined && first.albumId === second.albumId) return true
  const sentApartMs = first.timestamp && second.timestamp ? Math.abs(second.timestamp - first.timestamp) : 0
  if (Math.max(sentApartMs, later.createdAt - earlier.createdAt) > burstSpanMs) return false
  // A client splits at the end of a paragraph or a line, which can be as early as half of the limit.
  return isBareForward(first) || isBareForward(second) || fills(first, 0.5, maxLength)
}
