/** Writes blocks in a dialect. Every style is closed on the line that opened it, so each part is valid alone. */
import type { Mutable } from "effect/Types"
import type { Dialect, Pair } from "./Dialect.js"
import { type Block, cellBreak, type Mark, type Span, splitSpans, textOf } from "./Document.js"
import { type Delimiter, keepEmphasis, standApart } from "./Emphasis.js"
import type { StyleRanges } from "./StyleRanges.js"

/** Text in a dialect, and where its styles lie. */
export interface Written {
  readonly text: string
  readonly ranges: StyleRanges
}

type Range = Mutable<StyleRanges[number]>

interface Output {
  text: string
  readonly ranges: Array<Range>
}

const nothing: Pair = ["", ""]

const pairOf = (dialect: Dialect, mark: Mark): Pair => {
  if (mark.style === "link") return dialect.link?.(mark.url) ?? nothing
  return mark.style === "code" ? nothing : (dialect[mark.style] ?? nothing)
}

/** Whitespace goes outside the marks that it touches, since `** bold**` is not bold. */
const writeLine = (out: Output, spans: ReadonlyArray<Span>, dialect: Dialect, startsLine: boolean): void => {
  const open: Array<{ readonly mark: Mark; readonly range: Range; readonly close: string }> = []
  const start = out.text.length
  const delimiters: Array<Delimiter> = []
  const delimit = (text: string, opens: boolean): void => {
    if ((dialect.flanking || dialect.spacer) && /^[*~_]/.test(text))
      delimiters.push({ at: out.text.length - start, text, opens })
    out.text += text
  }
  const closeFrom = (depth: number): void => {
    for (let last = open.at(-1); last && open.length > depth; last = open.at(-1)) {
      open.pop()
      last.range.length = out.text.length - last.range.start
      delimit(last.close, false)
    }
  }
  let space = ""
  let lineStart = startsLine
  for (const { text, marks } of spans) {
    const trimmed = text.trim()
    if (trimmed === "") {
      space += text
      continue
    }
    const isCode = marks.at(-1)?.style === "code"
    const core = isCode ? text : trimmed
    const from = core.length === text.length ? 0 : text.indexOf(core)
    const changed = open.findIndex(({ mark }, depth) => mark !== marks[depth])
    if (changed >= 0) closeFrom(changed)
    if (space !== "" || from > 0) out.text += dialect.escape(space + text.slice(0, from), lineStart)
    for (const mark of marks.slice(open.length)) {
      const [before, close] = pairOf(dialect, mark)
      // In Markdown, "!" and a link make an image.
      if (before === "[" && out.text.endsWith("!")) out.text = `${out.text.slice(0, -1)}\\!`
      delimit(before, true)
      const range: Range = { style: mark.style, start: out.text.length, length: 0 }
      if (mark.style === "link") range.url = mark.url
      out.ranges.push(range)
      open.push({ mark, range, close })
    }
    out.text += isCode && dialect.code ? dialect.code(core) : dialect.escape(core, lineStart && open.length === 0)
    space = text.slice(from + core.length)
    lineStart = false
  }
  closeFrom(0)
  if (delimiters.length === 0) return
  const line = out.text.slice(start)
  const kept = dialect.spacer ? standApart(line, delimiters, dialect.spacer) : keepEmphasis(line, delimiters)
  out.text = out.text.slice(0, start) + kept
}

const writeCell = (spans: ReadonlyArray<Span>, dialect: Dialect): string => {
  const out: Output = { text: "", ranges: [] }
  splitSpans(spans, cellBreak).forEach((line, index) => {
    if (index > 0) out.text += dialect.table ? dialect.lineBreak : " / "
    writeLine(out, line, dialect, false)
  })
  return out.text
}

const writeBlock = (out: Output, block: Block, indent: number, dialect: Dialect): void => {
  if (block.kind === "code" && dialect.codeBlock) {
    out.ranges.push({ style: "code", start: out.text.length, length: 0 })
    out.text += dialect.codeBlock(textOf(block.spans), block.language ?? "")
    return
  }
  const lines = splitSpans(block.spans, "\n")
  if (block.kind === "table") {
    const [head = [], ...rows] = lines.map((line) => splitSpans(line, "\t").map((cell) => writeCell(cell, dialect)))
    out.text += dialect.table?.(head, rows) ?? [head, ...rows].map((row) => row.join(" | ")).join(dialect.lineBreak)
    return
  }
  const quote = block.quoted && typeof dialect.quote === "string" ? dialect.quote : ""
  const marker = (dialect.bullet === "•" ? block.marker : block.marker?.replaceAll("•", dialect.bullet)) ?? ""
  const [before, after] = (block.kind === "heading" && dialect.heading?.(block.level ?? 1)) || nothing
  const hanging = dialect.lineBreak + (dialect.lines ? "" : quote + dialect.indent.repeat(indent + marker.length))
  lines.forEach((line, index) => {
    out.text += (index === 0 ? quote + dialect.indent.repeat(indent) + marker : hanging) + before
    writeLine(out, line, dialect, true)
    out.text += after
  })
}

/** Writes the blocks of one part. */
export const write = (blocks: ReadonlyArray<Block>, dialect: Dialect): Written => {
  const out: Output = { text: "", ranges: [] }
  const [openQuote, closeQuote] = typeof dialect.quote === "string" ? nothing : dialect.quote
  // A list that resumes, in a new part or after code, starts again at the margin: deep indentation reads as code.
  let margin = Number.POSITIVE_INFINITY
  blocks.forEach((block, index) => {
    const previous = blocks[index - 1]
    const continues = previous !== undefined && Boolean(previous.quoted) === Boolean(block.quoted)
    const spaced = dialect.blocksStandApart && (!continues || block.kind !== "text" || previous.kind !== "text")
    if (previous && !spaced) out.text += continues && block.tight ? dialect.lineBreak : dialect.paragraphBreak
    if (block.quoted && !continues) out.text += openQuote
    const indent = block.indent ?? 0
    const resumes = !continues || (previous.marker === undefined && !previous.indent)
    margin = resumes ? indent : Math.min(margin, indent)
    writeBlock(out, block, dialect.lines ? (dialect.lines === "joined" ? 0 : indent) : indent - margin, dialect)
    if (block.quoted && !blocks[index + 1]?.quoted) out.text += closeQuote
  })
  return out
}

/** Puts a zero-width space inside each of `pings`, and moves the ranges to match. */
export const defuse = (written: Written, pings: RegExp | undefined): Written => {
  if (!pings || written.text.search(pings) < 0) return written
  const cuts = Array.from(written.text.matchAll(pings), (match) => match.index + 1)
  const moved = (offset: number): number => offset + cuts.findLastIndex((cut) => cut < offset) + 1
  return {
    text: [0, ...cuts].map((from, index) => written.text.slice(from, cuts[index])).join("\u200b"),
    ranges: written.ranges.map((range) => {
      const start = moved(range.start)
      return { ...range, start, length: moved(range.start + range.length) - start }
    })
  }
}
