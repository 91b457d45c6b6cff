/** The words that stand in for a file which cannot be sent. */

import type { UnitPayload } from "./Batch.js"
import type { MessageAttachment } from "./Message.js"
import { phrase, type Wording } from "./Words.js"

/** How a file reads where it goes as a link. */
export const linkLine = (name: string | undefined, url: string): string => (name ? `${name}: ${url}` : url)

/** Plain text. A file that has an address is replaced by that. */
export const fileNotice = (wording: Wording, { url, name, kind }: MessageAttachment, reason: string): string => {
  if (url !== undefined) return linkLine(name, url)
  const file = name || (kind === "voice" ? phrase(wording, "theVoiceMessage") : phrase(wording, "theFile", { kind }))
  return phrase(wording, "fileNotSent", { file, reason })
}

/** For a unit that the platform has refused: a line for each of its files, and then its caption. */
export const refusedFilesNotice = (wording: Wording, { attachments = [], text, plain = text }: UnitPayload): string =>
  [...attachments.map((file) => fileNotice(wording, file, phrase(wording, "fileNotTaken"))), plain].join("\n").trim()
