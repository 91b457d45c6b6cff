/**
 * Finds values in Markdown by what a reader would see: `a\_b`, `a&#95;b`, `a_**b**` and `[a](https://…)_b` all show
 * `a_b`. Anything that could be markup is passed over, even where a parser would show it. So this finds a little too
 * much, but it needs no context, and works for every dialect and for text that is still being written.
 */
import { decodeHTMLStrict } from "entities/decode"
import type { Branch, SortedValues } from "./SortedValues.js"

/** A stretch of text that shows a value, or the start of one. */
export interface Sighting {
  readonly start: number
  readonly end: number
  /** How many of the value's characters it shows. */
  readonly shown: number
  readonly isWhole: boolean
}

/** A link's address may hold parentheses in pairs. The parser follows them 32 deep. */
const address = (depth: number): string =>
  String.raw`(?:\\.|[^\s()\\]${depth > 0 ? `|\\(${address(depth - 1)}\\)` : ""})*`
const title = String.raw`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\((?:\\.|[^()\\])*\)`
const linkEnd = String.raw`(?:\s+(?:${title}))?\s*\)`

/** What follows a link's label. */
const linkTarget = new RegExp(String.raw`\(\s*(?!\s)(?:<(?:\\.|[^<>\\])*>|${address(32)})${linkEnd}`, "sy")
/** A link with no label shows its address, and then only the rest of its target is hidden. */
const afterAddress = new RegExp(linkEnd, "sy")
/** What the renderer may take out, or may show: the label of a reference link, and a tag. */
const labelOrTag = /(?<=\])\[[^[\]]{1,999}\]|<\/?(?:kbd|b|strong|i|em|code|details|summary)>/y
const lineBreakTag = /<br ?\/?>/y
const entity = /&#?\w{1,32};/y
const markup = /^(?:[\\*_~`[\]<>!]|\p{Default_Ignorable_Code_Point})$/u
/** An entity, a tag or a link's target that the end of the text has cut short. */
const unfinished = /(?:&#?\w{0,32}|(?<=<)\/?[\w /]{0,8}|(?<=\])\(.{0,2048}|(?<=\]\[)[^\]]{0,999})$/sy

const matchAt = (pattern: RegExp, text: string, at: number): string | undefined => {
  pattern.lastIndex = at
  return pattern.exec(text)?.[0]
}

/** The character or entity at a place, and what it shows. All white space shows as a space. */
const characterAt = (text: string, at: number): readonly [written: string, shown: string] => {
  const lineBreak = text[at] === "<" ? matchAt(lineBreakTag, text, at) : undefined
  if (lineBreak) return [lineBreak, " "]
  const name = text[at] === "&" ? matchAt(entity, text, at) : undefined
  const decoded = name && decodeHTMLStrict(name)
  const character = String.fromCodePoint(text.codePointAt(at) ?? 0)
  const [written, shown] = name && decoded && decoded !== name ? [name, decoded] : [character, character]
  return [written, shown.trim() === "" ? " " : shown]
}

/** What stands at a place and may not be shown, if anything does. `last` is the last character that was shown. */
const hiddenAt = (text: string, at: number, last: string | undefined): string | undefined => {
  const [written, character] = characterAt(text, at)
  // A line's indentation is dropped, and so is a space that pads inline code.
  const isPadding = character === " " && (last === " " || text[at - 1] === "`" || text[at + 1] === "`")
  return isPadding || markup.test(character) ? written : matchAt(afterAddress, text, at)
}

/** Reads the values from `start`, each for as far as the text agrees with it, and tells `seen` where they stop. */
const follow = (text: string, start: number, values: SortedValues, seen: (sighting: Sighting) => void): void => {
  const open: Array<readonly [Branch, end: number]> = [[values.root, start]]
  const goOn = (branch: Branch, end: number) => branch.from < branch.to && open.push([branch, end])
  /** Once a stretch can be read in two ways, the readings meet again, and each place is then followed only once. */
  let visited: Set<string> | undefined
  for (let next = open.pop(); next; next = open.pop()) {
    const [branch, end] = next
    const { from, to, depth: shown } = branch
    if (visited && visited.size === visited.add(`${from} ${to} ${shown} ${end}`).size) continue
    if (values.isWhole(branch)) {
      seen({ start, end, shown, isWhole: true })
      goOn({ ...branch, from: from + 1 }, end)
      continue
    }
    const optional = shown > 0 && (text[end] === "[" || text[end] === "<") && matchAt(labelOrTag, text, end)
    if (optional) {
      visited ??= new Set()
      goOn(branch, end + optional.length)
    }
    const target = shown > 0 && text[end - 1] === "]" ? matchAt(linkTarget, text, end) : undefined
    if (target) goOn(branch, end + target.length)
    else if (end === text.length) seen({ start, end, shown, isWhole: false })
    else {
      const [written, character] = characterAt(text, end)
      const agreeing = values.narrow(branch, character)
      goOn(agreeing, end + written.length)
      if (agreeing.to - agreeing.from === to - from) continue
      const hidden = shown === 0 ? undefined : hiddenAt(text, end, values.first(branch)[shown - 1])
      if (hidden === undefined) seen({ start, end, shown, isWhole: false })
      else {
        goOn({ ...branch, to: agreeing.from }, end + hidden.length)
        goOn({ ...branch, from: agreeing.to }, end + hidden.length)
      }
    }
  }
}

/** The form of a value that is searched for: as it would show, and from its first character that is not markup. */
export const asShown = (value: string): string => {
  const characters = Array.from(decodeHTMLStrict(value).replace(/\s+/g, " ").trim())
  return characters.slice(characters.findIndex((each) => each !== " " && !markup.test(each))).join("")
}

/** The sightings that are `wanted` and start at or after `from`, in the order of their starts. */
const find = (text: string, values: SortedValues, from: number, wanted: (sighting: Sighting) => boolean) => {
  const found: Array<Sighting> = []
  const seen = (sighting: Sighting) => {
    if (wanted(sighting)) found.push(sighting)
  }
  for (let start = values.nextStart(text, from); start !== -1; start = values.nextStart(text, start + 1))
    follow(text, start, values, seen)
  return found
}

/** Every stretch of `text` that shows the whole of a value. The values come from `asShown`. */
export const sightings = (text: string, values: SortedValues): ReadonlyArray<Sighting> =>
  find(text, values, 0, ({ isWhole }) => isWhole)

/** The endings of `text` that more text could turn into a value. `longest` is the length of the longest value. */
export const unfinishedSightings = (text: string, values: SortedValues, longest: number): ReadonlyArray<Sighting> => {
  // Looking back a bounded way keeps the cost of each chunk from growing with the answer.
  const from = Math.max(0, text.length - 4096 - 8 * longest)
  const isCutShort = (end: number) =>
    // A last space may turn out to pad inline code.
    end === text.length || text.slice(end) === " " || matchAt(unfinished, text, end) !== undefined
  return find(text, values, from, ({ end }) => isCutShort(end))
}
