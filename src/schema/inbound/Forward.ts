import { oneLine } from "../Identity.js"
import type { ChannelMessage, MessageQuote } from "../Message.js"

/** Every line is marked, so that none of them can pass for the sender's own. */
const quotation = ({ text, senderName = "" }: MessageQuote): string => {
  const heading = `Forwarded from ${oneLine(senderName).slice(0, 64) || "someone"}`
  if (text.trim() === "") return `${heading}, with no text.`
  return `${heading}:\n> ${text.replace(lineBreak, "\n> ")}`
}

/** Whatever a reader may take for the end of a line. */
export const lineBreak: RegExp = /\r\n|[\n\v\f\r\u0085\u2028\u2029]/g

/** All that a message says: each forward as a quotation with its author, and then the sender's own words. */
export const textWithForwards = ({ body, forwarded }: Pick<ChannelMessage, "body" | "forwarded">): string => {
  const own = body?.text ?? ""
  return forwarded === undefined ? own : [...forwarded.map(quotation), own].filter(Boolean).join("\n\n")
}
