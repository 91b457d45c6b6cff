import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { RenderedMessageUnit } from "../../../schema/Batch.js"
import { renderedHash } from "../../../schema/delivery/Call.js"
import { cancelled } from "../../../schema/delivery/Interventions.js"
import { previewPosted, withoutDraft } from "../../../schema/delivery/Transitions.js"
import type { ChannelError, DeliveryFailure, StoreError } from "../../../schema/Failure.js"
import { type DurableSendIntent as Intent, isOpen, newIntent } from "../../../schema/Intent.js"
import type { LiveMessageState } from "../../../schema/LiveState.js"
import type { MessageReceiptPart } from "../../../schema/Receipt.js"
import type { StateService } from "../../State.js"
import { outboxQueue } from "../queue/Queue.js"
import { inHostTransaction } from "../queue/Transact.js"
import type { Transaction } from "../queue/Transaction.js"
import { noteOrigin, whilePosting } from "../send/Origins.js"
import { type OutboxService, storeFiles } from "../send/Outbox.js"
import type { Rendered } from "../send/Render.js"
import type { CallRequest } from "../send/Scheduler.js"
import { boundTo, type Transport } from "../send/Transport.js"
import { PreviewPacing } from "./PreviewPacing.js"
import { Screen } from "./Screen.js"

/**
 * The preview of an open intent that this process is writing. A new preview message is stored before it is posted; edits are not stored,
 * since after a crash the final is written over whatever is on screen.
 */
export class Preview {
  /** Is called when the platform says that the reader has stopped the stream. */
  onStop: (() => void) | undefined
  readonly pacing: PreviewPacing
  #screen: Screen
  #edits = 0
  #writtenAt = 0
  /** Failed writes in a row. Three end the previews. */
  #failedWrites = 0
  #isStopped = false
  /** A write has begun, so the store may have the intent even while its revision here is 0. */
  #mayBeStored = false

  constructor(
    private readonly state: StateService,
    private readonly outbox: OutboxService,
    private readonly transport: Transport,
    /** As it was last stored. Its revision is 0 until there is something to store. */
    public intent: Intent,
    public mode: LiveMessageState["mode"]
  ) {
    this.pacing = new PreviewPacing(this, outbox, transport)
    this.#screen = new Screen(transport)
  }

  /** Takes up the intent that an earlier run left, if there is one. */
  takeUp(stored: Intent | undefined): void {
    if (stored === undefined) return
    this.intent = stored
    this.#isStopped = !isOpen(stored)
    if (!this.#isStopped) this.outbox.heldOutside.set(stored.id, undefined)
    if (stored.liveState?.receipt === undefined) return
    this.#screen.markUnsettled()
    if (stored.liveState.mode === "native") this.#failedWrites = Number.POSITIVE_INFINITY
  }

  /** No preview will be shown any more. */
  get isOver(): boolean {
    return this.#isStopped || this.#failedWrites >= 3 || this.intent.liveState?.draft !== undefined
  }

  /** How often a stream that vanishes must be written, if this is one. That leaves time for a write that has to wait. */
  get renewalMs(): number | undefined {
    const { vanishesAfterMs } = (this.mode === "native" && this.transport.channel.adapter.live?.stream) || {}
    return vanishesAfterMs && vanishesAfterMs / 2
  }

  /** Whether the reader has something of the answer to look at, which is kept up to date. */
  get isShowing(): boolean {
    const { receipt, draft } = this.intent.liveState ?? {}
    return this.#failedWrites < 3 && (receipt ?? draft) !== undefined
  }

  /** Makes at most one call towards showing `units`. False if it is worth calling again with the same ones. */
  show(units: ReadonlyArray<RenderedMessageUnit>): Effect.Effect<boolean> {
    // A rollback of the host's transaction would take away the record of the preview, and leave it on screen.
    const mayShow = Effect.flatMap(inHostTransaction(this.state.store), (isInside) =>
      isInside ? Effect.succeed(false) : this.transport.isForOurAccount(this.intent)
    )
    return Effect.if(mayShow, {
      onTrue: () => Effect.flatMap(this.pacing.isClear(), (isClear) => this.#show(units, isClear)),
      onFalse: () => Effect.succeed(true)
    })
  }

  #show(units: ReadonlyArray<RenderedMessageUnit>, isClear: boolean): Effect.Effect<boolean> {
    return Effect.flatMap(Clock.currentTimeMillis, (now) => {
      const { id, liveState, turnId } = this.intent
      const hashes = units.map(renderedHash)
      const isStale = ({ index }: RenderedMessageUnit, place: number) => this.#screen.shown[index] !== hashes[place]
      const isFading = now - this.#writtenAt >= (this.renewalMs ?? Number.POSITIVE_INFINITY)
      const rendered = isFading ? units[0] : units.find(isStale)
      if (rendered === undefined || this.isOver) return Effect.succeed(true)
      const { request } = this.pacing
      if (!isClear || this.outbox.heldOutside.get(id) || !this.transport.pacer.book(request, now))
        return Effect.succeed(false)
      if (turnId !== undefined) this.outbox.previews.set(turnId, this)
      this.#writtenAt = now

      const unit: RenderedMessageUnit = { ...rendered, kind: "preview" }
      const part = liveState?.receipt?.parts[unit.index]
      const landed = Effect.unsafeMakeLatch()
      this.outbox.heldOutside.set(id, landed.await)
      const write = part
        ? this.#edit({ ...part, ...this.#screen.updated[unit.index] }, unit, request)
        : whilePosting(this.outbox.posting, this.intent, this.#post(unit, now, request))
      return Effect.match(write, {
        onSuccess: () => !units.some(isStale),
        onFailure: (error) => {
          if (error._tag === "ChannelError" && error.kind === "rate_limit") return false
          if (error._tag === "ChannelError" && error.kind === "cancelled") this.onStop?.()
          this.#failedWrites += this.mode === "native" ? 3 : 1
          return true
        }
      }).pipe(
        Effect.ensuring(
          Effect.sync(() => {
            if (this.#isStopped) this.outbox.heldOutside.delete(id)
            else this.outbox.heldOutside.set(id, undefined)
            landed.unsafeOpen()
          })
        )
      )
    })
  }

  /**
   * Queues the final, or with none, the preview's removal. Call `stop` before the transaction.
   * `opener` is a status line that must be posted first.
   */
  close(
    tx: Transaction,
    final: Rendered | undefined,
    opener?: RenderedMessageUnit
  ): Effect.Effect<Intent | undefined, StoreError> {
    if (final === undefined) return this.giveUp(tx)
    return Effect.map(this.#current(tx), (stored) => {
      if (!isOpen(stored)) return stored
      const known = this.#screen.addTo(stored, tx.now)
      const live = known.liveState
      const lacksOpener = opener && !live?.draft && !live?.receipt?.parts.length
      const open = lacksOpener ? { ...known, liveState: { ...this.#liveState(known), draft: { unit: opener } } } : known
      return this.outbox.add(tx, final, open, stored)
    })
  }

  /**
   * Queues a block of the answer as the intent `id`, which takes over whatever is on screen. With no block, that is
   * removed. The next preview is then a new message. No call may be in flight.
   */
  handOver(
    tx: Transaction,
    { id, source }: Pick<Intent, "id" | "source">,
    block: Rendered | undefined
  ): Effect.Effect<Intent | undefined, StoreError> {
    return Effect.map(this.#current(tx), (stored) => {
      const liveState = isOpen(stored) ? this.#screen.addTo(stored, tx.now).liveState : undefined
      const heir = { ...newIntent({ ...stored.message, id }, tx.now, { turnId: stored.turnId }), liveState, source }
      if (liveState) {
        // A later `createdAt` gives the next preview's calls new platform keys.
        const createdAt = Math.max(tx.now, stored.createdAt + 1)
        const blank = tx.put(outboxQueue, { ...stored, liveState: undefined, createdAt }, stored)
        tx.onCommit(() => this.#startOver(blank))
      }
      if (block) return this.outbox.add(tx, block, heir)
      const removal = liveState && cancelled(heir, tx.now)
      return removal && this.outbox.put(tx, removal, undefined)
    })
  }

  #startOver(intent: Intent): void {
    this.intent = intent
    this.#screen = new Screen(this.transport)
    this.#failedWrites = 0
  }

  /** Has the preview removed, unless the intent has its final. The intent then ends as `failure`, or else as cancelled. */
  giveUp(tx: Transaction, failure?: DeliveryFailure): Effect.Effect<Intent | undefined, StoreError> {
    return Effect.map(this.#current(tx), (stored) => {
      if (!isOpen(stored)) return stored
      const isStored = stored.revision > 0 || this.#mayBeStored
      const removal = isStored ? cancelled(this.#screen.addTo(stored, tx.now), tx.now, failure) : undefined
      return removal && this.outbox.put(tx, removal, stored.revision > 0 ? stored : undefined)
    })
  }

  /** No more previews. What is stored stays, for a rerun to take up. */
  stop(): void {
    this.#isStopped = true
    if (this.intent.turnId !== undefined) this.outbox.previews.delete(this.intent.turnId)
    if (!this.outbox.heldOutside.get(this.intent.id)) this.outbox.heldOutside.delete(this.intent.id)
  }

  /** Has the preview removed, unless the intent has its final. If the store is away, the outbox's worker does that later. */
  withdraw(): Effect.Effect<void> {
    const lane = outboxQueue.lane(newIntent(this.intent.message, 0))
    return Effect.sync(() => this.stop()).pipe(
      Effect.zipRight(this.state.transact((tx) => this.close(tx, undefined))),
      Effect.orElse(() => this.state.transact((tx) => Effect.sync(() => this.outbox.lanes.wake(tx, lane)))),
      Effect.ignore
    )
  }

  /** Stores the open intent with its message and files, and has the outbox's worker keep an eye on it. */
  begin(content: Rendered, ifAbandoned: Intent["ifAbandoned"]): Effect.Effect<unknown, StoreError> {
    return this.#store((intent, _, tx) => {
      if (!isOpen(intent)) return undefined
      storeFiles(tx, intent, content)
      this.outbox.lanes.wake(tx, outboxQueue.lane(intent))
      return { ...boundTo(this.transport.channel, intent), message: content.message, ifAbandoned, trace: tx.trace }
    }, false)
  }

  #liveState({ liveState }: Intent): LiveMessageState {
    const { staleAfterMs } = this.transport.channel.adapter.capabilities.live ?? {}
    return liveState ?? { mode: this.mode, canFinalizeInPlace: this.renewalMs === undefined, staleAfterMs }
  }

  #current(tx: Transaction): Effect.Effect<Intent, StoreError> {
    return Effect.map(tx.latest(this.state.outbox, this.intent.id, this.intent), (stored) => stored ?? this.intent)
  }

  #store(
    change: (intent: Intent, now: number, tx: Transaction) => Intent | undefined,
    waitForStore: boolean
  ): Effect.Effect<boolean, StoreError> {
    this.#mayBeStored = true
    const lease = this.outbox.ownership.ownLease()
    const body = (tx: Transaction) =>
      Effect.map(this.#current(tx), (current) => {
        const next = change(current, tx.now, tx)
        if (next) noteOrigin(tx, this.transport.channel.type, next)
        return { intent: next ? tx.put(outboxQueue, next, current) : current, changed: next !== undefined }
      })
    return Effect.map(this.state.transact(body, { waitForStore, lease }), ({ intent, changed }) => {
      this.intent = intent
      return changed
    })
  }

  #post(unit: RenderedMessageUnit, now: number, request: CallRequest): Effect.Effect<void, ChannelError | StoreError> {
    return Effect.gen(this, function* () {
      const draft = { unit, triedAt: now }
      // If the answer has ended meanwhile, nobody would be left to remove this preview.
      const announce = (intent: Intent) =>
        isOpen(intent) && !intent.liveState?.draft && !this.#isStopped
          ? { ...boundTo(this.transport.channel, intent), liveState: { ...this.#liveState(intent), draft } }
          : undefined
      if (!(yield* this.#store(announce, false))) return
      const started = this.transport.pacer.start(request, this.transport.perform(this.intent, { op: "draft", unit }))
      const result = started && (yield* Effect.either(started))
      if (result?._tag === "Right") {
        this.#screen.shown[unit.index] = renderedHash(unit)
        if (result.right.platformMessageId === undefined) this.#failedWrites = Number.POSITIVE_INFINITY
        yield* this.#store((intent, at) => this.#screen.addTo(previewPosted(intent, result.right, at), at), true)
        return
      }
      // After an unknown outcome the draft stays on the intent, and its delivery goes up the ladder for it.
      if (result?.left.kind !== "unknown") yield* this.#store(this.#unposted, true)
      if (result) return yield* result.left
    })
  }

  /** A sealed `progress` intent still needs its status line; any other does without. */
  readonly #unposted = (intent: Intent): Intent => {
    const live = intent.liveState
    const isNeeded =
      live?.draft && live.mode === "progress" && live.canFinalizeInPlace && !isOpen(intent) && !intent.cancelRequested
    return isNeeded && live.draft
      ? { ...intent, liveState: { ...live, draft: { unit: live.draft.unit } } }
      : withoutDraft(intent)
  }

  #edit(
    part: MessageReceiptPart,
    unit: RenderedMessageUnit,
    request: CallRequest
  ): Effect.Effect<void, ChannelError | StoreError> {
    return Effect.gen(this, function* () {
      const name = `preview/${yield* Clock.currentTimeMillis}/${this.#edits++}`
      const started = this.transport.pacer.start(request, this.transport.updatePreview(this.intent, part, unit, name))
      if (started === undefined) return
      this.#screen.isEditing = true
      const result = yield* Effect.either(started)
      this.#screen.isEditing = false
      if (result._tag === "Right") {
        this.#screen.shown[unit.index] = renderedHash(unit)
        this.#failedWrites = 0
        if (this.transport.previewHooks(this.intent)?.update) this.#screen.updated[unit.index] = result.right
      } else if (result.left.kind === "unknown") this.#screen.markUnsettled()
      if (this.#isStopped) yield* this.#store((intent, now) => this.#screen.addTo(intent, now), true)
      if (result._tag === "Left") return yield* result.left
    })
  }
}
