/** A bounded queue that never makes its writer wait. When it is full it loses what is `cheap` first, then the oldest. */
export class ListenerQueue<A> {
  /** How many items have been lost. */
  lost = 0
  #items: Array<A> = []
  #next = 0

  constructor(
    private readonly capacity: () => number,
    private readonly isCheap: (item: A) => boolean
  ) {}

  get size(): number {
    return this.#items.length - this.#next
  }

  offer(item: A): void {
    if (this.size >= this.capacity()) {
      if (this.isCheap(item)) {
        this.lost++
        return
      }
      this.#shed()
    }
    this.#items.push(item)
  }

  take(): A | undefined {
    const item = this.#items[this.#next]
    if (item !== undefined && (++this.#next === this.#items.length || this.#next >= this.capacity())) {
      this.#items = this.#items.slice(this.#next)
      this.#next = 0
    }
    return item
  }

  /** Makes room for many items at once, so that a full backlog costs little for each. */
  #shed(): void {
    const waiting = this.#items.slice(this.#next)
    const dear = waiting.filter((item) => !this.isCheap(item))
    this.#items = dear.length < waiting.length ? dear : dear.slice(Math.ceil(dear.length / 100))
    this.#next = 0
    this.lost += waiting.length - this.#items.length
  }
}
