import type { DeliveryEvent } from "../../schema/Events.js"
import { type DurableSendIntent, isSettled } from "../../schema/Intent.js"
import { conversationKey } from "../../schema/Keys.js"
import type { LifecycleService } from "../Lifecycle.js"
import type { Stall } from "./Gate.js"

export interface Watcher {
  readonly changed: (intent: DurableSendIntent) => void
  /** The intent, or one ahead of it in its conversation, has to wait. */
  readonly stalled?: (stall: Stall) => void
}

const conversationOf = (intent: DurableSendIntent) => conversationKey(intent.channel, intent.message.target)

const partsOf = (intent: DurableSendIntent | undefined) =>
  (intent?.receipt ?? intent?.partialReceipt)?.parts.length ?? 0

const endOf = ({ status }: DurableSendIntent): DeliveryEvent["type"] =>
  status === "sent" || status === "failed" || status === "cancelled" ? status : "parked"

/** Tells callers and listeners what becomes of intents. */
export class Watchers {
  readonly #watching = new Map<string, Map<string, ReadonlyArray<Watcher>>>()
  readonly #stalls = new Map<string, Stall>()

  constructor(private readonly lifecycle: LifecycleService) {}

  /** Returns the way to stop watching. */
  watch(intent: DurableSendIntent, watcher: Watcher): () => void {
    const { id } = intent
    const conversation = conversationOf(intent)
    const intents = this.#watching.get(conversation) ?? new Map<string, ReadonlyArray<Watcher>>()
    if (intents.size === 0) this.#watching.set(conversation, intents)
    const others = intents.get(id)
    intents.set(id, others ? [...others, watcher] : [watcher])
    return () => {
      const watchers = intents.get(id)
      if (!watchers?.includes(watcher)) return
      if (watchers.length > 1) intents.set(id, watchers.toSpliced(watchers.indexOf(watcher), 1))
      else intents.delete(id)
      if (intents.size === 0) this.#watching.delete(conversation)
    }
  }

  /** The watched intents of the conversations that match. */
  ids(matches: (conversation: string) => boolean): ReadonlyArray<string> {
    return [...this.#watching].flatMap(([conversation, intents]) => (matches(conversation) ? [...intents.keys()] : []))
  }

  stallOf(intent: DurableSendIntent): Stall | undefined {
    if (this.#stalls.size === 0) return undefined
    return this.#stalls.get(intent.id) ?? this.#stalls.get(conversationOf(intent))
  }

  /** For an intent that is in no lane, and so holds up no other. */
  stalledAlone(intent: DurableSendIntent, stall: Stall | undefined): void {
    if (stall === undefined) return void this.#stalls.delete(intent.id)
    this.#stalls.set(intent.id, stall)
    this.seen(intent)
  }

  stalled(conversation: string, stall: Stall | undefined): void {
    if (stall === undefined) return void this.#stalls.delete(conversation)
    this.#stalls.set(conversation, stall)
    for (const watchers of this.#watching.get(conversation)?.values() ?? []) {
      for (const watcher of watchers) watcher.stalled?.(stall)
    }
  }

  /** An intent has been stored, by this process if `before` is given or it is new. */
  changed(before: DurableSendIntent | undefined, after: DurableSendIntent): void {
    if (
      after.batch &&
      (before?.batch === undefined || isSettled(before)) &&
      !isSettled(after) &&
      !after.cancelRequested
    ) {
      this.#publish("queued", after)
    }

    if (partsOf(after) > partsOf(before)) this.#publish("part_sent", after)
    if (!isSettled(after)) {
      if (after.failure && after.failure.at !== before?.failure?.at) this.#publish("waiting", after)
    } else if (before === undefined || !isSettled(before) || before.status !== after.status)
      this.#publish(endOf(after), after)
    this.seen(after)
  }

  /** An intent has been read, after another process changed it. */
  seen(intent: DurableSendIntent): void {
    if (this.#watching.size === 0) return
    for (const watcher of this.#watching.get(conversationOf(intent))?.get(intent.id) ?? []) watcher.changed(intent)
  }

  #publish(type: DeliveryEvent["type"], intent: DurableSendIntent): void {
    this.lifecycle.delivery({
      type,
      channelName: intent.channel,
      chatId: intent.message.target.id,
      intentId: intent.id,
      turnId: intent.turnId,
      relation: intent.message.relation,
      platformMessageIds: (intent.receipt ?? intent.partialReceipt)?.platformMessageIds ?? [],
      failure: intent.failure,
      nextAttemptAt: intent.nextAttemptAt
    })
  }
}
