/** Text for the chat, or what a `MEDIA:` line named. */
export type Piece = { readonly text: string } | { readonly media: string }

export interface MediaLines {
  readonly push: (chunk: string) => ReadonlyArray<Piece>
  /** The line has ended, though no newline came. */
  readonly flush: () => ReadonlyArray<Piece>
}

const marker = "MEDIA:"
const maxLine = 4096

const named = (line: string) =>
  line
    .trim()
    .slice(marker.length)
    .trim()
    .replace(/^([`"'])(.*)\1$/, "$2")

/** Takes `MEDIA: path` lines out of streamed text. The start of a line is held only while it may still be one. */
export const makeMediaLines = (): MediaLines => {
  let held = ""
  let inText = false

  const flush = (): ReadonlyArray<Piece> => {
    const line = held
    held = ""
    inText = false
    if (!line.trimStart().startsWith(marker)) return line === "" ? [] : [{ text: line }]
    return named(line) === "" ? [] : [{ media: named(line) }]
  }

  const take = (part: string): ReadonlyArray<Piece> => {
    const ends = part.endsWith("\n")
    const line = held + part
    const start = line.trimStart()
    if (!inText && (start.startsWith(marker) || (marker.startsWith(start) && line.length < maxLine))) {
      held = start.startsWith(marker) ? start.slice(0, maxLine) : line
      return ends ? flush() : []
    }
    held = ""
    inText = !ends
    return [{ text: line }]
  }

  const push = (chunk: string): ReadonlyArray<Piece> => {
    const pieces: Array<Piece> = []
    for (const piece of chunk.split(/(?<=\n)/).flatMap(take)) {
      const last = pieces.at(-1)
      if (last && "text" in last && "text" in piece) pieces[pieces.length - 1] = { text: last.text + piece.text }
      else pieces.push(piece)
    }
    return pieces
  }

  return { push, flush }
}
