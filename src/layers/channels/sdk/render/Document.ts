/** A message's text as a flat list of blocks. Nothing nests, so any stretch of it can be written on its own. */

/** A style on some text. Neighbouring spans that hold the same object are one styled stretch. */
export type Mark =
  { readonly style: "bold" | "italic" | "strike" | "code" } | { readonly style: "link"; readonly url: string }

/** The one object for each style that needs no URL. */
export const marks: Readonly<Record<"bold" | "italic" | "strike" | "code", Mark>> = {
  bold: { style: "bold" },
  italic: { style: "italic" },
  strike: { style: "strike" },
  code: { style: "code" }
}

/** Text under one set of marks, outermost first. `code` is always the last. */
export interface Span {
  readonly text: string
  readonly marks: ReadonlyArray<Mark>
}

/** A paragraph, a list item, a heading, a code block, or a table with a line per row and a tab between cells. */
export interface Block {
  readonly kind: "text" | "heading" | "code" | "table"
  readonly spans: ReadonlyArray<Span>
  readonly quoted?: boolean
  /** The columns before `marker`, in a nested list. */
  readonly indent?: number
  /** The bullet or number, with its space. */
  readonly marker?: string | undefined
  /** No blank line comes before it. */
  readonly tight?: boolean
  readonly level?: number | undefined
  readonly language?: string
  /** A table's first row and its line break, which every later part repeats. */
  readonly head?: ReadonlyArray<Span>
}

/** Some of a text's blocks. With `gap`, its first block is the rest of the last one before it, and that goes between them. */
export interface Stretch {
  readonly blocks: ReadonlyArray<Block>
  readonly gap?: string | undefined
}

/** A line break inside a table's cell. */
export const cellBreak = "\u2028"

const none: ReadonlyArray<Mark> = []

/** Text with no style. */
export const unmarked = (text: string): Span => ({ text, marks: none })

/** A block that shows `text` as it is. */
export const literal = (text: string): Block => ({ kind: "text", spans: [unmarked(text)] })

/** The characters of some spans. */
export const textOf = (spans: ReadonlyArray<Span>): string => spans.reduce((all, { text }) => all + text, "")

/** Splits spans at each `separator`, as `String.split` would their text. */
export const splitSpans = (spans: ReadonlyArray<Span>, separator: string): ReadonlyArray<ReadonlyArray<Span>> => {
  if (spans.every(({ text }) => text !== "" && !text.includes(separator))) return [spans]
  let group: Array<Span> = []
  const groups = [group]
  for (const span of spans) {
    span.text.split(separator).forEach((text, index) => {
      if (index > 0) {
        group = []
        groups.push(group)
      }
      if (text !== "") group.push({ text, marks: span.marks })
    })
  }
  return groups
}

/** Joins groups of spans with `separator`. */
export const joinSpans = (groups: ReadonlyArray<ReadonlyArray<Span>>, separator: string): ReadonlyArray<Span> =>
  groups.flatMap((spans, index) => (index === 0 ? spans : [unmarked(separator), ...spans]))

/** The spans with one more style around them. */
export const within = (mark: Mark, spans: ReadonlyArray<Span>): ReadonlyArray<Span> =>
  spans.map((span) => ({ text: span.text, marks: [mark, ...span.marks.filter((other) => other !== mark)] }))

/** The spans with each link's address written after its label, for where a link cannot be shown. */
export const spellLinks = (spans: ReadonlyArray<Span>, spells: (url: string) => boolean): ReadonlyArray<Span> => {
  if (!spans.some((span) => span.marks.some((mark) => mark.style === "link" && spells(mark.url)))) return spans
  return spans.flatMap((span, index) => {
    const link = span.marks.find((mark) => mark.style === "link")
    if (!link || !spells(link.url)) return [span]
    const label = { text: span.text, marks: span.marks.filter((mark) => mark !== link) }
    return spans[index + 1]?.marks.includes(link) ? [label] : [label, unmarked(` (${link.url})`)]
  })
}

/** Some blocks, and then those of a stretch. */
export const followedBy = (before: ReadonlyArray<Block>, { blocks, gap }: Stretch): ReadonlyArray<Block> => {
  const [last, next] = [before.at(-1), blocks[0]]
  if (last === undefined) return blocks
  const isSame = next?.kind === last.kind && next.kind !== "table" && !next.marker
  if (gap === undefined || !isSame) return before.concat(blocks)
  const between = { text: gap, marks: last.kind === "code" ? [marks.code] : none }
  return [...before.slice(0, -1), { ...last, spans: [...last.spans, between, ...next.spans] }, ...blocks.slice(1)]
}
