/** Writing Markdown. Only what could be read as syntax is escaped, as some clients show the backslashes. */
import { backticks } from "./Fence.js"

const mayBeSyntax = /[\\`*_~[\]<&|#]/

const inline = new RegExp(
  [
    // Platforms link a bare address as it stands, so a backslash would become part of it.
    /(?<address>\bhttps?:\/\/[a-z\d][^\s<>`\\[\]|*]*)/,
    /(?<word>(?<=[\p{L}\p{N}])_+(?=[\p{L}\p{N}]))/u,
    /[`*_~[\]|]/,
    /\\(?![\p{L}\p{N}])/u,
    /<(?=[a-z/!?]|[^\s<>@]+@)/,
    /&(?=#?\w+;)/,
    /(?<= )#(?=#*$)/
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "giu"
)

const opensBlock = /^(?:>|#{1,6}(?=\s|$)|\+(?=\s|$)|-(?=[-#\s]|$)|=(?==*$))/
const opensCode = /^(?: {4}| {0,3}\t)/
const unbreakable = (space: string): string => "\u00a0".repeat(space === "\t" ? 4 : 1)
const opensList = /^(\d{1,9})(?=[.)](?:\s|$))/

/** Makes one line's text literal. */
export const escapeMarkdown = (text: string, lineStart: boolean): string => {
  const escaped = mayBeSyntax.test(text)
    ? text.replace(inline, (match, address, word) => (address || word ? match : `\\${match}`))
    : text
  if (!lineStart) return escaped
  if (opensCode.test(text)) return escaped.replace(/^[ \t]+/, (indent) => indent.replace(/./g, unbreakable))
  return escaped.replace(opensBlock, "\\$&").replace(opensList, "$1\\")
}

/** The same for Markdown that the gateway itself will read, which leaves the escapes in a path or a formula alone. */
export const literalMarkdown = (text: string, lineStart: boolean): string =>
  escapeMarkdown(text, lineStart).replace(/https?:\/\/[^\s\\]+|\\[^\p{L}\p{N}]|([\\$])/gu, (match, sign) =>
    sign ? `\\${sign}` : match
  )

/** An inline code span. */
export const markdownCode = (text: string): string => {
  const ticks = backticks(text, 1)
  const pad = /^`|`$|^ .* $/.test(text) ? " " : ""
  return ticks + pad + text + pad + ticks
}

/** An encoded address, as a link's destination. */
export const markdownUrl = (url: string): string => url.replaceAll("(", "%28").replaceAll(")", "%29")

const row = (cells: ReadonlyArray<string>): string =>
  `| ${cells.map((cell) => cell.replace(/(?<!\\)\|/g, "\\|")).join(" | ")} |`

/** A table in GitHub's syntax. */
export const markdownTable = (head: ReadonlyArray<string>, rows: ReadonlyArray<ReadonlyArray<string>>): string =>
  [head, head.map(() => "---"), ...rows].map(row).join("\n")
