/** Where text may be cut. Each search looks only near its window, so that splitting stays linear. */

let segmenter: Intl.Segmenter | undefined

const graphemeAt = (text: string, index: number): Intl.SegmentData | undefined => {
  segmenter ??= new Intl.Segmenter()
  return segmenter.segment(text).containing(index)
}

/** A longer word is cut where it must be, as some scripts have no spaces. */
const maxWordLength = 300

/**
 * The best place in `text` to cut at or before `end`: a line's end, else a word's, else a grapheme's, else a code
 * point's. It is past `end` only to keep a first surrogate pair whole. No part holds more than `reach` characters.
 */
export const cutAt = (text: string, end: number, reach: number): number => {
  if (end >= text.length) return text.length
  const line = text.lastIndexOf("\n", end)
  const next = text.slice(line + 1, line + reach + 2)
  if (line > 0 && (next.length <= reach || next.includes("\n"))) return line
  const space = text.lastIndexOf(" ", end)
  const word = text.slice(space + 1, space + maxWordLength + 2)
  const atWord = space > Math.max(line, 0) && (word.length <= maxWordLength || /\s/.test(word))
  const wanted = atWord ? Math.min(space + 1, end) : end
  const grapheme = graphemeAt(text.slice(0, wanted + 2), wanted)?.index ?? 0
  if (grapheme > 0) return grapheme
  const splitsPair = (text.codePointAt(end - 1) ?? 0) > 0xffff
  return splitsPair ? (end > 1 ? end - 1 : 2) : end
}

/** The end of the first line, or failing that of the first grapheme, if it comes before `end`. Otherwise zero. */
export const firstWhole = (text: string, end: number): number => {
  const tried = text.slice(0, end)
  const line = tried.indexOf("\n")
  if (line > 0) return line
  const grapheme = graphemeAt(tried, 0)?.segment.length ?? end
  return grapheme < end ? grapheme : 0
}
