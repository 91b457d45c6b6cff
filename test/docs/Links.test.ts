import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it } from "vitest"
import { pages } from "./Pages.js"

const links = pages.flatMap(({ path, links }) =>
  links
    .filter((link) => !URL.canParse(link))
    .map((link) => {
      const [file, anchor] = decodeURI(link).split("#")
      return { name: `${path}: ${link}`, from: path, to: file ? join(dirname(path), file) : path, anchor }
    })
)

it("has a file and a heading behind every relative link", () => {
  const broken = links.filter(({ to, anchor }) =>
    anchor && to.endsWith(".md") ? !pages.find(({ path }) => path === to)?.anchors.includes(anchor) : !existsSync(to)
  )
  expect(links).not.toEqual([])
  expect(broken.map(({ name }) => name)).toEqual([])
})

it("links to every page of the manual from another", () => {
  const reached = new Set(links.filter(({ from, to }) => from !== to).map(({ to }) => to))
  expect(pages.map(({ path }) => path).filter((path) => path.startsWith("docs/") && !reached.has(path))).toEqual([])
})
