/** Slack knows a reaction only by its name. Those names are GitHub's, but for a few. */
import { gemoji } from "gemoji"

const ownNames: ReadonlyArray<readonly [name: string, emoji: string]> = [
  ["thinking_face", "🤔"],
  ["robot_face", "🤖"],
  ["hugging_face", "🤗"],
  ["face_with_rolling_eyes", "🙄"],
  ["face_with_monocle", "🧐"],
  ["face_palm", "🤦"],
  ["rolling_on_the_floor_laughing", "🤣"],
  ["star-struck", "🤩"],
  ["the_horns", "🤘"],
  ["large_green_circle", "🟢"],
  ["large_yellow_circle", "🟡"],
  ["large_orange_circle", "🟠"]
]

/** Where an emoji has several names, the one to use comes last. */
const pairs = [
  ...gemoji.flatMap(({ emoji, names }) => names.toReversed().map((name) => [name, emoji] as const)),
  ...ownNames
]

/** Without its skin tone, and without the mark that only asks for colour. */
const bare = (emoji: string) => emoji.replace(/\p{Emoji_Modifier}|\uFE0F/gu, "")

const byName = new Map(pairs)
const byEmoji = new Map(pairs.map(([name, emoji]) => [bare(emoji), name]))

/** A reaction's character, or `:name:` for a workspace's own. */
export const emojiOf = (reaction: string): string => {
  const [name = ""] = reaction.split("::")
  return byName.get(name) ?? `:${name}:`
}

export const nameOf = (emoji: string): string => byEmoji.get(bare(emoji)) ?? emoji.replaceAll(":", "")
