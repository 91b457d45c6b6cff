import { rateLimitMs } from "../../../schema/delivery/FailurePolicy.js"
import type { ChannelError, DeliveryFailure } from "../../../schema/Failure.js"
import type { MessageTarget } from "../../../schema/Message.js"

/** A reason not to call the platform yet. */
export interface Delay {
  readonly until: number
  /** Absent for our own pacing. */
  readonly failure?: DeliveryFailure | undefined
}

/** The key of a hold on the whole account. No chat has an empty id. */
const wholeAccount = ""

const longestTrialGapMs = 60_000

/** Says when one account must leave its platform alone: it was told to wait, or the platform is away. */
export class Throttle {
  readonly #holds = new Map<string, Delay>()
  #outage: { readonly since: number; readonly failure: DeliveryFailure; until: number } | undefined
  #sweepAt = 1000

  constructor(private readonly onRecovered: () => void) {}

  /** The failure that holds the whole account, if one does. */
  get outage(): DeliveryFailure | undefined {
    return this.#outage?.failure
  }

  /** For a channel whose settings have changed. Other credentials may work, so an outage ends here. */
  restart(): void {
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

  /** Why a message cannot go now. */
  delay(target: MessageTarget, now: number): Delay | undefined {
    return this.held(target.id, now) ?? (this.#nextTrialAt(now) > now ? this.#outage : undefined)
  }

  /** Whether one more chat could only wait. An outage that no chat is still making trials of does not count. */
  isBusy(now: number): boolean {
    return this.held(wholeAccount, now) !== undefined || now < this.#nextTrialAt(now) + 1000
  }

  /** A message with no `delay` is about to go. During an outage it is the trial, and the others wait for its result. */
  noteTrial(now: number): void {
    if (this.#outage) this.#outage.until = now + this.#trialGap(now)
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

  #nextTrialAt(now: number): number {
    if (this.#outage === undefined) return Number.NEGATIVE_INFINITY
    // No gap is this long, so the clock has been set back.
    if (this.#outage.until > now + longestTrialGapMs) this.#outage.until = now
    return this.#outage.until
  }

  /** Trials thin out as an outage lasts. Platforms ban accounts that keep offering bad credentials. */
  #trialGap(now: number): number {
    const [least, most] = this.#outage?.failure.kind === "auth" ? [2000, longestTrialGapMs] : [250, 5000]
    return Math.min(most, Math.max(least, Math.round((now - (this.#outage?.since ?? now)) / 4)))
  }

  /** Forgets the holds that are over, whenever their number has doubled. */
  #sweep(now: number): void {
    if (this.#holds.size < this.#sweepAt) return
    for (const [id, { until }] of this.#holds) if (until <= now) this.#holds.delete(id)
    this.#sweepAt = Math.max(1000, 2 * this.#holds.size)
  }
}
