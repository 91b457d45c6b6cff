/** Teams has names of its own for reactions. Most begin with the code point, and the usual ones do not. */
import { emojiTable } from "../../../channel-message.js"

const table = emojiTable([
  ["like", "👍"],
  ["no", "👎"],
  ["heart", "❤️"],
  ["laugh", "😆"],
  ["surprised", "😮"],
  ["sad", "😢"],
  ["angry", "😡"],
  ["launch", "🚀"],
  ["1f440_eyes", "👀"],
  ["2705_whiteheavycheckmark", "✅"],
  ["274c_crossmark", "❌"],
  ["1f389_partypopper", "🎉"],
  ["1f4cc_pushpin", "📌"]
])

/** Undefined for an emoji whose name is not known. */
export const reactionName = table.nameOf

export const emojiOf = (reaction: string): string => {
  const codePoint = /^(1f[\da-f]{3}|2[\da-f]{3})_/.exec(reaction)?.[1]
  return codePoint
    ? String.fromCodePoint(Number.parseInt(codePoint, 16))
    : table.emojiOf(reaction.replace(/-tone\d$/, ""))
}
