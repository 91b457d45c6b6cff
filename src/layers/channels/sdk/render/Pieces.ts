/** Cuts long Markdown into pieces that can each be parsed alone, in little time and memory. */
import type { Token } from "markdown-it"
import { outlineOf, type References } from "./syntax/Parser.js"

/** How a piece goes on from the one before, if the cut is inside a block. */
export interface Joint {
  /** The list that its first item belongs to: the number of that list's first item, and how many it has had. */
  readonly list?: { readonly first: string; readonly items: number }
  /** What the cut has taken out of a paragraph or of code. */
  readonly gap?: string
  /** It begins with a made-up line, which opens a code block again. */
  readonly reopensCode?: boolean
}

export interface Piece {
  readonly text: string
  readonly joint: Joint
}

interface Cut {
  readonly end: number
  readonly joint: Joint
  /** What the next piece needs in front of it: a fence, or a table's header. */
  readonly opening?: string
}

/** A piece has the first of these sizes within which a block or a list's item ends. */
const sizes = [8192, 16_384] as const
const longestOpening = 2048

const startOf = (token: Token | undefined) => token?.map?.[0] ?? 0

/** Before the last block or item that starts in `text`. Where it ends is not known, and all before it is complete. */
const cleanCut = (text: string, { list: carried }: Joint, references: References): Cut => {
  const tokens = outlineOf(text, references)
  const at = tokens.findLastIndex(({ level, map }) => level === 0 && map !== null)
  const items = tokens.slice(at).filter(({ type, level }) => type === "list_item_open" && level === 1)
  const line = startOf(items.at(-1) ?? tokens[at])
  const end = text.split("\n", line).reduce((length, each) => length + each.length + 1, 0)
  if (items.length < 2) return { end, joint: {} }
  const { first, items: before } = (at === 0 && carried) || { first: items[0]?.info ?? "", items: 0 }
  return { end, joint: { list: { first, items: before + items.length - 1 } } }
}

/** What goes before a fence that is opened again, so that it is inside lists and quotes of the same depth. */
const marginOf = (line: string, { markup, level }: Token) => {
  const margin = line.slice(0, line.indexOf(markup))
  const asLists = (spaces: string) => "- ".repeat(spaces.length >> 1).padEnd(spaces.length)
  return level > 0 ? margin.replace(/^ {2,}/, asLists) : margin
}

/** A pair's mark, or a space after which no block would begin. */
const markOrSpace = /\*\*|~~|[*`[\]]| (?![\s\d#>+=|-]|[*_] |```|~~~)/g

/** The last space in the second half of a line at which no style or link is open, or else any there. -1 if it has none. */
const spaceToCut = (line: string): number => {
  const open = new Set<string>()
  let [best, any] = [-1, -1]
  for (const { 0: found, index } of line.matchAll(markOrSpace)) {
    if (found === "]") open.delete("[")
    else if (found === "[") open.add(found)
    else if (found !== " " && !open.delete(found)) open.add(found)
    else if (found === " " && index > line.length / 2) [best, any] = [open.size === 0 ? index : best, index]
  }
  return best < 0 ? any : best
}

/** Inside a block that is longer than any piece: at a line's end, else at a space, else anywhere. */
const forcedCut = (text: string, least: number, most: number, references: References): Cut => {
  const lineEnd = text.lastIndexOf("\n", most)
  const space = lineEnd > least ? -1 : spaceToCut(text.slice(least, most + 4))
  const anywhere = most - Number(/^\p{Cs}/u.test(text.slice(most, most + 2)))
  const [end, gap] = lineEnd > least ? [lineEnd, "\n"] : space < 0 ? [anywhere, ""] : [least + space, " "]
  // The start of the next line shows whether the block goes on.
  const [ahead = ""] = text.slice(end + gap.length, end + 200).split("\n")
  const probe = text.slice(0, end) + gap + ahead
  const lines = probe.split("\n")
  const around = outlineOf(`${probe}\n`, references).find(
    ({ type, map }) =>
      (type === "fence" || type === "table_open") && map && map[0] < lines.length - 1 && map[1] >= lines.length
  )
  const [head = "", rule] = lines.slice(startOf(around))
  if (around?.type === "fence") {
    const margin = marginOf(head, around)
    const indent = gap === "\n" ? "" : margin.replace(/[^>]/g, " ")
    return { end, joint: { gap, reopensCode: true }, opening: `${margin}${around.markup}\n${indent}` }
  }
  const isRow = around && gap === "\n" && startOf(around) + 2 < lines.length
  return { end, joint: { gap }, opening: isRow ? `${head}\n${rule}\n` : "" }
}

/** The pieces of a text, in order. It also finds the text's `references`, which any of its pieces may use. */
export function* piecesOf(source: string, references: References): Generator<Piece> {
  let [start, opening, joint]: [number, string, Joint] = [0, "", {}]
  const nextCut = (text: string): Cut | undefined => {
    for (const size of sizes) {
      if (source.length - start <= size) return undefined
      const cut = cleanCut(text.slice(0, text.lastIndexOf("\n", opening.length + size) + 1), joint, references)
      if (cut.end > opening.length) return cut
    }
    return forcedCut(text, opening.length, opening.length + sizes[1], references)
  }
  while (true) {
    const text = opening + source.slice(start, start + sizes[1] + 200)
    const cut = nextCut(text)
    if (cut === undefined) {
      if (start > 0) outlineOf(text, references)
      return yield { text, joint }
    }
    // A code block keeps a blank line at its end only if a line break follows that.
    yield { text: `${text.slice(0, cut.end)}\n`, joint }
    start += cut.end + (cut.joint.gap?.length ?? 0) - opening.length
    opening = cut.opening && cut.opening.length <= longestOpening ? cut.opening : ""
    joint = cut.joint
  }
}
