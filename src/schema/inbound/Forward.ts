import type { ChannelMessage, MessageQuote } from "../Message.js"
import { lineBreak, oneLine, shortened } from "../text/Plain.js"

/** Every line is marked, so that none of them can pass for the sender's own. */
const quotation = ({ text, senderName = "" }: MessageQuote): string => {
  const heading = `Forwarded from ${shortened(oneLine(senderName), 64) || "someone"}`
  if (text.trim() === "") return `${heading}, with no text.`
  return `${heading}:\n> ${text.replace(lineBreak, "\n> ")}`
}

/** All that a message says: each forward as a quotation with its author, and then the sender's own words. */
export const textWithForwards = ({ body, forwarded }: Pick<ChannelMessage, "body" | "forwarded">): string => {
  const own = body?.text ?? ""
  return forwarded === undefined ? own : [...forwarded.map(quotation), own].filter(Boolean).join("\n\n")
}
