/** What `Live.open` does. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { StreamingMode } from "../../../schema/Capabilities.js"
import type { PlanStep, ToolCallEvent } from "../../../schema/Events.js"
import type { SendFailure, Sent, StoreError } from "../../../schema/Failure.js"
import { isOpen } from "../../../schema/Intent.js"
import { isSameConversation } from "../../../schema/Keys.js"
import type { MessageAddress, OutboundAttachment } from "../../../schema/Message.js"
import type { MessageReceipt } from "../../../schema/Receipt.js"
import type { WaitOptions } from "../../../schema/SendOptions.js"
import { Limits, type LimitValues } from "../../Limits.js"
import { State } from "../../State.js"
import { OpenChannels } from "../channels/OpenChannels.js"
import { ours } from "../host/Ours.js"
import type { Background } from "../runtime/Background.js"
import type { Timers } from "../runtime/Timers.js"
import type { Composer } from "../send/Composer.js"
import type { Outbox } from "../send/Outbox.js"
import { refusal } from "../send/Outcome.js"
import { Sender } from "../send/Sender.js"
import type { Answer } from "./Answer.js"
import { makeAnswers, TurnAnswer } from "./Answers.js"
import { storedBlocks } from "./Replay.js"

export interface LiveOptions extends WaitOptions {
  /** After a restart, the same key takes up the preview or the blocks that were left, or the final that was stored. */
  readonly idempotencyKey?: string | undefined
  /** The channel's `streaming` if absent. */
  readonly mode?: StreamingMode | undefined
}

/** A message that shows while it is written. Nothing here waits for the platform, but for `finish`. */
export interface LiveMessage {
  readonly intentId: string
  readonly append: (text: string) => Effect.Effect<void, SendFailure>
  /** Tools and the plan are shown in the previews of `partial` and `progress` mode, and never in the final. */
  readonly tool: (call: ToolCallEvent) => Effect.Effect<void>
  readonly plan: (steps: ReadonlyArray<PlanStep>) => Effect.Effect<void>
  readonly attach: (file: OutboundAttachment) => Effect.Effect<void, SendFailure>
  /**
   * Stores and delivers the final. In `block` mode it gives the last block's receipt. It gives undefined if there was
   * nothing to say, and for an agent's answer, which is stored with the end of its turn.
   */
  readonly finish: Sent<MessageReceipt | undefined>
}

export type OpenLive = (
  address: MessageAddress,
  options?: LiveOptions
) => Effect.Effect<LiveMessage, SendFailure | StoreError, Scope.Scope>

const writeTo = (answer: Answer, limits: LimitValues, finish: LiveMessage["finish"]): LiveMessage => {
  const intentId = answer.preview.intent.id
  const overLimit = (limit: string) => refusal("invalid_payload", intentId, `The message is over its limit of ${limit}`)
  return {
    intentId,
    finish,
    append: (text) =>
      Effect.suspend(() => {
        if (answer.content.length + text.length > limits.answerLength)
          return overLimit(`${limits.answerLength} characters`)
        answer.append(text)
        return Effect.void
      }),
    tool: (call) => Effect.sync(() => answer.report((status) => status.tool(call))),
    plan: (steps) => Effect.sync(() => answer.report((status) => (status.plan = steps))),
    attach: (file) =>
      Effect.suspend(() => {
        const { attachments, attachmentBytes } = limits
        if (answer.content.files.length >= attachments || ("bytes" in file && file.bytes.length > attachmentBytes))
          return overLimit(`${attachments} files of ${attachmentBytes} bytes`)
        answer.attach(file)
        return Effect.void
      })
  }
}

/**
 * Begins an answer that a turn has made, and will store.
 * @internal
 */
export const openTurnAnswer = (
  answer: Answer,
  limits: LimitValues,
  address: MessageAddress,
  options?: LiveOptions
): LiveMessage => {
  answer.begin(address, options?.mode)
  return writeTo(answer, limits, Effect.succeed(undefined))
}

/** @internal */
export const makeOpenLive: (
  composer: Composer
) => Effect.Effect<OpenLive, never, State | Outbox | Sender | OpenChannels | Timers | Background | Scope.Scope> =
  Effect.fnUntraced(function* (composer) {
    const state = yield* State
    const sender = yield* Sender
    const channels = yield* OpenChannels
    const limits = yield* Limits
    const newAnswer = yield* makeAnswers(composer)

    const openOwn: OpenLive = Effect.fnUntraced(function* (address, options = {}) {
      const prepared = yield* sender.prepare(address, options)
      const { transport, open } = prepared
      yield* channels.use(open.channel)
      yield* sender.refuseInTransaction(open.id)
      const answer = newAnswer({ transport, open, commitBlock: (body) => Effect.as(state.transact(body), true) })
      answer.preview.takeUp(yield* sender.earlierRun(prepared, options))
      const blocks = options.idempotencyKey === undefined ? [] : yield* storedBlocks(state, open.id)
      answer.follow(blocks)
      if (!isOpen(answer.preview.intent)) return writeTo(answer, limits, sender.await(open.id, options))

      let isStored = false
      yield* Effect.addFinalizer(() => {
        answer.stop()
        return isStored ? Effect.void : answer.preview.withdraw()
      })
      answer.begin(prepared.message, options.mode)
      const finish = Effect.gen(function* () {
        yield* sender.refuseInTransaction(open.id)
        const final = yield* answer.final()
        const close = yield* answer.prepareToClose()
        const closed = yield* state.transact((tx) => close(tx, final))
        isStored = true
        const last = final ? closed : answer.lastBlock
        return last && (yield* sender.await(last.id, options))
      })
      return writeTo(answer, limits, finish)
    })

    return ours((address, options) =>
      Effect.flatMap(TurnAnswer, (answer) =>
        answer && isSameConversation(address, answer.preview.intent.message)
          ? Effect.succeed(openTurnAnswer(answer, limits, address, options))
          : openOwn(address, options)
      )
    )
  })
