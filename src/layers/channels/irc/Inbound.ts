import type { InboundMessage } from "../../../channel-message.js"
import { fold, isChannel, type Line, nickOf } from "./Line.js"

/** A `PRIVMSG` from someone else, with what the connection knew when it came. */
export interface Heard {
  readonly id: string
  readonly line: Line
  /** The bot's own nick. */
  readonly nick: string
  readonly caseMapping: string
}

const ctcp = "\x01"
// https://modern.ircdocs.horse/formatting
const styleCodes = new RegExp(
  ["\x03(?:\\d{1,2}(?:,\\d{1,2})?)?", "\x04(?:[\\da-f]{6}(?:,[\\da-f]{6})?)?", "[^\\P{Cc}\\t]"].join("|"),
  "giu"
)
const nickLike = /[\p{L}\p{N}_\-[\]\\^{}|`]+/gu

/** The words of a message or of a `/me`. Any other CTCP request is meant for a client, not a reader. */
const wordsOf = (text: string, from: string): string | undefined => {
  if (!text.startsWith(ctcp)) return text.replace(styleCodes, "")
  return text.startsWith("ACTION ", 1) ? `* ${from} ${text.slice(8).replace(styleCodes, "")}` : undefined
}

/** `listed` are the channels under `groups`, whose spelling there becomes their id. */
export const normalize = (
  { id, line, nick, caseMapping }: Heard,
  listed: ReadonlyArray<string>
): InboundMessage | undefined => {
  const [to = "", said = ""] = line.params
  const from = nickOf(line)
  const text = wordsOf(said, from)
  const same = (one: string, other: string) => fold(one, caseMapping) === fold(other, caseMapping)
  const direct = same(to, nick)
  if (!text?.trim() || !line.source.includes("!") || !(direct || isChannel(to))) return undefined

  const [address = "", addressee = ""] = /^@?([^\s:,]+)[:,]\s+/.exec(text) ?? []
  return {
    id,
    target: direct
      ? { kind: "direct", id: fold(from, caseMapping) }
      : { kind: "group", id: listed.find((name) => same(name, to)) ?? fold(to, caseMapping) },
    // Anyone can take a nick, so it is never an id alone.
    sender: { id: line.tags.get("account") || line.source, name: from, isBot: line.tags.has("bot") },
    body: { text: same(addressee, nick) ? text.slice(address.length) : text },
    mentioned: text.match(nickLike)?.some((word) => same(word, nick)) ?? false
  }
}
