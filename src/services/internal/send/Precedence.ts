/** Keeps a message that somebody waits for from being held up by bulk sends: those of other chats, and of its own. */

import { goesBefore, isBroadcast, type Priority, priorityOf } from "../../../schema/delivery/Priority.js"
import type { DurableSendIntent as Intent } from "../../../schema/Intent.js"
import { conversationKey } from "../../../schema/Keys.js"
import type { Lane } from "../queue/Lane.js"
import type { Lanes } from "../queue/Lanes.js"
import type { CallRequest } from "./Scheduler.js"

/**
 * How many lanes may be open before a message's lane is left in the store, if it could only wait. Broadcasts are left
 * there first, at the bound that every queue has.
 */
const mostLanes = (priority: Priority) => (priority === "bulk" ? 2048 : 16_384)

/** What an intent asks of its account's scheduler for its next call. */
export const requestFor = (intent: Intent, priority = priorityOf(intent)): CallRequest => ({
  id: intent.id,
  target: intent.message.target,
  priority,
  isBroadcast: priority === "bulk" && isBroadcast(intent)
})

/** A conversation keeps its order, so the messages in a lane go with the priority of the most pressing one behind them. */
export class Precedence {
  readonly #awaited = new WeakMap<Lane, { readonly id: string; readonly priority: Priority }>()

  constructor(private readonly lanes: Lanes<Intent>) {}

  /** Opens the lane of an intent's conversation, and lends the intent's priority to whatever is ahead of it there. */
  hurry(intent: Intent, priority = priorityOf(intent)): void {
    if (priority === "bulk" && isBroadcast(intent)) return
    const lane = this.lanes.open(conversationKey(intent.channel, intent.message.target), mostLanes(priority))
    if (lane === undefined || !goesBefore(priority, this.#awaited.get(lane)?.priority ?? "bulk")) return
    this.#awaited.set(lane, { id: intent.id, priority })
    lane.signal()
  }

  /** The priority of the first of `front`, which are the intents that a lane's worker has read. */
  of(lane: Lane, front: ReadonlyArray<Intent>): Priority {
    const lent = this.#awaited.get(lane)?.priority ?? "bulk"
    return front.map(priorityOf).reduce((best, each) => (goesBefore(each, best) ? each : best), lent)
  }

  /** An intent has left its lane, so it lends nothing any more. */
  settled(lane: Lane, { id }: Intent): void {
    if (this.#awaited.get(lane)?.id === id) this.#awaited.delete(lane)
  }
}
