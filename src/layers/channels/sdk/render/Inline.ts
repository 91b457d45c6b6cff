import type { Token } from "markdown-it"
import { type Mark, marks, type Span } from "./Document.js"

const styles: Readonly<Record<string, Mark>> = { strong: marks.bold, em: marks.italic, s: marks.strike }

/** Markdown reads the stars in `2*3 + 4*5` and `a**2 + b**2` as emphasis, which would change what the text says. */
const isOperator = (before: Token | undefined, opener: Token, after: Token | undefined): boolean =>
  before?.type === "text" &&
  /[a-z\d]/i.test(before.content.slice(-1)) &&
  (opener.markup === "*" || (opener.markup === "**" && /^\d/.test(after?.content ?? "")))

/**
 * Flattens the parser's inline tokens. A style inside itself counts once, so a span has five marks at most. For a
 * dialect that `cannotEscape`, a path or a formula in which the platform could find a style is made code.
 */
export const spansOf = (all: ReadonlyArray<Token>, cannotEscape: boolean): ReadonlyArray<Span> => {
  const spans: Array<Span> = []
  const outer: Array<ReadonlyArray<Mark>> = []
  const operators: Array<string> = []
  let active: ReadonlyArray<Mark> = []
  let link: { readonly url: string; readonly bare: boolean; label: string } | undefined

  const add = (text: string, held: ReadonlyArray<Mark> = active): void => {
    if (text === "") return
    if (link) link.label += text
    const last = spans.at(-1)
    const joins = last?.marks.length === held.length && last.marks.every((mark, index) => mark === held[index])
    if (joins) spans[spans.length - 1] = { text: last.text + text, marks: held }
    else spans.push({ text, marks: held })
  }
  const enter = (mark: Mark | undefined): void => {
    outer.push(active)
    if (mark && !active.includes(mark)) active = [...active, mark]
  }
  const leave = (): void => {
    active = outer.pop() ?? []
  }

  // The parser leaves an empty text token where the second star of a pair stood.
  const kept = all.filter((token) => token.type !== "text" || token.content !== "")
  kept.forEach((token, index, tokens) => {
    switch (token.type) {
      case "link_open": {
        const url = String(token.attrGet("href"))
        const label = tokens[index + 1]
        const isOwnLabel =
          label?.type === "link_close" || (label?.content === url && tokens[index + 2]?.type === "link_close")
        link = { url, bare: token.info === "auto" || isOwnLabel, label: "" }
        return enter(link.bare ? undefined : { style: "link", url })
      }
      case "link_close":
        if (link?.label.trim() === "") add(link.url)
        link = undefined
        return leave()
      case "image": {
        const url = String(token.attrGet("src"))
        if (token.content.trim() === "") return add(url)
        return link ? add(`${token.content} (${url})`) : add(token.content, [...active, { style: "link", url }])
      }
      case "code_inline":
        return add(token.content, [...active, marks.code])
      case "verbatim":
        return add(token.content, cannotEscape && /([*_~]).+\1/s.test(token.content) ? [...active, marks.code] : active)
      case "softbreak":
      case "hardbreak":
        return add("\n")
      default:
        if (token.nesting === 0) return add(token.content.replaceAll("\r", "\n"))
        if (token.nesting === -1) {
          add(operators.pop() ?? "")
          return leave()
        }
        operators.push(isOperator(tokens[index - 1], token, tokens[index + 1]) ? token.markup : "")
        add(operators.at(-1) ?? "")
        return enter(operators.at(-1) ? undefined : styles[token.tag])
    }
  })
  return spans
}
