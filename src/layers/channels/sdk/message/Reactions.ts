/** What platforms have in common in how they name reactions, and in how many they allow. */
import * as Effect from "effect/Effect"
import type { ChannelError } from "../../../../schema/Failure.js"
import type { ChannelStore, OwnReaction } from "../../../../services/Adapter.js"

/** A platform's own names for its reactions. */
export interface EmojiTable {
  /** The character for a name, or `:name:` if it has none. */
  readonly emojiOf: (name: string) => string
  /** The name for a character, whatever its skin tone. */
  readonly nameOf: (emoji: string) => string | undefined
}

/** An emoji without its skin tone, and without the mark that only asks for colour. */
const bare = (emoji: string) => emoji.replace(/\p{Emoji_Modifier}|\uFE0F/gu, "")

/** Where an emoji has several names, put the one to react with last. */
export const emojiTable = (pairs: ReadonlyArray<readonly [name: string, emoji: string]>): EmojiTable => {
  const byName = new Map(pairs)
  const byEmoji = new Map(pairs.map(([name, emoji]) => [bare(emoji), name]))
  return { emojiOf: (name) => byName.get(name) ?? `:${name}:`, nameOf: (emoji) => byEmoji.get(bare(emoji)) }
}

const rememberedForMs = 7 * 86_400_000

/**
 * A `send.react` for a platform on which the bot has one reaction on a message, which the next replaces, and on which
 * a removal names none. It remembers the latest, so that removing an earlier one does not take that away.
 */
export const oneReactionAtATime = (
  store: ChannelStore,
  react: (reaction: OwnReaction) => Effect.Effect<unknown, ChannelError>
): ((reaction: OwnReaction) => Effect.Effect<void, ChannelError>) =>
  Effect.fnUntraced(function* (reaction) {
    const key = `own-reaction/${reaction.target.id}/${reaction.messageId}`
    const emoji = bare(reaction.emoji)
    if (reaction.remove && ((yield* store.get(key)) ?? emoji) !== emoji) return
    yield* react(reaction)
    if (!reaction.remove) yield* store.set(key, emoji, rememberedForMs)
  })
