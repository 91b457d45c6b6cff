/** Where a message was said, and how it called on the bot. */
import type { ChannelSettings } from "../../../../schema/Config.js"
import type { MessageTarget } from "../../../../schema/Message.js"

/**
 * The address of a message on a platform where any post can become the root of a thread. With `startsThread`, a room's
 * top-level post is in that thread already, so its answer and its follow-ups share a session.
 */
export const roomOrThread = (
  { id, isDirect }: { readonly id: string; readonly isDirect: boolean },
  threadId: string | undefined,
  startsThread?: string
): MessageTarget => {
  if (isDirect) return { kind: "direct", id, threadId }
  const thread = threadId ?? startsThread
  return { kind: thread === undefined ? "channel" : "thread", id, threadId: thread }
}

/**
 * The text without one of the bot's `names` at its start. A direct message stays as it was typed, unless a command
 * follows: some clients keep for themselves whatever begins with a slash.
 */
export const withoutAddress = (
  text: string,
  names: ReadonlyArray<string>,
  { kind }: Pick<MessageTarget, "kind">
): string => {
  const name = names.find((each) => text.slice(0, each.length).toLowerCase() === each.toLowerCase())
  const rest = name === undefined ? undefined : /^[:,]?\s+(\S.*)$/s.exec(text.slice(name.length))?.[1]
  return rest !== undefined && (kind !== "direct" || rest.startsWith("/")) ? rest : text
}

/** A room's message, read for `@name`. */
export interface NamedInText {
  /** The text without an `@name` that only opens it, so that a command after it is still a command. */
  readonly text: string
  readonly isNamed: boolean
}

/** A name may come from the message, and a pattern of thousands of characters does not compile. */
const longestName = 256

/** For platforms on which a bot is addressed by typing `@name`, in any case. */
export const namedInText = (text: string, name: string | undefined): NamedInText => {
  if (!name || name.length > longestName || !text.includes("@")) return { text, isNamed: false }
  const literal = name.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")
  const mention = String.raw`(?<![\p{L}\p{N}_/])@${literal}(?![.-]?[\p{L}\p{N}_])`
  return {
    text: withoutAddress(text, [`@${name}`], { kind: "group" }),
    isNamed: new RegExp(mention, "iu").test(text)
  }
}

/** Whether the settings need the messages of a room that do not mention the bot. Many platforms ask a permission for those. */
export const readsUnaddressed = ({ groups, groupHistoryLimit }: ChannelSettings): boolean =>
  groupHistoryLimit > 0 || Object.values(groups).some((group) => group?.requireMention === false)
