/** Paths, maths and names that agents write with no backticks, and in which Markdown would find escapes and emphasis. */
import type { MarkdownIt, StateBlock, StateInline } from "markdown-it"

const inWord = String.raw`[^\s\x60*|<>"[\]]`

const specialNames =
  "all|call|class|dict|doc|enter|eq|exit|file|future|getattr|getitem|hash|init|iter|len|main|mocks|name|new|next|proto|pycache|repr|slots|str|tests|version"

// Every repetition is bounded, so that no text makes the search slow. None crosses a backtick, since code goes first.
const patterns = [
  // `$$a \\ b$$`, `$x_{i}$`, `\(a\)`, and `\[ a = b \]`, but neither prices nor `\[escaped brackets\]`.
  /(?<![\\$])\$\$(?!\*)[^`$]{1,2000}(?<![*\\])\$\$/,
  /(?<![\w\\$])\$(?![\s*])(?=[^$]{0,300}?[\\^_])[^`$\n]{1,300}(?<![\s\\])\$(?![\w$])/,
  /(?<!\\)\\\((?:(?!\\\()[^`\n]){1,500}?\\\)/,
  /(?<!\\)\\\[(?=[^\]]{0,100}?(?:(?<!\\)\\[a-zA-Z]{2}|\^| [=+] ))(?:(?!\\\[)[^`]){1,2000}?\\\]/,
  // A Windows path. One whose backslashes are doubled has been escaped by its writer.
  new RegExp(String.raw`\b[A-Za-z]:\\(?!\\)(?:[^\\\n\x60*|<>"[\]:]{1,80}\\){0,40}${inWord}{0,260}`),
  new RegExp(
    String.raw`(?<![^\s*"[])(?=(?:\.\.?|~|%\w{1,40}%)\\(?!\\)|${inWord}{0,260}?[\w.%]\\[A-Za-z\d])${inWord}{1,520}`
  ),
  // `__init__.py`, `a.__b__`, and the best known of such names by themselves.
  /(?<=[./])__\w{1,40}?__(?!\w)|(?<![\w\\])__\w{1,40}?__(?=\.\w|[/(])/,
  new RegExp(String.raw`(?<![\w\\])__(?:${specialNames})__(?!\w)`),
  // The stars of a glob.
  /(?<=\/)\*\*\/\*?|\*\*\/\*(?=\.)|(?<=\/)\*(?=\.\w)/
]

const anyPattern = new RegExp(patterns.map(({ source }) => source).join("|"), "g")
const mayHaveAny = /[\\$]|__|\/\*/

type Stretches = ReadonlyMap<number, readonly [start: number, end: number]>

/** Each is found by the place of its first sign, since the parser passes over plain letters without asking. */
const stretchesIn = (text: string): Stretches =>
  new Map(
    Array.from(mayHaveAny.test(text) ? text.matchAll(anyPattern) : [], ({ 0: found, index }) => [
      index + found.search(/[\\$_*]/),
      [index, index + found.length]
    ])
  )

const known = new WeakMap<StateInline, Stretches>()

const inline = (state: StateInline, silent: boolean): boolean => {
  const { src, pos, pending } = state
  if (!"\\$_*".includes(src.charAt(pos))) return false
  const stretches = known.get(state) ?? stretchesIn(src)
  known.set(state, stretches)
  const [start, end] = stretches.get(pos) ?? [pos, pos]
  if (end === pos || end > state.posMax) return false
  if (!silent) {
    const from = pending.endsWith(src.slice(start, pos)) ? start : pos
    state.pending = pending.slice(0, pending.length - (pos - from))
    state.push("verbatim", "", 0).content = src.slice(from, end)
  }
  state.pos = end
  return true
}

export const lineAt = ({ src, bMarks, tShift, eMarks }: StateBlock, line: number): string =>
  src.slice((bMarks[line] ?? 0) + (tShift[line] ?? 0), eMarks[line]).trimEnd()

const longestFormula = 100

/** A formula on lines of its own becomes a code block, so that none of its lines is read as a list or a heading. */
const block = (state: StateBlock, first: number, endLine: number, silent: boolean): boolean => {
  const opener = lineAt(state, first)
  if (opener !== "$$" && opener !== "\\[") return false
  const closer = opener === "$$" ? opener : "\\]"
  for (let line = first + 1; line < Math.min(endLine, first + longestFormula); line++) {
    const text = lineAt(state, line)
    if (text === "" || (state.sCount[line] ?? 0) < state.blkIndent) return false
    if (text === "\\[") return false
    if (text !== closer) continue
    if (silent) return true
    const token = state.push("code_block", "code", 0)
    token.content = state.getLines(first, line + 1, state.sCount[first] ?? 0, false)
    token.map = [first, line + 1]
    state.line = line + 1
    return true
  }
  return false
}

export const verbatim = (parser: MarkdownIt): void => {
  parser.inline.ruler.after("text", "verbatim", inline)
  parser.block.ruler.before("fence", "formula", block, { alt: ["paragraph", "reference", "blockquote", "list"] })
}
