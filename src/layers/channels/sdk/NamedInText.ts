import { withoutAddress } from "./Addressing.js"

/** A room's message, read for `@name`. */
export interface NamedInText {
  /** The text without an `@name` that only opens it, so that a command after it is still a command. */
  readonly text: string
  readonly isNamed: boolean
}

/** For platforms on which a bot is addressed by typing `@name`, in any case. */
export const namedInText = (text: string, name: string | undefined): NamedInText => {
  if (!name || !text.includes("@")) return { text, isNamed: false }
  const literal = name.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")
  const mention = String.raw`(?<![\p{L}\p{N}_/])@${literal}(?![.-]?[\p{L}\p{N}_])`
  return {
    text: withoutAddress(text, [`@${name}`], { kind: "group" }),
    isNamed: new RegExp(mention, "iu").test(text)
  }
}
