/** Writes the table in docs/words.md from the gateway's own: `npm run docs`. */
import { defaultWords } from "postrider"
import { expect, it } from "vitest"
import { withTable } from "./Pages.js"

const page = "docs/words.md"

it("lists all of the gateway's words", async () => {
  const rows = Object.entries(defaultWords).map(([key, text]) => [`\`${key}\``, text])
  await expect(withTable(page, ["Key", "Default"], rows)).toMatchFileSnapshot(`../../${page}`)
})
