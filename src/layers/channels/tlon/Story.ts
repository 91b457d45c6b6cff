/** Tlon's rich text, which is a tree of inlines and blocks. */
import * as Predicate from "effect/Predicate"
import { type StyleRanges, styleRanges, type UnitPayload } from "../../../channel-message.js"

type Range = StyleRanges[number]

const endOf = ({ start, length }: Range): number => start + length

/** Styles stay within a line, so a code block comes as a run of lines that are all code. This joins each run. */
const joinCode = (text: string, ranges: StyleRanges): StyleRanges => {
  const isCodeLine = (range: Range) =>
    range.style === "code" && (text[range.start - 1] ?? "\n") === "\n" && (text[endOf(range)] ?? "\n") === "\n"
  const joined: Array<Range> = []
  for (const range of ranges) {
    const last = joined.at(-1)
    if (last && isCodeLine(last) && isCodeLine(range) && /^\n\s*$/.test(text.slice(endOf(last), range.start))) {
      joined[joined.length - 1] = { ...last, length: endOf(range) - last.start }
    } else joined.push(range)
  }
  return joined
}

const lines = (text: string): ReadonlyArray<unknown> =>
  text.split(/(\n)/).flatMap((piece): Array<unknown> => (piece === "\n" ? [{ break: null }] : piece ? [piece] : []))

const wrappers = { bold: "bold", italic: "italics", strike: "strike" }

/** The story for a unit. Text stays text: it never becomes a mention of a ship, a role or everyone. */
export const storyOf = (payload: UnitPayload): ReadonlyArray<object> => {
  const { text, attachments = [] } = payload
  const pending = joinCode(text, styleRanges(payload)).toReversed()
  const inlines = (from: number, to: number): ReadonlyArray<unknown> => {
    const out: Array<unknown> = []
    let at = from
    for (let range = pending.at(-1); range && range.start < to; range = pending.at(-1)) {
      pending.pop()
      const { start, style, url: href } = range
      const content = text.slice(start, endOf(range))
      const inner = inlines(start, endOf(range))
      out.push(...lines(text.slice(at, start)))
      if (style === "link") out.push({ link: { href, content } })
      else if (style === "code") out.push({ [content.includes("\n") ? "code" : "inline-code"]: content })
      else out.push({ [wrappers[style]]: inner })
      at = endOf(range)
    }
    return [...out, ...lines(text.slice(at, to))]
  }
  const files = attachments.map(({ kind, url = "", name = "" }) =>
    kind === "image"
      ? { block: { image: { src: url, alt: name, width: 0, height: 0 } } }
      : { inline: [{ link: { href: url, content: name || url } }] }
  )
  return text === "" ? files : [...files, { inline: inlines(0, text.length) }]
}

const wrapping = new Map<string, (inner: string) => string>([
  ["break", () => "\n"],
  ["rule", () => "---"],
  ["sect", (role) => `@${role || "all"}`],
  ["inline-code", (code) => `\`${code}\``],
  ["blockquote", (quote) => `${quote.trimEnd().replace(/^/gm, "> ")}\n`],
  ["item", (item) => `- ${item.trimEnd()}\n`]
])

/** The fields that hold no words of the writer's. */
const silent = new Set(["lang", "tag", "type", "meta", "alt", "index"])
const deepest = 64

const wordsOf = (node: unknown, self: string, depth: number): string => {
  if (Predicate.isString(node)) return node
  if (depth > deepest) return "…"
  const inner = (child: unknown) => wordsOf(child, self, depth + 1)
  if (Array.isArray(node)) return node.map(inner).join("")
  if (!Predicate.isRecord(node) || node.ship === self) return ""
  const { href, content, code, tag } = node
  if (Predicate.isString(href)) return !content || content === href ? href : `${inner(content)} (${href})`
  if (Predicate.isBoolean(node.checked)) return `[${node.checked ? "x" : " "}] ${inner(content)}`
  if (Predicate.isString(code)) return `\n\`\`\`${inner(node.lang)}\n${code}\n\`\`\`\n`
  if (Predicate.isString(tag) && content === undefined) return tag
  return Object.entries(node)
    .filter(([key]) => !silent.has(key))
    .toSorted(([a], [b]) => a.localeCompare(b))
    .map(([key, child]) => wrapping.get(key)?.(inner(child)) ?? inner(child))
    .join("")
}

/** A story as text, without its mentions of `self`. */
export const textOf = (story: ReadonlyArray<unknown>, self: string): string =>
  story
    .map((verse) => wordsOf(verse, self, 0).replace(/\n$/, ""))
    .join("\n")
    .trim()

const holdsMention = (node: unknown, ship: string, depth: number): boolean => {
  if (!Predicate.isObject(node) || depth > deepest) return false
  const children = Object.values(node)
  if (children.length === 1 && "ship" in node && node.ship === ship) return true
  return children.some((child) => holdsMention(child, ship, depth + 1))
}

/** Whether a story mentions a ship. */
export const mentions = (story: ReadonlyArray<unknown>, ship: string): boolean => holdsMention(story, ship, 0)
