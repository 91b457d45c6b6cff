/** markdown-it, set up for what agents write. */
import MarkdownIt, { type Env, type MarkdownIt as Parser, type Token } from "markdown-it"
import { emphasisBesideCjk } from "./Cjk.js"
import { layoutTags } from "./Tags.js"
import { verbatim } from "./Verbatim.js"

const maxNesting = 20

const makeParser = (): Parser => {
  const parser = new MarkdownIt({ html: false, linkify: true, maxNesting })
  // The inline rule of the same name stays on: it keeps `_` and `*` in a bare address from becoming emphasis.
  parser.core.ruler.disable("linkify")
  // A definition that nothing uses is shown as text, and so is a footnote.
  parser.core.ruler.at("strip_references", ({ tokens, env }) => {
    for (const { type, meta } of tokens)
      if (type === "reference_definition" && String(meta?.label).startsWith("^"))
        delete env.references?.[String(meta?.label)]
  })
  parser.validateLink = (url) => /^(?:https?:\/\/|mailto:)./i.test(url)
  parser.normalizeLinkText = (url) => url
  // The parser drops whatever lies past `maxNesting`, so just short of that each line becomes text.
  parser.block.ruler.before("table", "too_deep", (state, line) => {
    if (state.level < maxNesting - 4) return false
    const token = state.push("inline", "", 0)
    token.content = state.getLines(line, line + 1, state.blkIndent, false).trim()
    token.children = []
    state.line = line + 1
    return true
  })
  return parser.use(emphasisBesideCjk).use(verbatim).use(layoutTags)
}

const whole = makeParser()
const blocksOnly = makeParser().disable(["inline", "text_join"])

/** The definitions of reference links, by label. Each parse adds those that it finds. */
export type References = NonNullable<Env["references"]>

export const tokensOf = (source: string, references: References): ReadonlyArray<Token> =>
  whole.parse(source, { references })

/** The same without what is inside each paragraph, which is quicker. */
export const outlineOf = (source: string, references: References): ReadonlyArray<Token> =>
  blocksOnly.parse(source, { references })
