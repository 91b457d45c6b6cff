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

const anyOf = (characters: ReadonlyArray<string>) =>
  `[${characters.map((each) => each.replace(/\W/, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`)).join("")}]`

/**
 * Rules out most of a text at once. No markup begins with a letter, a digit, or a space that one of those follows. So
 * where that comes after a value's first letter, it has to be the value's second. An entity can stand for any character.
 */
const startsOf = (firsts: ReadonlyArray<string>, seconds: ReadonlyArray<string>) => {
  const signs = firsts.filter((each) => /[^a-z\d]/i.test(each))
  return new RegExp(`${anyOf(["&", ...signs])}|${anyOf(firsts)}(?:(?=${anyOf(seconds)})|(?! ?[a-zA-Z\\d]))`, "g")
}

/** A value that was added twice stays until it has been removed twice. */
export class SortedValues {
  readonly #values: Array<string> = []
  /** The first and the second character of each value that was ever added. */
  readonly #firsts = new Set<string>()
  readonly #seconds = new Set<string>()
  #starts: RegExp | undefined

  get all(): ReadonlyArray<string> {
    return this.#values
  }

  get root(): Branch {
    return { from: 0, to: this.#values.length, depth: 0 }
  }

  add(value: string): void {
    this.#values.splice(this.#placeOf(value), 0, value)
    this.#firsts.add(value.charAt(0))
    this.#seconds.add(value.charAt(1))
    this.#starts = undefined
  }

  remove(value: string): void {
    const place = this.#placeOf(value)
    if (this.#values[place] === value) this.#values.splice(place, 1)
  }

  /** The next place from `from` on where a value may begin, as it is or behind markup. It is -1 if there is none. */
  nextStart(text: string, from: number): number {
    const starts = (this.#starts ??= startsOf([...this.#firsts], [...this.#seconds]))
    starts.lastIndex = from
    return starts.test(text) ? starts.lastIndex - 1 : -1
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
