/**
 * Slack and Mattermost know a reaction only by its name. Those names are GitHub's, but for a few. The table is large,
 * so it is no part of `postrider/channel-message`, which every adapter loads.
 */
import { gemoji } from "gemoji"

import { emojiTable } from "./Reactions.js"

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

const table = emojiTable([
  ...gemoji.flatMap(({ emoji, names }) => names.toReversed().map((name) => [name, emoji] as const)),
  ...ownNames
])

/** A reaction's character, or `:name:` for a workspace's own. A skin tone follows the name after `::`. */
export const emojiOfName = (reaction: string): string => table.emojiOf(reaction.split("::")[0] ?? "")

/** The name to react with. An emoji that has none comes back as it is. */
export const nameOfEmoji = (emoji: string): string => table.nameOf(emoji) ?? emoji.replaceAll(":", "")
