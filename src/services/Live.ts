import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import type { StreamingMode } from "../schema/Capabilities.js"
import type { ToolCallEvent } from "../schema/Events.js"
import type { ConfigError, SendFailure, StoreError } from "../schema/Failure.js"
import { isOpen } from "../schema/Intent.js"
import type { OutboundAttachment, OutboundMessage } from "../schema/Message.js"
import type { MessageReceipt } from "../schema/Receipt.js"
import type { Channels } from "./Channels.js"
import { Limits } from "./Limits.js"
import { Answers } from "./live/Answers.js"
import { Replay, storedBlocks } from "./live/Replay.js"
import { State } from "./State.js"
import { refusal } from "./send/Outcome.js"
import { makeSender, type WaitOptions } from "./send/Sender.js"

type Failure = SendFailure | StoreError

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
  /** Shown in `progress` mode. */
  readonly tool: (call: ToolCallEvent) => Effect.Effect<void>
  readonly attach: (file: OutboundAttachment) => Effect.Effect<void, SendFailure>
  /** Stores and delivers the final. Undefined if there was nothing to say. In `block` mode, the last block's receipt. */
  readonly finish: Effect.Effect<MessageReceipt | undefined, Failure>
}

export interface LiveService {
  /** If the scope closes before `finish`, the preview is removed. */
  readonly open: (
    address: Omit<OutboundMessage, "body" | "attachments">,
    options?: LiveOptions
  ) => Effect.Effect<LiveMessage, Failure, Scope.Scope>
}

const make = Effect.gen(function* () {
  const state = yield* State
  const begin = yield* Answers
  const limits = yield* Limits
  const sender = yield* makeSender

  const open: LiveService["open"] = Effect.fnUntraced(function* (address, options) {
    const prepared = yield* sender.prepare(address, options?.idempotencyKey)
    const intentId = prepared.open.id
    const answer = begin(
      { ...prepared, address: prepared.message, commitBlock: (body) => Effect.as(state.transact(body), true) },
      options?.mode
    )
    yield* sender.resume(prepared, answer.draft, options)
    const blocks = options?.idempotencyKey === undefined ? [] : yield* storedBlocks(state, intentId)
    const replay = new Replay(blocks)
    answer.follow(blocks)
    const hasFinal = !isOpen(answer.draft.intent)
    if (hasFinal) answer.stop()
    let isStored = hasFinal
    yield* Effect.addFinalizer(() =>
      isStored
        ? Effect.void
        : Effect.orElse(
            state.transact((tx) => answer.close(tx, undefined)),
            () => answer.draft.leave()
          )
    )
    answer.start()

    const within = (fits: () => boolean, what: string, add: () => void) =>
      Effect.suspend(() =>
        fits() ? Effect.sync(add) : refusal("invalid_payload", intentId, `The message is over its limit of ${what}`)
      )
    return {
      intentId,
      append: (text) =>
        within(
          () => answer.length + text.length <= limits.answerLength,
          `${limits.answerLength} characters`,
          () => answer.append(replay.pass(text))
        ),
      tool: (call) => Effect.sync(() => answer.tool(call)),
      attach: (file) =>
        within(
          () =>
            answer.files.length < limits.attachments &&
            !("bytes" in file && file.bytes.length > limits.attachmentBytes),
          `${limits.attachments} files of ${limits.attachmentBytes} bytes`,
          () => replay.isNew(file) && answer.attach(file)
        ),
      finish: Effect.gen(function* () {
        if (hasFinal) return yield* sender.await(intentId, options)
        answer.append(replay.flush())
        const final = yield* answer.final()
        const closed = yield* state.transact((tx) => answer.close(tx, final))
        isStored = true
        const last = final ? closed : answer.lastBlock
        return last && (yield* sender.await(last.id, options))
      })
    }
  })
  return { open }
})

/** Shows a message while it is being written, and leaves it visible once. */
export class Live extends Context.Tag("postrider/Live")<Live, LiveService>() {
  static readonly layer: Layer.Layer<Live, ConfigError | StoreError, State | Channels> = Layer.provide(
    Layer.effect(Live, make),
    Answers.layer
  )

  static readonly open = (
    ...args: Parameters<LiveService["open"]>
  ): Effect.Effect<LiveMessage, Failure, Live | Scope.Scope> => Effect.flatMap(Live, (live) => live.open(...args))
}
