/** How a message that is no command, such as "yes" or "2", answers a question. */
import * as Effect from "effect/Effect"
import { afterMention } from "../../../schema/Command.js"
import type { StoreError } from "../../../schema/Failure.js"
import type { ChannelMessage } from "../../../schema/Message.js"
import { answerIn, isNumbers, postsIn, type Question, yesOrNo } from "../../../schema/Question.js"
import { notAnAnswer, whichOne } from "../../../schema/QuestionWords.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import type { Transaction } from "../queue/Transaction.js"
import type { ComposeNotice, Saying } from "../send/Composer.js"
import type { Answering } from "./Answering.js"

/** Settles a question inside the commit that records the message. False if something else had settled it first. */
export type TakeAnswer = (tx: Transaction, compose: ComposeNotice) => Saying<boolean>

export type Reading =
  | { readonly _tag: "JustAMessage" }
  | { readonly _tag: "Answer"; readonly take: TakeAnswer }
  /** It is meant as an answer and cannot be taken as one. `hint` says why. */
  | { readonly _tag: "Unclear"; readonly hint: string }

const justAMessage: Reading = { _tag: "JustAMessage" }

/** A channel's own words for yes and no decide an approval too. */
const asYesOrNo = ({ settings: { words } }: OpenChannel, text: string): string => {
  if (words === undefined || text.length > 64) return text
  const typed = text
    .trim()
    .replace(/[.!。！]$/, "")
    .toLowerCase()
  return (["no", "yes"] as const).find((word) => words[word]?.toLowerCase() === typed) ?? text
}

const readAgainstQuestions = Effect.fnUntraced(function* (
  { openHere, refusal, wasSeen, settle }: Answering,
  channel: OpenChannel,
  message: ChannelMessage,
  text: string
): Effect.fn.Return<Reading, StoreError> {
  const candidates = []
  /** The hint for a number that is not on the list. */
  let slip: string | undefined
  for (const question of yield* openHere(message)) {
    const outcome = answerIn(question.asks.kind === "approval" ? asYesOrNo(channel, text) : text, question.asks)
    const isHere = postsIn(message, question).some(({ target }) => target.threadId === message.target.threadId)
    if (outcome && isHere) candidates.push({ question, outcome, refusal: yield* refusal(channel, message, question) })
    const isTheirChoice = question.asks.kind === "choice" && question.asker?.id === message.sender?.id
    if (!outcome && isHere && isTheirChoice && isNumbers(text)) slip = notAnAnswer(channel.settings, question)
  }
  const allowed = candidates.filter((each) => each.refusal === undefined)
  const [first] = allowed
  if (first === undefined) {
    // Someone who says yes to their own turn's request is told why that is not enough. Anyone else is just talking.
    const hint = candidates.find(({ question }) => question.asker?.id === message.sender?.id)?.refusal ?? slip
    return hint ? { _tag: "Unclear", hint } : justAMessage
  }

  // Other questions are answered in the order in which they were asked, but an approval is never guessed.
  const isSeen = yield* wasSeen(first.question, message)
  const hasApproval = allowed.some(({ question }) => question.asks.kind === "approval")
  if (hasApproval && (allowed.length > 1 || !isSeen))
    return {
      _tag: "Unclear",
      hint: whichOne(
        channel.settings,
        allowed.map(({ question }) => question)
      )
    }
  if (!isSeen) return justAMessage
  const settlement = { outcome: first.outcome, by: message.sender }
  const take: TakeAnswer = (tx, compose) =>
    Effect.map(settle(tx, compose, first.question, settlement), (result) => result === "settled")
  return { _tag: "Answer", take }
})

/** Whether one of these questions is the sender's. Its turn may be in another session, as after a route has changed. */
export const isBeingAsked = (open: Iterable<Question>, { channel, sender }: ChannelMessage): boolean => {
  for (const question of open) if (question.asker?.id === sender?.id && question.channel === channel) return true
  return false
}

/** A session that is known to be idle has asked nothing, so then only a word that could decide an approval is looked into. */
export const readAsAnswer = (
  answering: Answering,
  channel: OpenChannel,
  message: ChannelMessage,
  isSessionIdle: boolean
): Effect.Effect<Reading, StoreError> => {
  const { body, sender, attachments, forwarded, edited } = message
  // An edit corrects something that was said before the question was asked.
  const isOnlyWords = body !== undefined && !edited && !sender?.isBot && !attachments?.length && !forwarded?.length
  const text = isOnlyWords ? afterMention(body.text, message.mentioned) : ""
  const mayAnswer = text !== "" && (!isSessionIdle || yesOrNo(asYesOrNo(channel, text)) !== undefined)
  return mayAnswer ? readAgainstQuestions(answering, channel, message, text) : Effect.succeed(justAMessage)
}
