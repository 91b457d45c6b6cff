/** The words that stand in for a file which cannot be sent. */
import type { UnitPayload } from "./Batch.js"
import type { MessageAttachment } from "./Message.js"

/** Plain text. A file that has an address is replaced by that. */
export const fileNotice = ({ url, name, kind }: MessageAttachment, reason: string): string => {
  if (url !== undefined) return name ? `${name}: ${url}` : url
  return `Could not send ${name || `the ${kind === "voice" ? "voice message" : kind}`}: ${reason}.`
}

/** For a unit that the platform has refused: a line for each of its files, and then its caption. */
export const refusedFilesNotice = ({ attachments = [], text, plain = text }: UnitPayload): string =>
  [...attachments.map((file) => fileNotice(file, "this chat did not take it")), plain].join("\n").trim()
