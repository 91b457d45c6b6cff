import type { MessageCapabilities, Rate } from "../../../schema/Capabilities.js"
import type { ChannelError, DeliveryFailure } from "../../../schema/Failure.js"
import { rateLimitMs } from "../../../schema/FailurePolicy.js"
import { isRoomish, type MessageTarget } from "../../../schema/Message.js"

/** A reason not to call the platform yet. */
export interface Delay {
  readonly until: number
  /** Absent for our own pacing. */
  readonly failure?: DeliveryFailure | undefined
}

/** The key of a hold on the whole account. No chat has an empty id. */
export const wholeAccount = ""

/** When `calls`, oldest first, next leave room under every rate, with `spare` places left over. */
const freeAt = (calls: ReadonlyArray<number>, rates: ReadonlyArray<Rate>, spare = 0): number =>
  Math.max(0, ...rates.map(({ count, perMs }) => (calls.at(-Math.max(1, count - spare)) ?? -perMs) + perMs))

const record = (calls: Array<number>, rates: ReadonlyArray<Rate>, at: number): void => {
  calls.push(at)
  calls.splice(0, calls.length - Math.max(0, ...rates.map(({ count }) => count)))
}

/** A transaction's time can be a little old. A larger step back is the clock's own. */
const setBackMs = 5000

interface Chat {
  readonly calls: Array<number>
  /** A final is waiting for this moment. */
  wantedAt: number
}

/** Says when one account may call its platform. Sends, edits and typing all draw on it. */
export class Throttle {
  readonly #holds = new Map<string, Delay>()
  readonly #chats = new Map<string, Chat>()
  readonly #accountCalls: Array<number> = []
  #outage: { readonly since: number; readonly failure: DeliveryFailure; until: number } | undefined
  #sweepAt = 1000
  #latest = 0

  constructor(
    private rates: MessageCapabilities["pacing"],
    private readonly nodes: () => number,
    private readonly onRecovered: () => void
  ) {}

  /** The failure that holds the whole account, if one does. */
  get outage(): DeliveryFailure | undefined {
    return this.#outage?.failure
  }

  /** For a channel whose settings have changed. Other credentials may work, so an outage ends here. */
  restart(rates: MessageCapabilities["pacing"]): void {
    this.rates = rates
    this.#outage = undefined
  }

  hold(chat: string, until: number, failure: DeliveryFailure): void {
    if (until > (this.#holds.get(chat)?.until ?? 0)) this.#holds.set(chat, { until, failure })
    this.#sweep(failure.at)
  }

  /** A wait that the platform has told us to keep. */
  held(chat: string, now: number): Delay | undefined {
    if (this.#holds.size === 0) return undefined
    const [own, all] = [this.#holds.get(chat), this.#holds.get(wholeAccount)]
    const longest = (own?.until ?? 0) > (all?.until ?? 0) ? own : all
    return longest && longest.until > now ? longest : undefined
  }

  /** Why a final cannot go now. */
  delay(target: MessageTarget, now: number): Delay | undefined {
    this.#followClock(now)
    const delay = this.held(target.id, now) ?? (this.#outage && this.#outage.until > now ? this.#outage : undefined)
    const chat = this.#chats.get(target.id)
    if (delay || chat === undefined) return delay
    const until = freeAt(chat.calls, this.#chatRates(target))
    if (until <= now) return undefined
    chat.wantedAt = until
    return { until }
  }

  /** When the account as a whole is next free. */
  accountFreeAt(now: number): number {
    const paced = this.rates?.account ? freeAt(this.#accountCalls, this.#accountRates()) : 0
    return Math.max(now, paced, this.#outage?.until ?? 0, this.held(wholeAccount, now)?.until ?? 0)
  }

  /** Whether one more chat could only wait. An outage that no chat is still making trials of does not count. */
  isBusy(now: number): boolean {
    this.#followClock(now)
    return this.accountFreeAt(now) > now || (this.#outage !== undefined && now < this.#outage.until + 1000)
  }

  /** Books a call for a final that has no `delay`, and says when it may be made. Chats are served in turn. */
  book(target: MessageTarget, now: number): number {
    // During an outage this call is the trial, and the others wait for its result.
    if (this.#outage) this.#outage.until = now + this.#trialGap(now)
    if (this.rates === undefined) return now
    const at = Math.max(now, freeAt(this.#accountCalls, this.#accountRates()))
    const chat = this.#chats.get(target.id) ?? { calls: [], wantedAt: -1 }
    this.#chats.set(target.id, chat)
    record(chat.calls, this.#chatRates(target), at)
    record(this.#accountCalls, this.#accountRates(), at)
    this.#sweep(now)
    return at
  }

  /** Books a call that could be left out, if there is room for it. */
  bookSpare(target: MessageTarget, now: number): boolean {
    const hasSpare = this.hasSpare(target, now)
    if (hasSpare) this.book(target, now)
    return hasSpare
  }

  /** Whether there is room for a call now, and still room for a final after it. */
  hasSpare(target: MessageTarget, now: number): boolean {
    this.#followClock(now)
    if (this.#outage || this.held(target.id, now)) return false
    const { calls, wantedAt } = this.#chats.get(target.id) ?? { calls: [], wantedAt: -1 }
    const rates = this.#chatRates(target)
    const evenly = rates.map(({ count, perMs }) => ({ count: 1, perMs: perMs / count }))
    // Many chats may be about to have a final, so half of the account's rate is kept for them.
    const half = this.#accountRates().map(({ count, perMs }) => ({ count: Math.ceil(count / 2), perMs }))
    const at = Math.max(freeAt(calls, rates, 1), freeAt(calls, evenly), freeAt(this.#accountCalls, half))
    return at <= now && (wantedAt < 0 || now > wantedAt + 100)
  }

  /** Learns from a call's outcome. Returns the hold that it began, if any. */
  observe(
    target: MessageTarget,
    error: ChannelError | undefined,
    now: number
  ): { chat: string; until: number } | undefined {
    const failure = error && { kind: error.kind, message: error.message, at: now }
    if (failure && (failure.kind === "auth" || (failure.kind === "transient" && error.scope === "account"))) {
      this.#outage = { since: this.#outage?.since ?? now, failure, until: now }
      this.#outage.until += this.#trialGap(now)
    } else if (this.#outage && failure?.kind !== "unknown") {
      this.#outage = undefined
      this.onRecovered()
    }
    if (!failure || error.kind !== "rate_limit") return undefined
    const chat = error.scope === "account" ? wholeAccount : target.id
    const until = now + rateLimitMs(error)
    this.hold(chat, until, failure)
    return { chat, until: this.#holds.get(chat)?.until ?? until }
  }

  /** Once the clock is set back, past calls would seem to lie ahead, and hold the account until it had caught up. */
  #followClock(now: number): void {
    if (now >= this.#latest) this.#latest = now
    if (now > this.#latest - setBackMs) return
    this.#latest = now
    this.#chats.clear()
    this.#accountCalls.length = 0
    if (this.#outage) this.#outage.until = now
  }

  /** Trials thin out as an outage lasts. Platforms ban accounts that keep offering bad credentials. */
  #trialGap(now: number): number {
    const [least, most] = this.#outage?.failure.kind === "auth" ? [2000, 60_000] : [250, 5000]
    return Math.min(most, Math.max(least, Math.round((now - (this.#outage?.since ?? now)) / 4)))
  }

  #chatRates(target: MessageTarget): ReadonlyArray<Rate> {
    return [...(this.rates?.chat ?? []), ...((isRoomish(target) && this.rates?.room) || [])]
  }

  #accountRates(): ReadonlyArray<Rate> {
    return (this.rates?.account ?? []).map(({ count, perMs }) => {
      const share = Math.max(1, Math.floor(count / this.nodes()))
      return { count: share, perMs: Math.max(perMs, (perMs * share * this.nodes()) / count) }
    })
  }

  /** Forgets chats that have gone quiet, whenever the maps have doubled. */
  #sweep(now: number): void {
    if (this.#chats.size + this.#holds.size < this.#sweepAt) return
    const longest = Math.max(0, ...[...(this.rates?.chat ?? []), ...(this.rates?.room ?? [])].map(({ perMs }) => perMs))
    for (const [id, { calls }] of this.#chats) if ((calls.at(-1) ?? 0) + longest < now) this.#chats.delete(id)
    for (const [id, { until }] of this.#holds) if (until <= now) this.#holds.delete(id)
    this.#sweepAt = Math.max(1000, 2 * (this.#chats.size + this.#holds.size))
  }
}
