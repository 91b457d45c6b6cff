/** How the Bot API reads a message's text: https://core.telegram.org/bots/api#html-style */

/** An error as the Bot API words it. */
export class TelegramRefusal extends Error {
  constructor(
    readonly code: number,
    description: string,
    readonly parameters?: Record<string, number>
  ) {
    super(description)
  }
}

export const badRequest = (why: string) => new TelegramRefusal(400, `Bad Request: ${why}`)
const unparsable = (why: string) => badRequest(`can't parse entities: ${why}`)

const tags = new Set("b strong i em u ins s strike del span tg-spoiler a tg-emoji code pre blockquote".split(" "))
const named: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"' }
const token = /<(\/?)([a-z-]+)((?:\s+[a-z-]+(?:="[^"<>]*")?)*)\s*>|&(?:#(\d+)|#x([\da-f]+)|(lt|gt|amp|quot));|[<>&]/gi

const parseHtml = (html: string) => {
  const open: Array<string> = []
  const text = html.replace(token, (whole, closes, tag, attributes, decimal, hex, name) => {
    if (name) return named[name] ?? whole
    if (decimal || hex) return String.fromCodePoint(decimal ? Number(decimal) : Number.parseInt(hex, 16))
    if (!tag) throw unparsable(`Character '${whole}' must be escaped`)
    if (closes) {
      if (open.pop() !== tag) throw unparsable(`Unmatched end tag "${tag}"`)
      return ""
    }
    const parent = open.at(-1)
    if (!tags.has(tag)) throw unparsable(`Unsupported start tag "${tag}"`)
    if (tag === "span" && !attributes.includes("tg-spoiler"))
      throw unparsable('Tag "span" must have class "tg-spoiler"')
    if (parent === "code" || (parent === "pre" && tag !== "code") || (tag === "blockquote" && open.includes(tag))) {
      throw unparsable(`Tag "${tag}" can't be nested here`)
    }
    open.push(tag)
    return ""
  })
  if (open.length > 0) throw unparsable(`Can't find end tag corresponding to start tag "${open.at(-1)}"`)
  return text
}

/** What a reader sees of `source`. Limits count this, in UTF-16 units. */
export const shownText = (source: string, parseMode: string | undefined) => {
  if (/\p{Surrogate}/u.test(source)) throw badRequest("text must be encoded in UTF-8")
  if (parseMode !== undefined && parseMode !== "HTML") throw badRequest("unsupported parse_mode")
  return (parseMode ? parseHtml(source) : source).replaceAll("\r", "").trim()
}

const richTags = new Set([
  ...tags,
  ..."br p h1 h2 h3 h4 h5 h6 ul ol li table tr th td tg-math tg-math-block".split(" ")
])

/** What a reader sees of a rich message's `html`, with a table's cells between bars. Its own line breaks are spaces. */
export const shownRichText = (html: string | undefined) => {
  if (!html) throw badRequest("rich message must be non-empty")
  for (const [, tag = ""] of html.matchAll(/<\/?([a-z\d-]+)/gi))
    if (!richTags.has(tag)) throw unparsable(`Unsupported start tag "${tag}"`)
  const rows = html.match(/<tr>[^]*?<\/tr>/g) ?? []
  if (rows.length > 500 || rows.some((row) => row.match(/<t[hd]>/g)!.length > 20))
    throw badRequest("RICH_MESSAGE_INVALID")
  const laidOut = html
    .replace(/<pre>[^]*?<\/pre>|\n/g, (match) => (match === "\n" ? " " : `<br>${match}<br>`))
    .replace(/<\/t[hd]><t[hd]>/g, " | ")
    .replace(/<br>|<\/tr>|<table[^>]*>/g, "\n")
    .replace(/<\/?(table|tr|th|td|tg-math-block)>/g, "")
  return shownText(laidOut, "HTML")
}
