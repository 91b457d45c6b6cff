/** Some things that people send in one go arrive as several messages. These rules say which belong together. */
import { parseCommand } from "../Command.js"
import { isSameConversation } from "../Keys.js"
import type { ChannelMessage } from "../Message.js"

/** Messages that are further apart than this were not sent in one go. Some platforms give times in whole seconds. */
export const burstSpanMs = 2000

/** How long a turn waits for the next part of a burst. */
export const burstGapMs = 1000

const isBareForward = ({ forwarded, body }: ChannelMessage) => Boolean(forwarded?.length) && !body?.text

const fills = ({ body }: ChannelMessage, share: number, maxLength = Number.POSITIVE_INFINITY) =>
  (body?.text.length ?? 0) >= share * maxLength

/** Whether a message itself shows that more is likely to follow. Any other starts its turn at once. */
export const expectsMore = (message: ChannelMessage, maxLength: number | undefined): boolean =>
  message.albumId !== undefined || isBareForward(message) || fills(message, 0.9, maxLength)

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
  const fits = isBareForward(first) || isBareForward(second) || fills(first, 0.5, maxLength)
  return fits && parseCommand(first.body?.text ?? "", first.mentioned) === undefined
}

/** Those of the messages of one delivery that the next in their chat continues. */
export const continuedAmong = (
  messages: ReadonlyArray<ChannelMessage>,
  maxLength: number | undefined
): ReadonlySet<ChannelMessage> => {
  const continued = new Set<ChannelMessage>()
  const lastInChat = new Map<string, Arrived>()
  for (const message of messages) {
    const [earlier, later] = [lastInChat.get(message.target.id), { message, createdAt: 0 }]
    if (earlier && continues(earlier, later, maxLength)) continued.add(earlier.message)
    lastInChat.set(message.target.id, later)
  }
  return continued
}
