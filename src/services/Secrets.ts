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
}

/** A shorter value would match ordinary words. */
const shortest = 6

export const makeScrubber = (values: ReadonlyArray<string>): Scrubber => {
  const secrets = [...new Set(values.flatMap((value) => [value, encodeURIComponent(value)]))]
    .filter((value) => value.length >= shortest)
    .sort((a, b) => b.length - a.length)
  const scrub = (text: string) => secrets.reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text)
  const heldBack = (text: string, secret: string) => {
    for (let length = Math.min(secret.length - 1, text.length); length >= 4; length--) {
      if (text.endsWith(secret.slice(0, length))) return length
    }
    return 0
  }
  return {
    scrub,
    scrubPartial: (growing) => {
      const text = scrub(growing)
      return text.slice(0, text.length - Math.max(0, ...secrets.map((secret) => heldBack(text, secret))))
    }
  }
}
