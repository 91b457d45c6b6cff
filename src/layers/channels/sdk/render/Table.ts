/** Chooses how a table is shown: natively, aligned in monospace, or as labelled rows. */
import type { Dialect } from "./Dialect.js"
import {
  type Block,
  cellBreak,
  joinSpans,
  marks,
  type Span,
  spellLinks,
  splitSpans,
  textOf,
  unmarked,
  within
} from "./Document.js"

/** A table's row: the spans of each cell. */
export type Row = ReadonlyArray<ReadonlyArray<Span>>

/** A wider grid wraps on a phone. */
const maxGridWidth = 60
/** A longer label would drown the cells that repeat it. */
const maxLabelLength = 60
/** Scripts whose every character takes one column. */
const narrow = /^[ -~\u00a1-\u02ff\u0370-\u0482\u2010-\u2027\u20ac]*$/

const spelled = (cell: ReadonlyArray<Span>): string => textOf(spellLinks(cell, () => true))
const longest = (lengths: ReadonlyArray<number>): number => lengths.reduce((a, b) => Math.max(a, b), 0)

/** A row cannot be cut and still line up, so each must fit in a part with the header, markup and escapes. */
const native = (head: Row, rows: ReadonlyArray<Row>, room: number): Block | undefined => {
  const weight = (row: Row): number => row.reduce((sum, cell) => sum + 3 * spelled(cell).length + 10, 40)
  if (weight(head) + longest(rows.map(weight)) > room) return undefined
  const lines = [head, ...rows].map((row) => joinSpans(row, "\t"))
  return { kind: "table", spans: joinSpans(lines, "\n"), head: [...joinSpans(head, "\t"), unmarked("\n")] }
}

const grid = (head: Row, rows: ReadonlyArray<Row>): Block | undefined => {
  const all = [head, ...rows]
  const needsStyle = (span: Span): boolean => span.marks.some(({ style }) => style === "link" || style === "strike")
  if (all.some((row) => row.some((cell) => cell.some(needsStyle)))) return undefined
  const cells = all.map((row) => row.map(textOf))
  const widths = head.map((_, column) => longest(cells.map((row) => row[column]?.length ?? 0)))
  const rule = widths.map((width) => "-".repeat(width)).join("-+-")
  if (rule.length > maxGridWidth || !cells.every((row) => narrow.test(row.join("")))) return undefined
  const [first, ...rest] = cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join(" | ")
      .trimEnd()
  )
  return { kind: "code", spans: [{ text: [first, rule, ...rest].join("\n"), marks: [marks.code] }] }
}

const withBreaks = (cell: ReadonlyArray<Span>, lineBreak: string) => joinSpans(splitSpans(cell, cellBreak), lineBreak)

const labelled = (head: Row, rows: ReadonlyArray<Row>, dialect: Dialect): ReadonlyArray<Block> => {
  const separator = dialect.lines ? ", " : "\n"
  const labels = head.map((cell) => within(marks.bold, withBreaks(cell, " ")))
  const isUsable = (label: ReadonlyArray<Span>, column: number): boolean =>
    spelled(label).length <= maxLabelLength && rows.some((row) => row[column]?.length)
  if (!labels.every(isUsable)) {
    const lines = [labels, ...rows].map((row) => withBreaks(joinSpans(row, " | "), " / "))
    return [{ kind: "text", spans: joinSpans(lines, "\n") }]
  }
  return rows.map((row) => {
    const pairs = row.flatMap((cell, column) => {
      const label = labels[column] ?? []
      return cell.length === 0 ? [] : [label.length === 0 ? cell : joinSpans([label, cell], ": ")]
    })
    return { kind: "text", spans: withBreaks(joinSpans(pairs, separator), dialect.lines ? " / " : "\n") }
  })
}

/** The blocks that show a table in parts of `room` units. */
export const tableBlocks = (
  head: Row,
  rows: ReadonlyArray<Row>,
  dialect: Dialect,
  room: number
): ReadonlyArray<Block> => {
  // Where a table's row is one line of text, no cell can hold a line break.
  const hasBreaks = () => [head, ...rows].some((row) => row.some((cell) => textOf(cell).includes(cellBreak)))
  const isNative = dialect.table && !(dialect.lineBreak.includes("\n") && hasBreaks())
  const block = (isNative && native(head, rows, room)) || (dialect.codeBlock && grid(head, rows))
  return block ? [block] : labelled(head, rows, dialect)
}
