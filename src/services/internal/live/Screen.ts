/** What this process knows of a preview's messages, beyond what is stored. A preview's edits are never stored. */

import { defaultSettleMs } from "../../../schema/delivery/FailurePolicy.js"
import type { DurableSendIntent as Intent } from "../../../schema/Intent.js"
import type { SentPart } from "../../../schema/Receipt.js"
import type { Transport } from "../send/Transport.js"

export class Screen {
  /** The hash of what each message is known to show. */
  readonly shown: Array<string> = []
  /** What the adapter's `update` hook last returned for each of them. */
  readonly updated: Array<SentPart | undefined> = []
  isEditing = false
  /** Until then, an edit whose outcome is unknown may still land. */
  #unsettledUntil: number | undefined

  constructor(private readonly transport: Transport) {}

  /** An edit may have been made, or may still be, and what it showed is not known. */
  markUnsettled(): void {
    this.#unsettledUntil = this.transport.now() + this.#settleMs
  }

  /** The intent with this knowledge added, so that its delivery can make use of it. */
  addTo<I extends Intent>(intent: I, now: number): I {
    const live = intent.liveState
    if (live?.receipt === undefined) return intent
    const parts = live.receipt.parts.map((part, index) => ({ ...part, ...this.updated[index] }))
    const unsettled = this.isEditing ? now + this.#settleMs : this.#unsettledUntil
    const unsettledUntil = live.mode !== "native" && (unsettled ?? 0) > now ? unsettled : undefined
    // An edit of unknown outcome may have landed on top of a later one, so then nothing on screen is known.
    const isKnown = unsettled === undefined
    // A final that is on screen already takes no call, unless the adapter has its own way to finalize.
    const mayKeep = isKnown && this.transport.previewHooks(intent)?.finalize === undefined
    const lastRenderedHash = mayKeep ? this.shown.join(",") : undefined
    return { ...intent, liveState: { ...live, receipt: { ...live.receipt, parts }, lastRenderedHash, unsettledUntil } }
  }

  get #settleMs(): number {
    return this.transport.channel.adapter.capabilities.delivery?.settleMs ?? defaultSettleMs
  }
}
