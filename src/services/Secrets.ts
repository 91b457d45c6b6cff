import * as Context from "effect/Context"
import * as Layer from "effect/Layer"

/** Secrets of the host's own, such as an agent's API key. Channels' credentials are known already. */
export class Secrets extends Context.Reference<Secrets>()("postrider/Secrets", {
  defaultValue: (): ReadonlyArray<string> => []
}) {
  static readonly layer = (values: ReadonlyArray<string>): Layer.Layer<never> => Layer.succeed(Secrets, values)
}

export interface Scrubber {
  readonly scrub: (text: string) => string
  /** For text that is still growing: an ending that may be the start of a secret is held back. */
  readonly scrubPartial: (text: string) => string
  /** For text that goes out in pieces: what may go now, and the ending to put before the next piece. */
  readonly scrubPiece: (text: string) => readonly [safe: string, held: string]
}

/** A shorter value would match ordinary words. */
const shortest = 6

const spellings = (value: string) => [value, encodeURIComponent(value), JSON.stringify(value).slice(1, -1)]

/** The length of the longest ending of `text` that begins `secret`. */
const overlap = (text: string, secret: string): number => {
  const first = secret.charAt(0)
  let at = text.indexOf(first, text.length - secret.length + 1)
  while (at !== -1 && !secret.startsWith(text.slice(at))) at = text.indexOf(first, at + 1)
  return at === -1 ? 0 : text.length - at
}

export const makeScrubber = (values: ReadonlyArray<string>): Scrubber => {
  const secrets = [...new Set(values.flatMap(spellings))]
    .filter((value) => value.length >= shortest)
    .sort((a, b) => b.length - a.length)
  const least = secrets.at(-1)?.length ?? Number.POSITIVE_INFINITY
  const scrub = (text: string) =>
    text.length < least ? text : secrets.reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text)
  const scrubPiece: Scrubber["scrubPiece"] = (piece) => {
    const text = scrub(piece)
    const end = text.length - secrets.reduce((longest, secret) => Math.max(longest, overlap(text, secret)), 0)
    return [text.slice(0, end), text.slice(end)]
  }
  return {
    scrub,
    scrubPiece,
    scrubPartial: (growing) => {
      const [safe, held] = scrubPiece(growing)
      // A preview is replaced as it grows, and a few letters give nothing away.
      return held.length < 4 ? safe + held : safe
    }
  }
}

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
