import * as Effect from "effect/Effect"
import { type StreamingMode, streamingMode } from "../../../schema/Capabilities.js"
import type { Sent, StoreError } from "../../../schema/Failure.js"
import type { DurableSendIntent as Intent, OpenIntent } from "../../../schema/Intent.js"
import type { MessageAddress, OutboundAttachment } from "../../../schema/Message.js"
import { endOfBlocks } from "../../../schema/text/Blocks.js"
import type { StateService } from "../../State.js"
import type { Transaction } from "../queue/Transaction.js"
import type { TimersService } from "../runtime/Timers.js"
import type { Composer } from "../send/Composer.js"
import type { OutboxService } from "../send/Outbox.js"
import type { Rendered } from "../send/Render.js"
import type { Transport } from "../send/Transport.js"
import { AnswerContent } from "./AnswerContent.js"
import { Preview } from "./Preview.js"
import { PreviewContent, previewLength } from "./PreviewContent.js"
import { blockId } from "./Replay.js"
import type { Status } from "./Status.js"

export interface AnswerServices {
  readonly state: StateService
  readonly outbox: OutboxService
  readonly composer: Composer
  readonly timers: TimersService
  readonly fork: (effect: Effect.Effect<void>) => void
}

export interface AnswerOptions {
  readonly transport: Transport
  readonly open: OpenIntent
  /** Commits a block, or says false if the answer is no longer wanted. `isBlockMode` is false for one before a question. */
  readonly commitBlock: (
    body: (tx: Transaction) => Effect.Effect<void, StoreError>,
    isBlockMode: boolean
  ) => Effect.Effect<boolean, StoreError>
  /** The reader has stopped the answer's stream. */
  readonly onStop?: () => void
}

/** Queues `final` in the preview's place, or with none has the preview removed. It returns the intent, if there is one. */
export type CloseAnswer = (
  tx: Transaction,
  final: Rendered | undefined
) => Effect.Effect<Intent | undefined, StoreError>

/** An answer that ends sooner than this costs one platform call. */
const previewDelayMs = 700

/** An answer while it is being written. Writers never wait for the platform: a fiber of its own shows whatever is newest. */
export class Answer {
  readonly content: AnswerContent
  readonly preview: Preview
  /** The last block that was queued: in `block` mode, or before a question. */
  lastBlock: Intent | undefined
  readonly #shown: PreviewContent
  #mode: StreamingMode = "off"
  #blocks = 0
  #hasNews = false
  #isShowing = false
  #isStopped = false
  #cancelTimer = () => {}
  #blockInFlight: Effect.Effect<void> = Effect.void
  /** Held for each write to the chat. Most answers end before the first, so it is made when it is needed. */
  #writing: Effect.Semaphore | undefined

  constructor(
    private readonly services: AnswerServices,
    private readonly options: AnswerOptions
  ) {
    const { channel, accountId, target, relation } = options.open.message
    this.content = new AnswerContent({ channel, accountId, target, relation })
    this.#shown = new PreviewContent(services.composer, options.transport, this.content, options.open.id)
    this.preview = new Preview(services.state, services.outbox, options.transport, options.open, "partial")
    this.preview.onStop = options.onStop
  }

  /** The agent has written no text and no block. */
  get isUntouched(): boolean {
    return this.content.text === "" && this.#blocks === 0
  }

  /** Goes on after the blocks of an earlier run. */
  follow(blocks: ReadonlyArray<Intent>): void {
    this.#blocks = blocks.length
    this.lastBlock = blocks.findLast(({ message }) => message.body ?? message.attachments)
    this.content.follow(blocks)
  }

  /** Begins in the mode that was asked for, or else the channel's, as far as the platform can. */
  begin(address: MessageAddress, asked: StreamingMode | undefined): void {
    const { adapter, settings } = this.options.transport.channel
    const { capabilities, live } = adapter
    const wanted = streamingMode(capabilities, asked ?? settings.streaming)
    const canStream = live?.stream && (live.stream.supports?.(this.options.open.message) ?? true)
    this.content.address = address
    this.#mode = wanted !== "native" || canStream ? wanted : streamingMode(capabilities, "partial")
    if (this.#mode !== "off") this.preview.mode = this.#mode
    if (this.#mode === "progress") this.#showSoon(0)
  }

  append(text: string): void {
    const mode = this.#mode
    const { capabilities } = this.options.transport.channel.adapter
    const wasShownInFull = this.content.text.length < previewLength(capabilities, mode)
    this.content.append(text)
    if (mode === "block" || (wasShownInFull && (mode === "partial" || mode === "native")))
      this.#showSoon(previewDelayMs)
  }

  /** Changes what the preview says about the work, in the modes that show that. */
  report(change: (status: Status) => void): void {
    const { capabilities, live } = this.options.transport.channel.adapter
    // A preview that may stay without any text must be one that can be removed.
    const isBesideText = this.#mode === "partial" && capabilities.live?.delete
    const isBeforeText = this.#mode === "native" && live?.stream?.showsStatus
    if (this.#mode !== "progress" && !isBesideText && !isBeforeText) return
    change(this.#shown.status)
    this.#showSoon(this.#mode === "progress" ? 0 : previewDelayMs)
  }

  /** Queues all that has been said so far as a message of its own, so that what is posted next comes after it. */
  postSoFar(): Effect.Effect<void> {
    return this.#alone(() => {
      this.#hasNews = false
      this.content.flush()
      // A preview whose post has an unknown outcome can be found only under its own intent.
      const isInDoubt = this.preview.intent.liveState?.draft !== undefined
      return isInDoubt || this.#isStopped ? Effect.void : this.#postBlock(this.content.text.length)
    })
  }

  attach(file: OutboundAttachment): void {
    this.content.attach(file)
    if (this.#mode === "block") this.#showSoon(previewDelayMs)
  }

  /** Ends the previews. What is stored stays. */
  stop(): void {
    this.#isStopped = true
    this.#cancelTimer()
    this.preview.stop()
  }

  /** Stops, and composes what has not gone as a block. Undefined if that is nothing, as when the agent stays silent. */
  final(): Sent<Rendered | undefined> {
    this.stop()
    return Effect.flatMap(this.#blockInFlight, () => {
      const message = this.content.rest()
      return message ? this.services.composer.composeAnswer(message, this.options.open.id) : Effect.succeed(undefined)
    })
  }

  /** Stops, and does all that must come before the transaction that closes the answer. */
  prepareToClose(): Effect.Effect<CloseAnswer> {
    this.stop()
    const status = this.#mode === "progress" ? this.#shown.units("progress") : Effect.succeed([])
    return Effect.map(
      status,
      ([opener]) =>
        (tx, final) =>
          this.preview.close(tx, final, opener && { ...opener, kind: "preview" })
    )
  }

  /** False if there is more to show. */
  #showPreview(): Effect.Effect<boolean> {
    const { preview } = this
    if (preview.isOver) return Effect.succeed(true)
    return Effect.flatMap(this.#shown.units(this.#mode), (units) => preview.show(units))
  }

  /** Queues the text up to `end`, and the files so far, as a message of their own. If that fails, they stay for the next. */
  #postBlock(end: number): Effect.Effect<void> {
    const { state, composer } = this.services
    const { open, commitBlock } = this.options
    const { message, source, markSent } = this.content.block(end)
    const isOnScreen = this.preview.intent.liveState !== undefined
    // A secret can hold a blank line, and neither half of it would be recognised alone.
    const [, startOfSecret] = this.options.transport.channel.scrubPiece(this.content.text.slice(0, end))
    if ((message === undefined && !isOnScreen) || startOfSecret !== "") return Effect.void

    const id = blockId(open.id, this.#blocks)
    const queue = (rendered: Rendered | undefined) => (tx: Transaction) =>
      Effect.gen(this, function* () {
        const block =
          (yield* tx.latest(state.outbox, id, undefined)) ??
          (yield* this.preview.handOver(tx, { id, source }, rendered))
        tx.onCommit(() => {
          if (block) this.#blocks++
          if (rendered) this.lastBlock = block
        })
      })
    const landed = Effect.unsafeMakeLatch()
    this.#blockInFlight = landed.await
    return Effect.gen(this, function* () {
      const rendered = message && (yield* composer.composeAnswer(message, id))
      if ((rendered || isOnScreen) && !(yield* commitBlock(queue(rendered), this.#mode === "block"))) return
      markSent()
    }).pipe(Effect.ignore, Effect.ensuring(landed.open))
  }

  #alone<A>(write: () => Effect.Effect<A>): Effect.Effect<A> {
    return (this.#writing ??= Effect.unsafeMakeSemaphore(1)).withPermits(1)(Effect.suspend(write))
  }

  /** False if there is more to show. */
  #showNews(): Effect.Effect<boolean> {
    if (!this.#hasNews || this.#isStopped) return Effect.succeed(true)
    this.#hasNews = false
    return this.#mode === "block"
      ? Effect.as(this.#postBlock(endOfBlocks(this.content.text)), true)
      : this.#showPreview()
  }

  #showSoon(delayMs: number): void {
    this.#hasNews = true
    if (this.#isShowing || this.#isStopped) return
    this.#isShowing = true
    this.#cancelTimer()
    const start = () => this.services.fork(this.#showWhileThereIsNews())
    if (delayMs === 0) start()
    else this.#cancelTimer = this.services.timers.after(delayMs, start)
  }

  #showWhileThereIsNews(): Effect.Effect<void> {
    return Effect.gen(this, function* () {
      while (this.#hasNews && !this.#isStopped) {
        // Rendering is most of what a preview costs, so it comes only once the preview can be shown.
        const write = this.#alone(() => this.#showNews())
        const isCurrent = yield* this.#mode === "block" ? write : this.preview.pacing.inTurn(write)
        this.#hasNews ||= !isCurrent
        if (!this.#isStopped) yield* Effect.sleep(this.#shown.pauseMs(this.#mode, isCurrent))
      }
      this.#isShowing = false
      const { renewalMs, intent, isOver } = this.preview
      if (renewalMs && intent.liveState && !isOver)
        this.#cancelTimer = this.services.timers.after(renewalMs / 3, () => this.#showSoon(0))
    })
  }
}
