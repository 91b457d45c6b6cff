/** Teams has names of its own for reactions. Most begin with the code point, and the usual ones do not. */

const names: Readonly<Record<string, string>> = {
  "👍": "like",
  "👎": "no",
  "❤️": "heart",
  "😆": "laugh",
  "😮": "surprised",
  "😢": "sad",
  "😡": "angry",
  "🚀": "launch",
  "👀": "1f440_eyes",
  "✅": "2705_whiteheavycheckmark",
  "❌": "274c_crossmark",
  "🎉": "1f389_partypopper",
  "📌": "1f4cc_pushpin"
}

const bare = (emoji: string) => emoji.replaceAll("\ufe0f", "")

/** Undefined for an emoji whose name is not known. */
export const reactionName = (emoji: string): string | undefined =>
  Object.entries(names).find(([known]) => bare(known) === bare(emoji))?.[1]

export const emojiOf = (reaction: string): string => {
  const name = reaction.replace(/-tone\d$/, "")
  const codePoint = /^(1f[\da-f]{3}|2[\da-f]{3})_/.exec(name)?.[1]
  const known = Object.keys(names).find((emoji) => names[emoji] === name)
  return known ?? (codePoint ? String.fromCodePoint(Number.parseInt(codePoint, 16)) : `:${name}:`)
}
