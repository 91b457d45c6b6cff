/** The few HTML tags that agents use for layout, as GitHub has taught them to. Any other HTML stays text. */
import type { MarkdownIt, StateBlock, StateInline } from "markdown-it"
import { lineAt } from "./Verbatim.js"

// Between a space and a word in lower case, a tag is more likely what the sentence is about.
const inlineTag =
  /(?<br>(?:(?<! )|(?!<br ?\/?> \p{Ll}))<br ?\/?>\n? *)|<kbd>(?<key>[^<>\n]{1,40})<\/kbd>|(?<=\S)<\/details>$/uy

const inline = (state: StateInline, silent: boolean): boolean => {
  if (state.src[state.pos] !== "<") return false
  inlineTag.lastIndex = state.pos
  const match = inlineTag.exec(state.src)
  if (!match || inlineTag.lastIndex > state.posMax) return false
  const { br, key } = match.groups ?? {}
  if (!silent && br) state.push("hardbreak", "br", 0)
  if (!silent && key) state.push("code_inline", "code", 0).content = key
  state.pos = inlineTag.lastIndex
  return true
}

const opening = /^(?<details><details(?: open)?> *)?(?:<summary>(?<summary>.{0,500}?)<\/summary>(?<rest>.*))?$/

const pushLine = (state: StateBlock, type: string, content: string | undefined) => {
  if (!content?.trim()) return
  state.push(`${type}_open`, "", 1)
  Object.assign(state.push("inline", "", 0), { content: content.trim(), children: [] })
  state.push(`${type}_close`, "", -1)
}

/** Nothing folds in a chat, so a summary is a bold line, and all that it would hide follows it. */
const details = (state: StateBlock, line: number, _: number, silent: boolean): boolean => {
  const text = lineAt(state, line)
  if (!text.startsWith("<")) return false
  const { details, summary, rest } = opening.exec(text)?.groups ?? {}
  const followsDetails = () => [1, 2].some((back) => line >= back && lineAt(state, line - back).startsWith("<details"))
  if (!(details || text === "</details>" || (summary !== undefined && followsDetails()))) return false
  if (silent) return true
  pushLine(state, "summary", summary?.replace(/<\/?(?:b|strong|i|em|code)>/g, ""))
  pushLine(state, "paragraph", rest?.replace(/<\/details>$/, ""))
  state.line = line + 1
  return true
}

export const layoutTags = (parser: MarkdownIt): void => {
  parser.inline.ruler.before("autolink", "layout_tag", inline)
  parser.block.ruler.before("fence", "details", details, { alt: ["paragraph", "reference", "blockquote", "list"] })
}
