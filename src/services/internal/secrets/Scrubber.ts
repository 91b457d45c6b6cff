/** Finds secrets in text and in data, and takes them out. */
import { asShown, sightings, unfinishedSightings } from "../../../schema/text/Sighting.js"
import { SortedValues } from "../../../schema/text/SortedValues.js"

export interface Scrubber {
  readonly scrub: (text: string) => string
  /** For text that is still growing: an ending that may be the start of a secret is held back. */
  readonly scrubPartial: (text: string) => string
  /** For text that goes out in pieces: what may go now, and the ending to put before the next piece. */
  readonly scrubPiece: (text: string) => readonly [safe: string, held: string]
  /** Whether these bytes hold a secret. A file cannot be scrubbed as text is, since that may corrupt it. */
  readonly isIn: (bytes: Buffer) => boolean
}

/** A shorter value would match ordinary words. */
const shortest = 6

const redacted = "[redacted]"

const searchable = (values: ReadonlyArray<string>) => [...new Set(values)].filter(({ length }) => length >= shortest)

/** The trip through bytes mends half a surrogate pair, which cannot be URL-encoded. */
const spellings = (value: string) =>
  searchable([value, encodeURIComponent(Buffer.from(value).toString()), JSON.stringify(value).slice(1, -1)])

// Rendering takes markup away, so a secret is also looked for as a reader would see it.
const shownForms = (written: ReadonlyArray<string>) => searchable(written.map(asShown))

interface Stretch {
  readonly start: number
  readonly end: number
}

/** Secrets that come and go. What it costs to search a text hardly depends on how many there are. */
export class SecretSet {
  readonly #written = new SortedValues()
  readonly #shown = new SortedValues()
  #longest = 0

  constructor(values: ReadonlyArray<string> = []) {
    this.add(values)
  }

  /** Returns the way to take the values out again. */
  add(values: ReadonlyArray<string>): () => void {
    const written = values.flatMap(spellings)
    const shown = shownForms(written)
    for (const form of written) this.#written.add(form)
    for (const form of shown) this.#shown.add(form)
    this.#longest = written.reduce((longest, { length }) => Math.max(longest, length), this.#longest)
    return () => {
      for (const form of written) this.#written.remove(form)
      for (const form of shown) this.#shown.remove(form)
    }
  }

  /** The stretches of a text that are a secret, or would show one. */
  find(text: string): ReadonlyArray<Stretch> {
    if (this.#longest === 0) return []
    const found: Array<Stretch> = [...sightings(text, this.#shown)]
    const written = this.#written
    for (let start = written.nextStart(text, 0); start !== -1; start = written.nextStart(text, start + 1)) {
      const length = written.longestAt(text, start)
      if (length > 0) found.push({ start, end: start + length })
    }
    return found
  }

  /** Where an ending begins that may become a secret and already shows `atLeast` characters of one, or else the text's end. */
  startOfUnfinished(text: string, atLeast: number): number {
    if (this.#longest === 0) return text.length
    const startIn = (values: SortedValues) =>
      unfinishedSightings(text, values, this.#longest).find(({ shown }) => shown >= atLeast)?.start ?? text.length
    return Math.min(startIn(this.#written), startIn(this.#shown))
  }

  isIn(bytes: Buffer): boolean {
    return this.#written.all.some((form) => bytes.includes(form))
  }
}

/** A scrubber of whatever these sets hold at the time. */
export const scrubberOf = (...sets: ReadonlyArray<SecretSet>): Scrubber => {
  const scrub = (text: string) => {
    const found = text.length < shortest ? [] : sets.flatMap((set) => set.find(text))
    let [done, from] = ["", 0]
    // Secrets that overlap are taken out as one.
    for (const { start, end } of found.sort((a, b) => a.start - b.start)) {
      if (start >= from) done += text.slice(from, start) + redacted
      from = Math.max(from, end)
    }
    return done + text.slice(from)
  }
  const holdBack = (growing: string, atLeast: number) => {
    const text = scrub(growing)
    const end = Math.min(...sets.map((set) => set.startOfUnfinished(text, atLeast)))
    return [text.slice(0, end), text.slice(end)] as const
  }
  return {
    scrub,
    scrubPiece: (piece) => holdBack(piece, 0),
    // A preview is replaced as it grows, and a few letters give nothing away.
    scrubPartial: (growing) => holdBack(growing, 4)[0],
    isIn: (bytes) => sets.some((set) => set.isIn(bytes))
  }
}

export const makeScrubber = (values: ReadonlyArray<string>): Scrubber => scrubberOf(new SecretSet(values))

/** A weak password may equal a nick or a word of ours. Changing these fields would lose the message or its answer. */
const addressing = /^(id|channel|direction|kind|format|source)$|Id$/

const isClean = (value: unknown, scrub: (text: string) => string): boolean => {
  if (typeof value === "string") return value.length < shortest || scrub(value) === value
  if (typeof value !== "object" || value === null) return true
  if ("toJSON" in value) return false
  for (const each of Object.values(value)) if (!isClean(each, scrub)) return false
  return true
}

/** Plain data with no secret in any of its strings, its ids aside. */
export const scrubAll = <A extends object>(value: A, scrub: (text: string) => string): A => {
  if (isClean(value, scrub)) return value
  return JSON.parse(JSON.stringify(value), (key, each: unknown) =>
    typeof each === "string" && !addressing.test(key) ? scrub(each) : each
  )
}
