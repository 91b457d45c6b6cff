/** IRC's wire format: https://modern.ircdocs.horse/#message-format */

export interface Line {
  readonly tags: ReadonlyMap<string, string>
  /** `nick!user@host` or a server's name. Empty if the line has none. */
  readonly source: string
  /** In upper case. */
  readonly command: string
  readonly params: ReadonlyArray<string>
}

const shape = /^(?:@([^ ]*) +)?(?::([^ ]*) +)?([A-Za-z]+|\d{3})( .*)?$/s
const tagEscapes: Readonly<Record<string, string>> = { ":": ";", s: " ", r: "\r", n: "\n" }

const parseTag = (tag: string): [string, string] => {
  const [key = "", ...value] = tag.split("=")
  return [key, value.join("=").replace(/\\(.?)/gs, (_, next: string) => tagEscapes[next] ?? next)]
}

/** Reads one line, given without its ending. Undefined if it is not IRC. */
export const parseLine = (text: string): Line | undefined => {
  const [, tags = "", source = "", command, rest = ""] = shape.exec(text) ?? []
  if (command === undefined) return undefined
  const colon = rest.indexOf(" :")
  const words = (colon < 0 ? rest : rest.slice(0, colon)).split(" ").filter(Boolean)
  return {
    tags: new Map(tags.split(";").filter(Boolean).map(parseTag)),
    source,
    command: command.toUpperCase(),
    params: colon < 0 ? words : [...words, rest.slice(colon + 2)]
  }
}

/** Writes one line. Whatever the parameters hold, it stays one command with no more of them, and is no CTCP request. */
export const formatLine = (command: string, ...params: ReadonlyArray<string>): string => {
  const safe = params.map((param, index) => {
    const text = param
      .replace(/[\r\n]+/g, " ")
      .replaceAll("\0", "")
      .replaceAll("\x01", "")
    const word = text.replace(/^[: ]+| /g, "") || "*"
    return index === params.length - 1 && word !== text ? `:${text}` : word
  })
  return `${[command, ...safe].join(" ")}\r\n`
}

const escapedInTags: Readonly<Record<string, string>> = {
  ";": "\\:",
  " ": "\\s",
  "\\": "\\\\",
  "\r": "\\r",
  "\n": "\\n",
  "\0": ""
}

/** What goes before a line to give it these tags. */
export const formatTags = (tags: Readonly<Record<string, string>>): string => {
  const escaped = (value: string) => Array.from(value, (character) => escapedInTags[character] ?? character).join("")
  return `@${Object.entries(tags)
    .map(([key, value]) => `${key}=${escaped(value)}`)
    .join(";")} `
}

export const nickOf = (line: Line): string => line.source.replace(/[!@].*/s, "")

export const isChannel = (name: string): boolean => /^[#&+!]/.test(name)

/** The longest nick or channel name that we send to. */
export const maxTargetBytes = 64

/** One nick or channel: not a list of them, nor a mask such as `$*` that an operator's message would be broadcast to. */
export const isTarget = (name: string): boolean =>
  /^(?:[#&+!][^\p{Cc} ,]*|[^\p{Cc} ,*?!@.:$%~]+)$/u.test(name) && Buffer.byteLength(name) <= maxTargetBytes

const upperCase = new Map([
  ["rfc1459", /[A-^]/g],
  ["rfc1459-strict", /[A-\]]/g],
  ["strict-rfc1459", /[A-\]]/g]
])

/** A name as the server compares it. Under `rfc1459`, `[]\^` are the capitals of `{}|~`. */
export const fold = (name: string, caseMapping: string): string =>
  name.replace(upperCase.get(caseMapping) ?? /[A-Z]/g, (letter) => String.fromCharCode(letter.charCodeAt(0) + 32))
