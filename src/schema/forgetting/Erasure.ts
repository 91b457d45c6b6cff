/**
 * What is left of a record that has been erased: its id, by which a redelivery or a repeated key is known. It is made
 * afresh and not copied, so no field that records gain later can be overlooked.
 */
import { finished, type InboxRecord, newRecord } from "../Inbox.js"
import { type DurableSendIntent, newIntent } from "../Intent.js"
import { type ChannelMessage, type MessageQuote, quoteOf } from "../Message.js"

const erased = "(erased)"

interface Stored {
  readonly id: string
  readonly channel: string
  readonly revision: number
}

const nothing = (channel: string, direction: ChannelMessage["direction"]): ChannelMessage => ({
  id: erased,
  channel,
  direction,
  target: { kind: "direct", id: erased }
})

export const isErased = ({ message }: { readonly message: ChannelMessage }): boolean => message.id === erased

export const erasedRecord = ({ id, channel, revision }: Stored, now: number): InboxRecord =>
  finished(
    { ...newRecord(nothing(channel, "inbound"), now, { sessionKey: erased }), id, revision },
    { status: "refused", reason: "it was erased" }
  )

export const erasedIntent = ({ id, channel, revision }: Stored, now: number): DurableSendIntent => ({
  ...newIntent(nothing(channel, "outbound"), now),
  _tag: "Cancelled",
  status: "cancelled",
  id,
  revision
})

/** Someone else's message, without the quotes and forwards that `isTheirs` picks. The same message if it has none. */
export const withoutQuotes = (
  message: ChannelMessage,
  isTheirs: (quote: MessageQuote, isRepliedTo: boolean) => boolean
): ChannelMessage => {
  const { relation, forwarded } = message
  const quote = quoteOf(message)
  const losesQuote = relation?.kind === "reply" && quote !== undefined && isTheirs(quote, true)
  if (!losesQuote && !forwarded?.some((each) => isTheirs(each, false))) return message
  return {
    ...message,
    relation: losesQuote ? { ...relation, quote: undefined } : relation,
    forwarded: forwarded?.map((each) => (isTheirs(each, false) ? { text: erased } : each)),
    // The adapter's own data may have the quote again.
    raw: undefined
  }
}
