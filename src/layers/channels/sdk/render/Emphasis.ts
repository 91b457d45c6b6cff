/** Markdown reads stars and tildes by their neighbours: https://spec.commonmark.org/0.31.2/#left-flanking-delimiter-run */

/** One of the marks that the writer has put into a line. */
export interface Delimiter {
  readonly at: number
  readonly text: string
  readonly opens: boolean
}

interface Piece {
  text: string
  /** Undefined for text between delimiters. */
  readonly opens?: boolean
}

/** To Markdown, a zero-width space is neither whitespace nor punctuation. */
const spacer = "\u200b"
const startsAsWord = /^[^\s\p{P}\p{S}]/u
const endsAsWord = /[^\s\p{P}\p{S}]$/u

/** Whether stars open again inside the `***` that ends at `index`. Those could close what is left of it. */
const reopens = (delimiters: ReadonlyArray<Delimiter>, index: number): boolean => {
  let depth = 2
  for (let next = index + 1, each = delimiters[next]; each && depth > 0; each = delimiters[++next]) {
    if (each.opens && each.text[0] === "*") return true
    depth += each.opens ? 1 : -1
  }
  return false
}

/** The line as text and runs of delimiters. Delimiters that touch are kept apart wherever one run would be misread. */
const piecesOf = (line: string, delimiters: ReadonlyArray<Delimiter>): Array<Piece> => {
  const pieces: Array<Piece> = []
  let end = 0
  for (const [index, { at, text, opens }] of delimiters.entries()) {
    if (at > end) pieces.push({ text: line.slice(end, at) })
    const last = pieces.at(-1)
    const touches = last?.opens !== undefined && last.text[0] === text[0]
    if (touches && last.opens === opens && !(opens && reopens(delimiters, index))) last.text += text
    else pieces.push(...(touches ? [{ text: spacer }] : []), { text, opens })
    end = at + text.length
  }
  return [...pieces, { text: line.slice(end) }]
}

/** The line with a zero-width space wherever a delimiter would otherwise show as it is, as in `**done.**Next`. */
export const keepEmphasis = (line: string, delimiters: ReadonlyArray<Delimiter>): string => {
  const pieces = piecesOf(line, delimiters)
  const isWordBefore = (index: number) => endsAsWord.test(pieces[index - 1]?.text.slice(-2) ?? "")
  const isWordAfter = (index: number) => startsAsWord.test(pieces[index + 1]?.text ?? "")
  // Each from the outside in, since a space that is put in becomes the neighbour of the next run.
  for (const [index, piece] of pieces.entries()) {
    if (piece.opens === true && isWordBefore(index) && !isWordAfter(index)) piece.text += spacer
  }
  for (const [index, piece] of [...pieces.entries()].reverse()) {
    if (piece.opens === false && isWordAfter(index) && !isWordBefore(index)) piece.text = spacer + piece.text
  }
  return pieces.map(({ text }) => text).join("")
}

/** For a platform that reads a mark only at the edge of a word: the line with `gap` wherever one touches a word outside it. */
export const standApart = (line: string, delimiters: ReadonlyArray<Delimiter>, gap: string): string => {
  const places = delimiters.flatMap(({ at, text, opens }) => {
    const place = opens ? at : at + text.length
    const outside = opens ? line.slice(Math.max(0, at - 1), at) : line.slice(place, place + 1)
    return /[\p{L}\p{N}\u3001-\u303f\uff00-\uffef]/u.test(outside) ? [place] : []
  })
  return [0, ...places].map((from, index) => line.slice(from, places[index])).join(gap)
}
