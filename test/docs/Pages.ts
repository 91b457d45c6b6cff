/** The project's Markdown pages, parsed. */
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import MarkdownIt from "markdown-it"

const markdown = new MarkdownIt()

const pathsIn = (root: string) =>
  [
    ...readdirSync(root),
    ...["docs", "examples"].flatMap((dir) =>
      readdirSync(join(root, dir), { recursive: true, encoding: "utf8" }).map((name) => `${dir}/${name}`)
    )
  ].filter((path) => path.endsWith(".md"))

/** A heading's anchor, as GitHub makes it. */
const anchorOf = (heading: string) =>
  heading
    .toLowerCase()
    .replaceAll(/[^\p{L}\p{N} _-]/gu, "")
    .replaceAll(" ", "-")

export const readPage = (path: string, root = ".") => {
  const tokens = markdown.parse(readFileSync(join(root, path), "utf8"), {})
  return {
    path,
    anchors: tokens.flatMap(({ type }, at) => (type === "heading_open" ? [anchorOf(tokens[at + 1]!.content)] : [])),
    links: tokens
      .flatMap(({ children }) => children ?? [])
      .flatMap((token) => token.attrGet("href") ?? token.attrGet("src") ?? [])
      .map(String),
    blocks: tokens
      .filter(({ type }) => type === "fence")
      .map(({ info, content, map }) => ({ path, line: map![0] + 1, language: info, code: content }))
  }
}

export const pagesIn = (root: string) =>
  pathsIn(root)
    .sort()
    .map((path) => readPage(path, root))

export const pages = pagesIn(".")

export const blocksIn = (languages: Array<string>, from = pages) =>
  from
    .flatMap(({ blocks }) => blocks)
    .filter(({ language }) => languages.includes(language))
    .map((block) => ({ ...block, name: `${block.path}:${block.line}` }))

/** A guide's block is a file of the reader's project if its first line is a comment with the file's name. */
export const fileNameOf = (code: string) => /^(?:\/\/|#) (\w\S*\.\w+)\n/.exec(code)?.[1]

/** The page, with these rows in place of the table that has the same first heading. */
export const withTable = (path: string, head: ReadonlyArray<string>, rows: ReadonlyArray<ReadonlyArray<unknown>>) => {
  const table = [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |\n`).join("")
  const [before, after] = readFileSync(path, "utf8").split(new RegExp(`^\\| ${head[0]} \\|.*\\n(?:\\|.*\\n)*`, "m"))
  return `${before}${table}${after}`
}
