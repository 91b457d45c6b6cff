/**
 * A queue in which groups take turns, so that a group with many items holds up no other. An item's path names its
 * group, then its group within that one, and so on. Items with the same path keep their order.
 */
export class FairQueue<A> {
  size = 0
  readonly #items = new Set<A>()
  /** The group whose turn is next comes first. None of them is empty. */
  readonly #groups = new Map<string, FairQueue<A>>()

  /** Every path in one queue has the same length. */
  add([key, ...rest]: ReadonlyArray<string>, item: A): void {
    this.size++
    if (key === undefined) return void this.#items.add(item)
    const group = this.#groups.get(key) ?? new FairQueue<A>()
    this.#groups.set(key, group)
    group.add(rest, item)
  }

  /** False if the item is not in the queue. */
  delete([key, ...rest]: ReadonlyArray<string>, item: A): boolean {
    const group = key === undefined ? undefined : this.#groups.get(key)
    if (!(group ? group.delete(rest, item) : this.#items.delete(item))) return false
    if (key !== undefined && group?.size === 0) this.#groups.delete(key)
    this.size--
    return true
  }

  /** Takes out the item whose turn it is. Its group goes to the back. */
  take(): A | undefined {
    for (const [key, group] of this.#groups) {
      this.size--
      this.#groups.delete(key)
      if (group.size > 1) this.#groups.set(key, group)
      return group.take()
    }
    const [item] = this.#items
    if (item !== undefined && this.#items.delete(item)) this.size--
    return item
  }
}
