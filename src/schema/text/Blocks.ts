/** Where Markdown that is still growing can be cut. */

/** Goes through the finished lines of a text. `fence` is that of the code block that is open after them, if one is. */
const scan = (text: string): { readonly end: number; readonly fence: string | undefined } => {
  let end = 0
  let fence: string | undefined
  for (let from = 0, to = text.indexOf("\n"); to !== -1; from = to + 1, to = text.indexOf("\n", from)) {
    const line = text.slice(from, to).trim()
    const run = /^(`{3,}(?!.*`)|~{3,})/.exec(line)?.[0]
    if (fence === undefined) fence = run
    else if (run === line && run.startsWith(fence)) fence = undefined
    if (line === "" && fence === undefined) end = to + 1
  }
  return { end, fence }
}

/** Where the finished paragraphs end: after the last blank line outside a code block, or at 0. */
export const endOfBlocks = (text: string): number => scan(text).end

/** The text with its last code block closed, so that what is put after it is not taken for code. */
export const withFenceClosed = (text: string): string => {
  const { fence } = scan(`${text}\n`)
  return fence === undefined ? text : `${text}\n${fence}`
}
