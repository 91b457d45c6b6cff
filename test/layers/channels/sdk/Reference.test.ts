import { readFileSync } from "node:fs"
import { expect, it } from "vitest"

const matches = (text: string, pattern: RegExp) => Array.from(text.matchAll(pattern), ([, found = ""]) => found)

it("the reference lists each export of the SDK once, and nothing else", () => {
  const exported = matches(readFileSync("src/channel-message.ts", "utf8"), /^export ([^"]*) from/gm)
  const reference = readFileSync("docs/adapters.md", "utf8").split("## Reference")[1] ?? ""
  const listed = matches(matches(reference, /^\| (`[^|]*)/gm).join(), /`(\w+)`/g)
  expect(listed.sort()).toEqual(matches(exported.join(), /\b(?!type\b|as\b)(\w+)/g).sort())
})
