/** What goes before and after some text. */
export type Pair = readonly [open: string, close: string]

/** How a platform writes formatted text. What a dialect leaves out is shown in a simpler way, and never dropped. */
export interface Dialect {
  /** Makes one line's text literal. `lineStart` says that only indentation or a list marker comes before it. */
  readonly escape: (text: string, lineStart: boolean) => string
  /** The same for `payload.plain`, where a platform reads some syntax even with formatting off. */
  readonly escapePlain?: (text: string) => string
  readonly bold?: Pair
  readonly italic?: Pair
  readonly strike?: Pair
  /** Those marks count only where CommonMark's rules on their neighbours allow. */
  readonly flanking?: boolean
  /** For marks that count only at the edge of a word, and cannot be escaped: what goes between one and a word outside it. */
  readonly spacer?: string
  /** Writes inline code. It gets raw text. */
  readonly code?: (text: string) => string
  /** Without it, a link is `label (address)`. */
  readonly link?: (url: string) => Pair
  /** Without it, a heading is bold. */
  readonly heading?: (level: number) => Pair
  /** Writes a code block from raw text. `language` is one short word, or empty. Without it, each line is `code`. */
  readonly codeBlock?: (text: string, language: string) => string
  /** Writes a table from written cells. Without it, a table is aligned in a code block, or becomes labelled rows. */
  readonly table?: (head: ReadonlyArray<string>, rows: ReadonlyArray<ReadonlyArray<string>>) => string
  /** A prefix for each line, or a pair around the whole quote. */
  readonly quote: string | Pair
  /** One character. */
  readonly bullet: string
  /** One column of a list's indentation. */
  readonly indent: string
  readonly lineBreak: string
  readonly paragraphBreak: string
  /** Headings, quotes, code blocks and tables make their own space, so no `paragraphBreak` goes beside them. */
  readonly blocksStandApart?: boolean
  /** For a platform whose message is one line: `separate` makes a unit of each line, and `joined` runs them on. */
  readonly lines?: "separate" | "joined"
  /** Styles travel as `StyleRanges` in `payload.rich`. */
  readonly ranges?: boolean
  /** The part of written text that counts toward the limit. All of it, if absent. */
  readonly counted?: (text: string) => string
  /** The most styled stretches that one message holds. */
  readonly maxStyles?: number
  /** See `defusePings`. */
  readonly pings?: RegExp
}

/** Builds a dialect from what sets it apart from plain text. */
export const makeDialect = (table: Partial<Dialect>): Dialect => ({
  escape: (text) => text,
  quote: "> ",
  bullet: "•",
  indent: " ",
  lineBreak: table.lines ? " " : "\n",
  paragraphBreak: table.lines ? " " : "\n\n",
  ...table
})

/** The dialect of `payload.plain`. Struck text keeps its tildes, as it would read as its opposite without them. */
export const plainOf = ({ escapePlain, lines }: Partial<Dialect>): Dialect =>
  makeDialect({
    strike: ["~", "~"],
    link: (url) => ["", ` (${escapePlain ? escapePlain(url) : url})`],
    ...(escapePlain && { escape: escapePlain }),
    ...(lines && { lines })
  })

/**
 * The dialect with crowd pings made harmless: a zero-width space goes after the first character of each match, in
 * the finished `text` and `plain`. Patterns ignore case. Leave it out when `settings.allowMassMentions` is on.
 */
export const defusePings = (dialect: Dialect, patterns: ReadonlyArray<RegExp>): Dialect => {
  const all = dialect.pings ? [dialect.pings, ...patterns] : patterns
  if (all.length === 0) return dialect
  const flags = all.some((pattern) => pattern.unicode) ? "giu" : "gi"
  return { ...dialect, pings: new RegExp(`(?=${all.map((pattern) => pattern.source).join("|")})`, flags) }
}
