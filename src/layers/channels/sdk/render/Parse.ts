/** Reads GitHub Markdown. This module, and the parser with it, loads when a message first needs it. */
import type { Token } from "markdown-it"
import type { Dialect } from "./Dialect.js"
import {
  type Block,
  cellBreak,
  literal,
  marks,
  type Span,
  type Stretch,
  spellLinks,
  textOf,
  unmarked,
  within
} from "./Document.js"
import { spansOf } from "./Inline.js"
import { type Joint, type Piece, piecesOf } from "./Pieces.js"
import { type References, tokensOf } from "./syntax/Parser.js"
import { type Row, tableBlocks } from "./Table.js"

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

/** GitHub's `> [!NOTE]`, as a bold word. */
const withAlert = (spans: ReadonlyArray<Span>): ReadonlyArray<Span> => {
  const [first, ...rest] = spans
  const [whole, word] = /^\[!(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\]/.exec(first?.text ?? "") ?? []
  if (!first || !whole || !word || first.marks.length > 0) return spans
  return [
    { text: word[0] + word.slice(1).toLowerCase(), marks: [marks.bold] },
    unmarked(first.text.slice(whole.length)),
    ...rest
  ]
}

/** What the pieces of one text share. */
interface Links {
  readonly references: References
  /** The labels of the definitions that a link has used so far. */
  readonly used: Set<unknown>
}

const noLinks = (): Links => ({ references: {}, used: new Set() })

/** The blocks of `source`, in the forms that `dialect` can show in parts of `room` units. */
export const parse = (
  source: string,
  dialect: Dialect,
  room: number,
  joint: Joint = {},
  { references, used }: Links = noLinks()
): ReadonlyArray<Block> => {
  const tokens = tokensOf(source, references)
  for (const { children } of tokens) for (const { meta } of children ?? []) if (meta) used.add(meta.label)
  const blocks: Array<Block> = []
  const lists: Array<{ first?: string; items: number; width: number }> = []
  let quotes = 0
  let marker = ""
  let tight = false
  let rows: Array<Array<Row[number]>> | undefined
  let surplus = ""
  let sourceLines: ReadonlyArray<string> | undefined
  const linesAt = (from: number, to: number) => (sourceLines ??= source.split("\n")).slice(from, to).join("\n")

  const spells = (url: string): boolean => !dialect.link || url.length > room / 8
  const inline = (token: Token): ReadonlyArray<Span> =>
    spellLinks(spansOf(token.children ?? [], dialect.spacer !== undefined), spells)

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
    if (joint.reopensCode && blocks.length === 0) marker = ""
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
    if (marker === "")
      tight = (lists.length > 1 || list.items > 0) && (last ? last.indent !== undefined : joint.list !== undefined)
    list.items += 1
    list.width = own.length
    marker += own
  }
  const addInline = (token: Token, opener: Token | undefined): void => {
    const spans = inline(token)
    if (rows) {
      rows
        .at(-1)
        ?.push(spans.map((span) => ({ ...span, text: span.text.replaceAll("\t", " ").replaceAll("\n", cellBreak) })))
    } else if (opener?.type !== "heading_open" && opener?.type !== "summary_open") {
      addText({ kind: "text", spans: marker !== "" ? withCheckbox(spans) : quotes > 0 ? withAlert(spans) : spans })
    } else if (dialect.heading && opener.type === "heading_open") {
      addText({ kind: "heading", level: Number(opener.tag.slice(1)), spans })
    } else {
      addText({ kind: "text", spans: within(marks.bold, spans) })
    }
  }

  /** A definition that a link has used is not shown. A second one under that label is. */
  const addDefinition = ({ meta, map }: Token, previous: Token | undefined): void => {
    if (used.delete(meta?.label) || !map) return
    const text = linesAt(...map)
    tight ||= previous?.type === "reference_definition" && previous.map?.[1] === map[0]
    addText(literal(text.slice(text.indexOf("[")).trim()))
  }

  tokens.forEach((token, index) => {
    switch (token.type) {
      case "reference_definition":
        return addDefinition(token, tokens[index - 1])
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
        lists.push({ items: 0, width: 0, ...(index === 0 && joint.list) })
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
        surplus = rows[0] && token.map ? surplusCells(linesAt(token.map[0], token.map[0] + 1), rows[0].length) : ""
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

/** The same for a text of any length, a little at a time. Some of the stretches are empty. */
export function* parseLong(source: string, dialect: Dialect, room: number): Generator<Stretch> {
  const links = noLinks()
  const pieces: Array<Piece> = []
  // A link may come long before its definition, so all the text is looked through first.
  for (const piece of piecesOf(source, links.references)) {
    pieces.push(piece)
    yield { blocks: [] }
  }
  for (const { text, joint } of pieces) yield { blocks: parse(text, dialect, room, joint, links), gap: joint.gap }
}
