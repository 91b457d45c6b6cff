/** Where a question is shown, and what each of those chats is told to do about it. */

import type { NonEmptyReadonlyArray } from "effect/Array"
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import { isRoomish, type MessageButton, type MessageTarget } from "../../../schema/Message.js"
import type { Asks } from "../../../schema/Question.js"
import { howToAnswer } from "../../../schema/QuestionWords.js"
import { phrase } from "../../../schema/Words.js"
import { operatorsChats } from "../../../services/internal/questions/Approvers.js"
import { retryWhileUnavailable } from "../../../services/internal/queue/Retries.js"
import type { Run } from "../Run.js"
import { askedIn, buttonsFor } from "./QuestionText.js"

export interface Showing {
  readonly target: MessageTarget
  /** The paragraph before the question, for a chat that has not seen its turn. */
  readonly lead?: string
  /** The paragraph after it. */
  readonly prompt: string
  /** Nobody in that chat can answer. */
  readonly isNotice?: boolean
  readonly buttons?: ReadonlyArray<MessageButton> | undefined
}

/** A question is shown in its turn's conversation. If the asker may not approve, it goes to the operators too. */
export const showingsOf: (
  run: Run,
  asks: Asks,
  code: string
) => Effect.Effect<NonEmptyReadonlyArray<Showing>, StoreError> = Effect.fnUntraced(function* (run, asks, code) {
  const { state, approvalRefusal } = run.services
  const { channel } = run.transport
  const { message, sessionKey } = run.head
  const { sender, target } = message
  const answerable = {
    prompt: howToAnswer(channel.settings, { code, asks, asker: sender, sessionKey }),
    buttons: buttonsFor(channel.settings, asks, code)
  }
  const here = { target, ...answerable }
  if (sender && (asks.kind !== "approval" || (yield* approvalRefusal(channel, message, sender.id)) === undefined))
    return [here]

  const chats = yield* retryWhileUnavailable(operatorsChats(state, channel))
  if (chats.length === 0 || chats.some(({ id }) => id === target.id)) return [here]
  const elsewhere = chats.map((chat) => ({ target: chat, lead: askedIn(channel.settings, message), ...answerable }))
  const told = phrase(channel.settings, "operatorsAsked")
  // An operator may be reading along in a room.
  const waiting = isRoomish(target)
    ? { ...here, prompt: `${told}\n${here.prompt}` }
    : { target, prompt: told, isNotice: true }
  return [waiting, ...elsewhere]
})
