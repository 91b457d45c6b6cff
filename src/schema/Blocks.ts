/** Where the finished paragraphs of growing Markdown end: after its last blank line outside a code block, or at 0. */
export const endOfBlocks = (text: string): number => {
  let end = 0
  let fence: string | undefined
  for (let from = 0, to = text.indexOf("\n"); to !== -1; from = to + 1, to = text.indexOf("\n", from)) {
    const line = text.slice(from, to).trim()
    const run = /^(`{3,}(?!.*`)|~{3,})/.exec(line)?.[0]
    if (fence === undefined) fence = run
    else if (run === line && run.startsWith(fence)) fence = undefined
    if (line === "" && fence === undefined) end = to + 1
  }
  return end
}
