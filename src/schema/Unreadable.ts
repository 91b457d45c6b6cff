/** What a sender is told when a part of their message does not reach the agent. */

import type { ChannelMessage } from "./Message.js"
import { oneLine } from "./text/Plain.js"
import { phrase, type Wording } from "./Words.js"

/** A name may come from the message, so the list is kept to one short line. */
export const namesOf = (names: ReadonlyArray<string>): string =>
  [...new Set(names.map((name) => oneLine(name).slice(0, 80)))].slice(0, 10).join(", ")

export const couldNotRead = (wording: Wording, names: ReadonlyArray<string>): string =>
  phrase(wording, "couldNotRead", { things: namesOf(names) })

/** What to say to a message that has nothing at all for the agent. Undefined for any other. */
export const nothingToRead = (
  { body, forwarded, attachments, unreadable }: ChannelMessage,
  wording: Wording = {}
): string | undefined => {
  if (body || forwarded?.length || attachments?.length) return undefined
  return unreadable?.length ? couldNotRead(wording, unreadable) : phrase(wording, "unreadable")
}
