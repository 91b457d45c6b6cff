/** A bounded queue that never makes its writer wait. When it is full it loses what is `cheap` first, then the oldest. */
export class Backlog<A> {
  /** How many items have been lost. */
  lost = 0
  readonly #items = new Set<A>()
  readonly #cheap = new Set<A>()

  constructor(private readonly capacity: number) {}

  get size(): number {
    return this.#items.size
  }

  offer(item: A, cheap: boolean): void {
    if (this.#items.size >= this.capacity) {
      this.lost++
      if (cheap) return
      const [victim] = this.#cheap.size > 0 ? this.#cheap : this.#items
      if (victim !== undefined) this.#remove(victim)
    }
    this.#items.add(item)
    if (cheap) this.#cheap.add(item)
  }

  /** Takes each item as it is reached, those that arrive meanwhile too. */
  *drain(): Generator<A> {
    for (const item of this.#items) {
      this.#remove(item)
      yield item
    }
  }

  #remove(item: A): void {
    this.#items.delete(item)
    this.#cheap.delete(item)
  }
}
