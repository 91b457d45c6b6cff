import type { MessageCapabilities, Rate } from "../../../schema/Capabilities.js"
import { type Priority, priorities } from "../../../schema/delivery/Priority.js"
import { isRoomish, type MessageTarget } from "../../../schema/Message.js"
import { FairQueue } from "../runtime/FairQueue.js"
import type { TimersService } from "../runtime/Timers.js"
import { setBackMs, Tally } from "./Tally.js"

/** A wish to make one call. */
export interface CallRequest {
  /** Tells its booking from the others. */
  readonly id: string | symbol
  readonly target: MessageTarget
  readonly priority: Priority
  /** The copies of broadcasts take their turns as one sender, so that they hold up no other bulk send. */
  readonly isBroadcast?: boolean
}

interface Waiter {
  readonly request: CallRequest
  readonly wake: () => void
}

interface Chat {
  readonly calls: Tally
  /** When its latest call began. */
  calledAt: number
  /** A message is waiting for this moment. */
  wantedAt: number
}

/** A booking that is not used in this time is given up, and a call that has lasted this long is taken to have arrived. */
const lapseMs = 1000

/** A bulk send that waits is passed over at most this often, so it has a tenth of the calls. */
const mostPassedOver = 9

const bulkFirst: ReadonlyArray<Priority> = ["urgent", "bulk", "answer", "preview", "extra"]

export const isOptional = (priority: Priority): boolean => priority === "preview" || priority === "extra"

/** The same rates, with some places of each left free. */
const leaving = (rates: ReadonlyArray<Rate>, places: (count: number) => number): ReadonlyArray<Rate> =>
  rates.map(({ count, perMs }) => ({ count: Math.max(1, count - places(count)), perMs }))

/**
 * Shares one account's published rates among its calls. A call is booked first, at once if there is room and otherwise
 * from a line, and the rates are checked again when it starts. Without rates, every call is booked at once.
 */
export class Scheduler {
  #rates: MessageCapabilities["pacing"]
  readonly #account = new Tally()
  readonly #extras = new Tally()
  readonly #chats = new Map<string, Chat>()
  /** The way to give up each booking. */
  readonly #bookings = new Map<CallRequest["id"], () => void>()
  readonly #lines: Record<Priority, FairQueue<Waiter>> = {
    urgent: new FairQueue(),
    answer: new FairQueue(),
    preview: new FairQueue(),
    extra: new FairQueue(),
    bulk: new FairQueue()
  }
  #passedOver = 0
  #cancelTimer = () => {}
  #sweepAt = 1000

  constructor(
    private readonly timers: TimersService,
    /** How many nodes share the account's rates. */
    private readonly nodes: () => number
  ) {}

  get hasRates(): boolean {
    return this.#rates !== undefined
  }

  /** How many messages wait in line. */
  get backlog(): number {
    return this.#lines.urgent.size + this.#lines.answer.size + this.#lines.bulk.size
  }

  setRates(rates: MessageCapabilities["pacing"]): void {
    this.#rates = rates
    this.#serve()
  }

  /** When a request's chat has room for it, if that is not now. Only then can it be booked, or join the line. */
  chatBusyUntil({ id, target, priority }: CallRequest, now: number): number | undefined {
    const chat = this.#rates && !this.#bookings.has(id) && this.#chats.get(target.id)
    if (!chat) return undefined
    if (chat.calledAt > now + setBackMs) return void this.#chats.delete(target.id)
    const rates = this.#chatRates(target)
    if (!isOptional(priority)) {
      const until = chat.calls.freeAt(rates, now)
      return until > now ? (chat.wantedAt = until) : undefined
    }
    // What could be left out leaves a place for the final, and gives way to one that waits. Extras are also spread evenly.
    const gaps = priority === "extra" ? rates.map(({ count, perMs }) => Math.ceil(perMs / count)) : []
    const allButOne = leaving(rates, () => 1)
    const until = Math.max(chat.calls.freeAt(allButOne, now), chat.wantedAt + 100, chat.calledAt + Math.max(0, ...gaps))
    return until > now ? until : undefined
  }

  /** The soonest that the account has room for a call of this priority. */
  accountFreeAt(priority: Priority, now: number): number {
    const rates = this.#accountRates()
    const mayFill = priority === "urgent" || priority === "answer" || (priority === "bulk" && this.#isBulkDue)
    // A tenth is left for the next answer, since some rates take a minute to free a place.
    const freeAt = this.#account.freeAt(mayFill ? rates : leaving(rates, (count) => Math.round(count / 10)), now)
    if (priority !== "extra") return freeAt
    // Many chats may be about to have their finals, so extras get half at most.
    const half = leaving(rates, (count) => Math.floor(count / 2))
    return Math.max(freeAt, this.#extras.freeAt(half, now))
  }

  /** Books a place, if there is room and nobody is ahead in line. It is also true if the request has one already. */
  book(request: CallRequest): boolean {
    if (this.#rates === undefined || this.#bookings.has(request.id)) return true
    const now = this.timers.now()
    const ahead = this.#order.slice(0, this.#order.indexOf(request.priority) + 1)
    const isNext = ahead.every((priority) => this.#lines[priority].size === 0)
    return isNext && this.accountFreeAt(request.priority, now) <= now && this.#bookInChat(request, now)
  }

  /**
   * Waits in line for the account's rate, and returns the way to leave. When `wake` is called the request is booked,
   * unless its chat has filled up meanwhile.
   */
  join(request: CallRequest, wake: () => void): () => void {
    const line = this.#lines[request.priority]
    const path = [request.isBroadcast ? "broadcast" : "", request.target.id]
    const waiter = { request, wake }
    line.add(path, waiter)
    // A line that had others in it is being waited for already.
    if (line.size === 1) this.#serve()
    return () => void line.delete(path, waiter)
  }

  /** Gives up a booking that will not be used, if there is one. */
  release(id: CallRequest["id"]): void {
    const giveUp = this.#bookings.get(id)
    if (giveUp === undefined) return
    giveUp()
    this.#serve()
  }

  /**
   * Turns a booking into a call that is made now, and returns what to call when that has ended. It gives undefined if
   * the call would pass a rate, which can happen when a slow commit or a pause of the process has outlasted the booking.
   */
  start(request: CallRequest): (() => void) | undefined {
    this.#bookings.get(request.id)?.()
    const now = this.timers.now()
    const tallies = this.#talliesOf(request, now)
    if (!tallies.every(([tally, rates]) => tally.allows(rates, now))) {
      this.#serve()
      return undefined
    }
    for (const [tally] of tallies) tally.underWay++
    this.#chatOf(request.target, now).calledAt = now
    const end = () => {
      for (const [tally, rates] of tallies.splice(0)) tally.end(rates, this.timers.now())
      cancelLapse()
    }
    // After a pause this timer is late, and so is the request that the pause has kept from leaving.
    const cancelLapse = this.timers.after(lapseMs, end)
    return end
  }

  get #isBulkDue(): boolean {
    return this.#passedOver >= mostPassedOver
  }

  get #order(): ReadonlyArray<Priority> {
    return this.#isBulkDue ? bulkFirst : priorities
  }

  /** Books for those in line while there is room, and comes back when there can be more. */
  #serve(): void {
    this.#cancelTimer()
    const now = this.timers.now()
    for (let waiter = this.#takeNext(now); waiter; waiter = this.#takeNext(now)) {
      this.#bookInChat(waiter.request, now)
      waiter.wake()
    }
    const waiting = priorities.filter((priority) => this.#lines[priority].size > 0)
    if (waiting.length === 0) return
    const next = Math.min(...waiting.map((priority) => this.accountFreeAt(priority, now)))
    this.#cancelTimer = this.timers.after(Math.ceil(next - now), () => this.#serve())
  }

  #takeNext(now: number): Waiter | undefined {
    const next = this.#order.find((each) => this.#lines[each].size > 0 && this.accountFreeAt(each, now) <= now)
    return next && this.#lines[next].take()
  }

  /** Books a request that the account has room for, unless its chat has none. */
  #bookInChat(request: CallRequest, now: number): boolean {
    if (this.#bookings.has(request.id)) return true
    if (this.chatBusyUntil(request, now) !== undefined) return false
    const tallies = this.#talliesOf(request, now)
    for (const [tally] of tallies) tally.booked++
    const cancelLapse = this.timers.after(lapseMs, () => this.release(request.id))
    this.#bookings.set(request.id, () => {
      for (const [tally] of tallies) tally.booked--
      this.#bookings.delete(request.id)
      cancelLapse()
    })
    this.#passedOver = request.priority !== "bulk" && this.#lines.bulk.size > 0 ? this.#passedOver + 1 : 0
    return true
  }

  /** What a call counts against. */
  #talliesOf({ target, priority }: CallRequest, now: number): Array<readonly [Tally, ReadonlyArray<Rate>]> {
    const rates = this.#accountRates()
    const ofAccount = priority === "extra" ? [this.#account, this.#extras] : [this.#account]
    return [[this.#chatOf(target, now).calls, this.#chatRates(target)], ...ofAccount.map((of) => [of, rates] as const)]
  }

  #chatOf({ id }: MessageTarget, now: number): Chat {
    const known = this.#chats.get(id)
    if (known) return known
    this.#sweep(now)
    const chat = { calls: new Tally(), calledAt: Number.NEGATIVE_INFINITY, wantedAt: Number.NEGATIVE_INFINITY }
    this.#chats.set(id, chat)
    return chat
  }

  #chatRates(target: MessageTarget): ReadonlyArray<Rate> {
    return [...(this.#rates?.chat ?? []), ...((isRoomish(target) && this.#rates?.room) || [])]
  }

  #accountRates(): ReadonlyArray<Rate> {
    return (this.#rates?.account ?? []).map(({ count, perMs }) => {
      const share = Math.max(1, Math.floor(count / this.nodes()))
      return { count: share, perMs: Math.max(perMs, (perMs * share * this.nodes()) / count) }
    })
  }

  /** Forgets chats that have gone quiet, whenever their number has doubled. */
  #sweep(now: number): void {
    if (this.#chats.size < this.#sweepAt) return
    const oneEach = [...(this.#rates?.chat ?? []), ...(this.#rates?.room ?? [])].map((rate) => ({ ...rate, count: 1 }))
    for (const [id, { calls }] of this.#chats) if (calls.freeAt(oneEach, now) <= now) this.#chats.delete(id)
    this.#sweepAt = Math.max(1000, 2 * this.#chats.size)
  }
}
