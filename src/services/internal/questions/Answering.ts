/** What it takes for a message to answer a question, whether it is a command or plain words. */

import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { ChannelMessage } from "../../../schema/Message.js"
import { postsIn, type Question } from "../../../schema/Question.js"
import { phrase } from "../../../schema/Words.js"
import type { Access } from "../../Access.js"
import { State } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import type { Inbox } from "../receive/Inbox.js"
import type { Timers } from "../runtime/Timers.js"
import type { Outbox } from "../send/Outbox.js"
import { makeApprovalRefusal } from "./Approvers.js"
import { makeSettle, type Settle, waitedFor } from "./Settle.js"

export interface Answering {
  readonly settle: Settle
  /** The questions that the message's chat shows, and that their turns still wait for. */
  readonly openHere: (message: ChannelMessage) => Effect.Effect<ReadonlyArray<Question>, StoreError>
  /** What to tell a sender who may not answer. Undefined if they may. */
  readonly refusal: (
    channel: OpenChannel,
    message: ChannelMessage,
    question: Question
  ) => Effect.Effect<string | undefined>
  /**
   * Whether the sender can have seen the question. Words that do not name a question by its code may be meant for an
   * earlier one, so for an approval nothing short of a receipt will do.
   */
  readonly wasSeen: (question: Question, message: ChannelMessage) => Effect.Effect<boolean, StoreError>
}

export const makeAnswering: Effect.Effect<Answering, never, State | Inbox | Outbox | Timers | Access> = Effect.gen(
  function* () {
    const state = yield* State
    const approvalRefusal = yield* makeApprovalRefusal
    return {
      settle: yield* makeSettle,
      openHere: (message) => waitedFor(state, message),
      // An approval follows `Access`, and anything else is for the person who asked.
      refusal: (channel, message, { asks, asker }) =>
        asks.kind === "approval" || asker === undefined
          ? approvalRefusal(channel, message, asker?.id)
          : Effect.succeed(asker.id === message.sender?.id ? undefined : phrase(channel.settings, "onlyAskerAnswers")),
      wasSeen: (question, message) =>
        Effect.exists(postsIn(message, question), ({ intentId }) =>
          Effect.map(
            state.outbox.get(intentId),
            (post) =>
              post?.receipt !== undefined ||
              (question.asks.kind !== "approval" && (post?._tag === "Sending" || post?._tag === "InDoubt"))
          )
        )
    } satisfies Answering
  }
)
