import type { InboundEvent, MessageTarget } from "../../../channel-message.js"
import { fold, isChannel, type Line, nickOf } from "./Line.js"

/** A `PRIVMSG`, `TAGMSG` or `KICK` from someone else, with what the connection knew when it came. */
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
): InboundEvent | undefined => {
  const { command, tags } = line
  const [to = "", said = ""] = line.params
  const from = nickOf(line)
  const same = (one: string, other: string) => fold(one, caseMapping) === fold(other, caseMapping)
  const direct = same(to, nick)
  if (!direct && !isChannel(to)) return undefined
  const target: MessageTarget = direct
    ? { kind: "direct", id: fold(from, caseMapping) }
    : { kind: "group", id: listed.find((name) => same(name, to)) ?? fold(to, caseMapping) }
  if (command === "KICK") return same(said, nick) ? { _tag: "BotRemoved", eventId: id, target } : undefined
  if (!line.source.includes("!")) return undefined

  // Anyone can take a nick, so it is never an id alone.
  const sender = { id: tags.get("account") || line.source, name: from, isBot: tags.has("bot") }
  const replyToId = tags.get("+reply") || tags.get("+draft/reply")
  const [added, removed] = [tags.get("+draft/react"), tags.get("+draft/unreact")].map((emoji) =>
    emoji ? [emoji] : undefined
  )
  if (replyToId && (added || removed))
    return { _tag: "Reaction", id: replyToId, eventId: id, target, sender, added, removed }

  const text = wordsOf(said, from)
  if (!text?.trim()) return undefined
  const [address = "", addressee = ""] = /^@?([^\s:,]+)[:,]\s+/.exec(text) ?? []
  return {
    id,
    target,
    sender,
    body: { text: same(addressee, nick) ? text.slice(address.length) : text },
    relation: replyToId ? { kind: "reply", replyToId } : undefined,
    mentioned: text.match(nickLike)?.some((word) => same(word, nick)) ?? false
  }
}
