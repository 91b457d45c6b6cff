/** Reads GitHub Markdown. This module, and the parser with it, loads when a message first needs it. */
import MarkdownIt, { type Token } from "markdown-it"
import type { Dialect } from "./Dialect.js"
import { type Block, literal, marks, type Span, spellLinks, textOf, unmarked, within } from "./Document.js"
import { spansOf } from "./Inline.js"
import { type Row, tableBlocks } from "./Table.js"

const maxNesting = 20

const parser = new MarkdownIt({ html: false, linkify: true, maxNesting })
// A definition that nothing uses would vanish, and so would a footnote. As text they read well.
parser.block.ruler.disable("reference")
// The inline rule of the same name stays on: it keeps `_` and `*` in a bare address from becoming emphasis.
parser.core.ruler.disable("linkify")
parser.validateLink = (url) => /^(?:https?:\/\/|mailto:)./i.test(url)
parser.normalizeLinkText = (url) => url
// The parser drops whatever lies past `maxNesting`, so just short of that each line becomes text.
parser.block.ruler.before("table", "too_deep", (state, line) => {
  if (state.level < maxNesting - 4) return false
  const token = state.push("inline", "", 0)
  token.content = state.getLines(line, line + 1, state.blkIndent, false).trim()
  token.children = []
  state.line = line + 1
  return true
})

/** The parser drops cells past the header's count, which one `|` inside code is enough to cause. */
const surplusCells = (line: string, columns: number): string =>
  line
    .replace(/^[\s>]*\|?/, "")
    .trimEnd()
    .replace(/(?<!\\)\|$/, "")
    .split(/(?<!\\)\|/)
    .slice(columns)
    .map((cell) => (cell.trim() === "" ? "" : ` | ${cell.trim()}`))
    .join("")

const codeBlock = (token: Token): Block => {
  const text = token.content.replace(/\n$/, "")
  if (text.trim() === "") return literal(token.info.trim())
  const language = /^\s*([\w+#.-]{1,32})(?![\w+#.-])/.exec(token.info)?.[1] ?? ""
  return { kind: "code", language, spans: [{ text, marks: [marks.code] }] }
}

const withCheckbox = (spans: ReadonlyArray<Span>): ReadonlyArray<Span> =>
  spans.map((span, index) =>
    index === 0 && span.marks.length === 0
      ? unmarked(span.text.replace(/^\[ \] /, "☐ ").replace(/^\[x\] /i, "☑ "))
      : span
  )

/** The blocks of `source`, in the forms that `dialect` can show in parts of `room` units. */
export const parse = (source: string, dialect: Dialect, room: number): ReadonlyArray<Block> => {
  const blocks: Array<Block> = []
  const lists: Array<{ first?: string; items: number; width: number }> = []
  let quotes = 0
  let marker = ""
  let tight = false
  let rows: Array<Array<Row[number]>> | undefined
  let surplus = ""
  let sourceLines: ReadonlyArray<string> | undefined

  const spells = (url: string): boolean => !dialect.link || url.length > room / 8
  const inline = (token: Token): ReadonlyArray<Span> => spellLinks(spansOf(token.children ?? []), spells)

  const place = ({ kind, spans, level }: Block, shown: string | undefined): void => {
    const indent = lists.reduce((sum, list) => sum + list.width, -marker.length)
    blocks.push({ kind, spans, level, quoted: quotes > 0, indent, tight, marker: shown })
    marker = ""
  }
  const addText = (block: Block): void => {
    if (textOf(block.spans).trim() === "") return
    place(block, marker || undefined)
    tight = false
  }
  /** A marker with no text after it is text itself, as in the answer "42." */
  const addMarker = (): void => {
    if (marker.trim() !== "") place(literal(marker.trim()), undefined)
  }
  /** Few platforms can show code or a table inside a list or a quote, so these stand alone. */
  const addApart = (block: Block): void => {
    addMarker()
    if (textOf(block.spans).trim() !== "") blocks.push(block)
  }
  const openItem = (token: Token): void => {
    const list = lists.at(-1)
    if (!list) return
    list.first ??= token.info
    const number = list.items > 0 && token.info === list.first ? Number(token.info) + list.items : token.info
    const own = token.info === "" ? "• " : `${number}${token.markup} `
    const last = blocks.at(-1)
    if (marker === "") tight = (lists.length > 1 || list.items > 0) && last?.indent !== undefined
    list.items += 1
    list.width = own.length
    marker += own
  }
  const addInline = (token: Token, opener: Token | undefined): void => {
    const spans = inline(token)
    if (rows) {
      rows.at(-1)?.push(spans.map((span) => ({ ...span, text: span.text.replace(/[\t\n]/g, " ") })))
    } else if (opener?.type !== "heading_open") {
      addText({ kind: "text", spans: marker === "" ? spans : withCheckbox(spans) })
    } else if (dialect.heading) {
      addText({ kind: "heading", level: Number(opener.tag.slice(1)), spans })
    } else {
      addText({ kind: "text", spans: within(marks.bold, spans) })
    }
  }

  parser.parse(source, {}).forEach((token, index, tokens) => {
    switch (token.type) {
      case "inline":
        return addInline(token, tokens[index - 1])
      case "fence":
      case "code_block":
        return addApart(codeBlock(token))
      case "hr":
        return addText(literal("———"))
      case "blockquote_open":
      case "blockquote_close":
        quotes += token.nesting
        return
      case "bullet_list_open":
      case "ordered_list_open":
        lists.push({ items: 0, width: 0 })
        return
      case "bullet_list_close":
      case "ordered_list_close":
        lists.pop()
        tight = false
        return
      case "list_item_open":
        return openItem(token)
      case "list_item_close":
        if (marker === "• ") marker = `${token.markup} `
        return addMarker()
      case "tr_open":
        rows ??= []
        sourceLines ??= source.split("\n")
        surplus = rows[0] && token.map ? surplusCells(sourceLines[token.map[0]] ?? "", rows[0].length) : ""
        rows.push([])
        return
      case "tr_close": {
        const row = rows?.at(-1)
        if (surplus !== "") row?.push([...(row.pop() ?? []), unmarked(surplus.replaceAll("\t", " "))])
        return
      }
      case "table_close": {
        const [head = [], ...body] = rows ?? []
        rows = undefined
        return tableBlocks(head, body, dialect, room).forEach(addApart)
      }
    }
  })
  return blocks
}
