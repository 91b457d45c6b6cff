/** Cuts blocks into parts. Each candidate is written and then measured, so no estimate can let a part overflow. */
import { cutAt, firstWhole } from "./Boundary.js"
import { type Block, literal, type Mark, type Span, textOf } from "./Document.js"

/** How parts are written and judged. */
export interface Fitting<Part> {
  /** No part holds more UTF-16 units of text than this. */
  readonly reach: number
  /** Every line is a part of its own. */
  readonly separateLines: boolean
  readonly write: (blocks: ReadonlyArray<Block>) => Part
  /** How full a part is. It fits up to 1. */
  readonly load: (part: Part) => number
}

/** A span, placed in the text of the whole document, where a line break follows each block. */
interface Run extends Span {
  readonly start: number
  readonly block: Block
  readonly blockStart: number
}

const runsOf = (blocks: ReadonlyArray<Block>): ReadonlyArray<Run> => {
  const runs: Array<Run> = []
  let start = 0
  for (const block of blocks) {
    const blockStart = start
    for (const { text, marks } of block.spans) {
      runs.push({ text, marks, start, block, blockStart })
      start += text.length
    }
    start += 1
  }
  return runs
}

/** The runs from `first` that might share a part, and how much text they give. Addresses use up room too. */
const windowOf = (
  runs: ReadonlyArray<Run>,
  first: number,
  start: number,
  reach: number,
  most: number
): [Array<Run>, number] => {
  const near: Array<Run> = []
  let length = reach
  let link: Mark | undefined
  for (let index = first, run = runs[index]; run && run.start - start < Math.min(length, most); run = runs[++index]) {
    const own = run.marks.find((mark) => mark.style === "link")
    if (own && own !== link) length = Math.max(length - own.url.length, run.start - start, 1)
    link = own
    near.push(run)
  }
  return [near, length]
}

const slice = (runs: ReadonlyArray<Run>, from: number, to: number): ReadonlyArray<Block> => {
  const pieces: Array<{ readonly run: Run; readonly spans: Array<Span> }> = []
  for (const run of runs) {
    if (run.start >= to) break
    const span = { text: run.text.slice(Math.max(0, from - run.start), to - run.start), marks: run.marks }
    const last = pieces.at(-1)
    if (last?.run.block === run.block) last.spans.push(span)
    else pieces.push({ run, spans: [span] })
  }
  return pieces
    .filter(({ spans }) => textOf(spans).trim() !== "")
    .map(({ run: { block, blockStart }, spans }, index, all) => {
      // Only the first and the last can be cut.
      if (from <= blockStart) return index < all.length - 1 ? block : { ...block, spans }
      const { marker = "", indent = 0, head = [] } = block
      return { ...block, marker: "", indent: indent + marker.length, spans: [...head, ...spans] }
    })
}

/** A paragraph's end is better than a line's, unless it would leave the part half empty. */
const preferBlockEnd = (runs: ReadonlyArray<Run>, start: number, cut: number): number => {
  const end = (runs.findLast((run) => run.blockStart <= start + cut + 1)?.blockStart ?? 0) - start - 1
  return end > cut / 2 ? end : cut
}

/**
 * Yields the parts of `blocks`, in order. Unless these are the last blocks, it returns those at the end, which could
 * share a part with what is still to come. It returns undefined if the limit has no room for even one character.
 */
export function* split<Part>(
  blocks: ReadonlyArray<Block>,
  fitting: Fitting<Part>,
  isLast: boolean
): Generator<Part, ReadonlyArray<Block> | undefined> {
  const { reach } = fitting
  const runs = runsOf(blocks)
  const whole = blocks.map((block) => textOf(block.spans)).join("\n")
  const lookAhead = 2 * reach + 2

  /** The length of text that the next part takes, and that part unless it is blank. Without `styled` it has no markup at all. */
  const take = (first: number, start: number, styled: boolean): readonly [number, Part?] | undefined => {
    const ahead = whole.slice(start, start + lookAhead)
    const lineEnd = fitting.separateLines ? ahead.indexOf("\n") : -1
    if (lineEnd === 0) return [0]
    const text = lineEnd < 0 ? ahead : ahead.slice(0, lineEnd)
    const [near, length] = windowOf(runs, first, start, reach, text.length)
    for (let end = length; ; ) {
      const cut = end >= text.length ? text.length : preferBlockEnd(near, start, cutAt(text, end, reach))
      if (text.slice(0, cut).trim() === "") return [cut]
      const part = fitting.write(styled ? slice(near, start, start + cut) : [literal(text.slice(0, cut))])
      const load = fitting.load(part)
      if (load <= 1) return [cut, part]
      if (cut <= ((text.codePointAt(0) ?? 0) > 0xffff ? 2 : 1)) return undefined
      end = Math.max(Math.floor(cut * Math.min(1 / load, 0.97)), firstWhole(text, cut), 1)
    }
  }

  for (let start = 0, first = 0; start < whole.length; ) {
    for (let run = runs[first]; run && run.start + run.text.length <= start; run = runs[first]) first += 1
    if (!isLast && whole.length - start < lookAhead) return slice(runs.slice(first), start, whole.length)
    const [taken, part] = take(first, start, true) ?? take(first, start, false) ?? []
    if (taken === undefined) return undefined
    if (part !== undefined) yield part
    start += taken
    if (whole[start] === "\n") start += 1
  }
  return []
}
