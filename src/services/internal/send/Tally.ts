import type { Rate } from "../../../schema/Capabilities.js"

/** A clock is corrected by small steps now and then. A larger step back starts the pacing afresh. */
export const setBackMs = 5000

/**
 * The calls that count against some rates. The platform counts a call when it arrives, which may be at any moment until
 * we have its response. So a call keeps its place while it is under way, and for a whole period after it has ended.
 */
export class Tally {
  /** Calls that have been promised a place, and have not begun. */
  booked = 0
  underWay = 0
  /** When the latest calls ended, oldest first. */
  readonly #ended: Array<number> = []

  /** The soonest that one more call can be booked. */
  freeAt(rates: ReadonlyArray<Rate>, now: number): number {
    return this.#freeAt(rates, now, this.booked + this.underWay)
  }

  /** Whether a call that began now would keep to the rates. Bookings play no part in that. */
  allows(rates: ReadonlyArray<Rate>, now: number): boolean {
    return this.#freeAt(rates, now, this.underWay) <= now
  }

  end(rates: ReadonlyArray<Rate>, now: number): void {
    this.underWay--
    this.#ended.push(now)
    this.#ended.splice(0, this.#ended.length - Math.max(0, ...rates.map(({ count }) => count)))
  }

  #freeAt(rates: ReadonlyArray<Rate>, now: number, taken: number): number {
    // Once the clock is set back, past calls would seem to lie ahead, and hold their places until it had caught up.
    if ((this.#ended.at(-1) ?? now) > now + setBackMs) this.#ended.length = 0
    let freeAt = now
    for (const { count, perMs } of rates) {
      const lastToLeave = count > taken ? this.#ended.at(taken - count) : now
      if (lastToLeave !== undefined) freeAt = Math.max(freeAt, lastToLeave + perMs)
    }
    return freeAt
  }
}
