/** Reads a stream a line at a time. The keeper uses this too, so it needs nothing but Node. */
import type { Readable } from "node:stream"

export interface LineReader {
  /** Each line is a string of its own, so one that is kept does not hold on to its neighbours. */
  readonly onLine: (line: string) => void
  /** Called after the lines that came in one read. */
  readonly onPause?: () => void
  /** Called at a line of more than `maxBytes`. Nothing is read after it. */
  readonly onTooLong: () => void
  readonly maxBytes: number
}

const newline = 0x0a

/** Gives the way to take the last line, if the stream has ended in the middle of one. */
export const readLines = (stream: Readable, { onLine, onPause, onTooLong, maxBytes }: LineReader): (() => string) => {
  let pieces: Array<Buffer> = []
  let heldBytes = 0
  const takeHeld = () => {
    const line = Buffer.concat(pieces).toString()
    pieces = []
    heldBytes = 0
    return line
  }
  const read = (chunk: Buffer) => {
    let start = 0
    for (let end = chunk.indexOf(newline); end !== -1; end = chunk.indexOf(newline, start)) {
      if (heldBytes > 0) pieces.push(chunk.subarray(start, end))
      onLine(heldBytes > 0 ? takeHeld() : chunk.toString("utf8", start, end))
      start = end + 1
    }
    if (start < chunk.length) pieces.push(chunk.subarray(start))
    heldBytes += chunk.length - start
    onPause?.()
    if (heldBytes <= maxBytes) return
    pieces = []
    stream.off("data", read)
    onTooLong()
  }
  stream.on("data", read)
  return takeHeld
}
