import { existsSync, readFileSync } from "node:fs"
import { expect, it } from "vitest"

const roots = ["", "src/", "src/services/internal/", "src/programs/", "src/layers/agents/acp/"]

it("every file that the architecture page names exists", () => {
  const page = readFileSync("docs/architecture.md", "utf8")
  const paths = Array.from(page.matchAll(/`([\w/]+\.tsx?)`/g), ([, path]) => path)
  expect(paths).toContain("programs/Postrider.ts")
  expect(paths.filter((path) => !roots.some((root) => existsSync(root + path)))).toEqual([])
})
