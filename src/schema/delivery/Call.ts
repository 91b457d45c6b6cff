import { hash } from "node:crypto"
import { plainFallback, type RenderedMessageUnit } from "../Batch.js"
import { type DurableSendIntent, isText, standingParts } from "../Intent.js"
import type { MessageReceiptPart } from "../Receipt.js"

/** One step of a delivery. All but `keep` are a call to the platform. */
export type Call =
  | { readonly op: "draft" | "send"; readonly unit: RenderedMessageUnit }
  | { readonly op: "edit" | "keep"; readonly unit: RenderedMessageUnit; readonly part: MessageReceiptPart }
  | { readonly op: "delete"; readonly part: MessageReceiptPart }

export const renderedHash = (unit: RenderedMessageUnit): string =>
  hash("sha1", JSON.stringify(unit.payload), "base64url").slice(0, 16)

const callFor = (intent: DurableSendIntent, rendered: RenderedMessageUnit): Call => {
  const notice = intent.call?.notice
  const meant: RenderedMessageUnit = notice ? { ...rendered, kind: "text", payload: notice } : rendered
  const unit = (intent.call?.plain && plainFallback(meant)) || meant
  const live = intent.liveState
  // Once one unit has gone as a new message, the rest must follow it to stay in order.
  const inPlace = (live?.canFinalizeInPlace ?? true) && (intent.reused ?? 0) === intent.unit && isText(rendered)
  const part = inPlace ? standingParts(intent)[intent.unit] : undefined
  if (part === undefined) return { op: "send", unit }
  const shown = live?.mode === "partial" && live.unsettledUntil === undefined ? live.lastRenderedHash : undefined
  return { op: shown?.split(",")[intent.unit] === renderedHash(unit) ? "keep" : "edit", unit, part }
}

/** What a sealed intent does next: account for its preview, deliver each unit, and remove what is left over. */
export const nextCall = (intent: DurableSendIntent): Call | undefined => {
  const draft = intent.liveState?.draft
  if (draft !== undefined) return { op: "draft", unit: draft.unit }
  const unit = intent.cancelRequested ? undefined : intent.batch?.units[intent.unit]
  if (unit !== undefined) return callFor(intent, unit)
  // An edit whose text is all written is past cancelling, and must still remove the parts that it has no use for.
  const isWritten = intent.unit > 0 && intent.unit === intent.batch?.units.length
  if (intent.cancelRequested && intent.replaces !== undefined && !isWritten) return undefined
  const part = standingParts(intent)[(intent.reused ?? 0) + (intent.removed ?? 0)]
  return part && { op: "delete", part }
}

/** Names a call within its intent. A platform's idempotency key is made from this. */
export const callName = (intent: DurableSendIntent, call: Call): string => {
  if (call.op === "delete") return `delete/${call.part.index}`
  if (intent.call?.notice) return `notice/${call.unit.index}`
  return `${call.op}/${call.unit.index}${intent.call?.written ? "/again" : ""}`
}
