/**
 * A sorted list of strings, read as a prefix tree. The values that share a prefix lie side by side, so a search follows
 * a text through all of them at once, and its cost hardly grows with their number.
 */

/** The values from `from` up to `to`, which is left out. They all begin with the same `depth` characters. */
export interface Branch {
  readonly from: number
  readonly to: number
  readonly depth: number
}

/** The first place in a stretch of `values` where `isBefore` is no longer true. */
const boundary = (values: ReadonlyArray<string>, from: number, to: number, isBefore: (value: string) => boolean) => {
  let [low, high] = [from, to]
  while (low < high) {
    const middle = (low + high) >>> 1
    if (isBefore(values[middle] ?? "")) low = middle + 1
    else high = middle
  }
  return low
}

/** A value that was added twice stays until it has been removed twice. */
export class SortedValues {
  readonly #values: Array<string> = []
  /** The first character of each value that was ever added. */
  readonly #initials = new Set<number>()

  get all(): ReadonlyArray<string> {
    return this.#values
  }

  get root(): Branch {
    return { from: 0, to: this.#values.length, depth: 0 }
  }

  add(value: string): void {
    this.#values.splice(this.#placeOf(value), 0, value)
    this.#initials.add(value.charCodeAt(0))
  }

  remove(value: string): void {
    const place = this.#placeOf(value)
    if (this.#values[place] === value) this.#values.splice(place, 1)
  }

  /** False if no value begins with the character at this place of a text. It rules most places out at once. */
  mayBeginAt(text: string, at: number): boolean {
    return this.#initials.has(text.charCodeAt(at))
  }

  /** The shortest value of a branch. */
  first({ from }: Branch): string {
    return this.#values[from] ?? ""
  }

  /** Whether the prefix that a branch shares is itself a value. */
  isWhole(branch: Branch): boolean {
    return branch.from < branch.to && this.first(branch).length === branch.depth
  }

  /** The part of a branch whose values go on with `next`. It may be empty. */
  narrow({ from, to, depth }: Branch, next: string): Branch {
    const end = depth + next.length
    const start = boundary(this.#values, from, to, (value) => value.slice(depth, end) < next)
    const stop = boundary(this.#values, start, to, (value) => value.startsWith(next, depth))
    return { from: start, to: stop, depth: end }
  }

  /** The length of the longest value that stands at this place of a text, or 0. */
  longestAt(text: string, at: number): number {
    let longest = 0
    for (let branch = this.root; branch.from < branch.to && at + branch.depth < text.length; ) {
      branch = this.narrow(branch, text.charAt(at + branch.depth))
      if (this.isWhole(branch)) longest = branch.depth
    }
    return longest
  }

  #placeOf(value: string): number {
    return boundary(this.#values, 0, this.#values.length, (each) => each < value)
  }
}
