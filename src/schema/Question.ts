/** What a turn asks of people and waits for, and the rules for reading their answers. */

import * as Schema from "effect/Schema"
import { type ChannelMessage, idsOf, isRoomish, MessageActor, MessageTarget } from "./Message.js"

/** The kind of answer that is wanted. */
export const Asks = Schema.Union(
  /** `toolKind` is what "for the session" would allow. Without it, each call must be approved by itself. */
  Schema.Struct({ kind: Schema.Literal("approval"), toolKind: Schema.optional(Schema.String) }),
  Schema.Struct({
    kind: Schema.Literal("choice"),
    options: Schema.Array(Schema.String),
    /** Several options may be chosen together. */
    multiple: Schema.optional(Schema.Boolean),
    /** Other words are an answer too. */
    allowText: Schema.optional(Schema.Boolean)
  }),
  Schema.Struct({ kind: Schema.Literal("text") })
)
export type Asks = typeof Asks.Type

/** What a person can say to a question. */
export const QuestionAnswer = Schema.Union(
  Schema.TaggedStruct("Approved", { forSession: Schema.optional(Schema.Boolean) }),
  /** The places of the options, counted from 0. */
  Schema.TaggedStruct("Chosen", { indexes: Schema.NonEmptyArray(Schema.Int) }),
  Schema.TaggedStruct("Text", { text: Schema.NonEmptyString }),
  Schema.TaggedStruct("Declined", {})
)
export type QuestionAnswer = typeof QuestionAnswer.Type

/** How a question ends: with an answer, at its timeout, or because its turn no longer waits for it. */
export const QuestionOutcome = Schema.Union(
  ...QuestionAnswer.members,
  Schema.TaggedStruct("Expired", {}),
  Schema.TaggedStruct("Withdrawn", {})
)
export type QuestionOutcome = typeof QuestionOutcome.Type

/** One message that shows a question. `prompt` is its last paragraph, which the outcome takes the place of. */
const Post = Schema.Struct({
  intentId: Schema.String,
  target: MessageTarget,
  prompt: Schema.String,
  /** It only tells the asker that others have been asked. */
  isNotice: Schema.optional(Schema.Boolean)
})

export const Question = Schema.Struct({
  /** What people type to name it, in any chat of its channel. */
  code: Schema.String,
  channel: Schema.String,
  /** The conversation of its turn. */
  target: MessageTarget,
  sessionKey: Schema.String,
  turnId: Schema.String,
  /** The id of its turn's answer, which tells that turn from an operator's retry of it. */
  answerId: Schema.String,
  /** Whose message began the turn. A hook's turn has nobody. */
  asker: Schema.optional(MessageActor),
  /** One line. */
  title: Schema.String,
  /** All that was shown. It is kept only while the question is open. */
  text: Schema.optional(Schema.String),
  asks: Asks,
  posts: Schema.Array(Post),
  askedAt: Schema.Number,
  expiresAt: Schema.Number,
  /** Absent while it is open. */
  outcome: Schema.optional(QuestionOutcome),
  answeredBy: Schema.optional(MessageActor)
})
export type Question = typeof Question.Type

export const isAnswer = (outcome: QuestionOutcome): outcome is QuestionAnswer =>
  outcome._tag !== "Expired" && outcome._tag !== "Withdrawn"

/** Whether this is a possible answer to such a question. */
export const fits = (asks: Asks, answer: QuestionAnswer): boolean => {
  switch (answer._tag) {
    case "Approved":
      return asks.kind === "approval" && (!answer.forSession || asks.toolKind !== undefined)
    case "Chosen":
      return (
        asks.kind === "choice" &&
        (asks.multiple === true || answer.indexes.length === 1) &&
        answer.indexes.every((index) => asks.options[index] !== undefined)
      )
    case "Text":
      return asks.kind === "text" || (asks.kind === "choice" && asks.allowText === true)
    case "Declined":
      return true
  }
}

/** A message that is nothing but a yes or a no. */
export const yesOrNo = (text: string): QuestionAnswer | undefined => {
  const word = text.length > 16 ? undefined : /^\s*(yes|approve|no|deny)[.!]?\s*$/i.exec(text)?.[1]?.toLowerCase()
  if (word === undefined) return undefined
  return word === "yes" || word === "approve" ? { _tag: "Approved" } : { _tag: "Declined" }
}

/** Options such as "2" and "4" are not numbered, since nobody could tell an option from a place in the list. */
export const areNumbered = (options: ReadonlyArray<string>): boolean => !options.some((label) => /^\d+$/.test(label))

/** What stands before an option in its list. */
export const listMark = (options: ReadonlyArray<string>, index: number): string =>
  areNumbered(options) ? `${index + 1}.` : "-"

/** Whether a text is nothing but numbers, as an answer to a numbered list is. */
export const isNumbers = (text: string): boolean => /^\d{1,9}(?:[\s,]+\d{1,9})*[.!]?$/.test(text)

/** The options that a text names, by their labels or their places. `#2`, which buttons send, is always a place. */
const chosenIn = (text: string, options: ReadonlyArray<string>): QuestionAnswer | undefined => {
  const bare = (words: string) => words.replace(/[.!]$/, "").toLowerCase()
  const labelled = (words: string) =>
    options.includes(words) ? options.indexOf(words) : options.findIndex((label) => bare(label) === bare(words))
  const isPlaces = /^#\d{1,9}$/.test(text) || (isNumbers(text) && areNumbered(options))
  const names = isPlaces || isNumbers(text) ? (text.match(/\d+/g) ?? []) : [text]
  const indexes = names.map((words) => (isPlaces ? Number(words) - 1 : labelled(words)))
  const [first, ...others] = new Set(indexes)
  const areListed = first !== undefined && indexes.every((index) => options[index] !== undefined)
  return areListed ? { _tag: "Chosen", indexes: [first, ...others] } : undefined
}

/** The answer that some typed words give. Undefined if they are no answer to such a question. */
export const answerIn = (words: string, asks: Asks): QuestionAnswer | undefined => {
  const text = words.trim()
  if (asks.kind === "approval") return yesOrNo(text)
  const chosen = asks.kind === "choice" ? chosenIn(text, asks.options) : undefined
  const answer: QuestionAnswer = chosen ?? { _tag: "Text", text }
  return text !== "" && fits(asks, answer) ? answer : undefined
}

const yesEmoji: ReadonlyArray<string> = ["👍", "✅", "✔", "👌"]
const noEmoji: ReadonlyArray<string> = ["👎", "❌", "🚫"]

/** An emoji without its skin tone, and without the mark that only asks for colour. */
const bareEmoji = (emoji: string) => emoji.replace(/\p{Emoji_Modifier}|\ufe0f/gu, "")

/** The command that a reaction to a question stands for. Undefined if the emoji is no answer to it. */
export const commandForReaction = (reaction: string, { code, asks }: Question): string | undefined => {
  const emoji = bareEmoji(reaction)
  const word = yesEmoji.includes(emoji) ? "yes" : noEmoji.includes(emoji) ? "no" : undefined
  if (asks.kind === "approval") return word && `/${word === "yes" ? "approve" : "deny"} ${code}`
  if (asks.kind === "text") return undefined
  const number = emoji === "🔟" ? "10" : /^([1-9])\u20e3$/.exec(emoji)?.[1]
  const chosen = chosenIn(number ?? word ?? emoji, asks.options.map(bareEmoji))
  return chosen?._tag === "Chosen" ? `/answer ${code} #${chosen.indexes[0] + 1}` : undefined
}

export type SettleResult = "settled" | "already_answered" | "expired" | "unknown"

/** The ids by which a question may name a message's chat. An operator who had never written was addressed by their own. */
export const chatIdsOf = ({ target, sender }: ChannelMessage): ReadonlyArray<string> =>
  sender && !isRoomish(target) && sender.id !== target.id ? [target.id, sender.id] : idsOf(target)

/** The messages that show a question in this message's chat. */
export const postsIn = (message: ChannelMessage, { posts }: Question): Question["posts"] =>
  posts.filter(({ target }) => chatIdsOf(message).includes(target.id))
