import { FastCheck as fc } from "effect"
import { describe, expect, it } from "vitest"
import { endOfBlocks } from "../../src/schema/text/Blocks.js"
import { withoutMarker, withoutMarkerYet } from "../../src/schema/text/Silence.js"

const seeded = { seed: 7, numRuns: 200 }
const prefixes = (text) => Array.from({ length: text.length + 1 }, (_, length) => text.slice(0, length))

describe("the stay-silent marker", () => {
  it.each([
    "NO_REPLY",
    "NO_REPLY.",
    '"NO_REPLY"',
    "“NO_REPLY”",
    "**NO_REPLY**",
    "```NO_REPLY```",
    "NO_REPLYNO_REPLY",
    "NO_REPLY\n\nNO_REPLY\n",
    "```\nNO_REPLY\n```",
    "```text\nNO_REPLY\n```"
  ])("%j shows nothing at any length", (text) =>
    expect([withoutMarker(text), ...prefixes(text).map(withoutMarkerYet)].join("").trim()).toBe("")
  )

  it.each(["NO", "No reply.", "NO_REPLY is the marker", "Say NO_REPLY", "Like so:\n```\nNO_REPLY\n```"])(
    "%j arrives whole",
    (text) => expect(withoutMarker(text)).toBe(text)
  )

  it("is taken out of an answer, and no other line is", () =>
    fc.assert(
      fc.property(fc.array(fc.constantFrom("NO_REPLY", "`NO_REPLY`.", "NOTE", "NO_REPLY!?", "a")), (lines) => {
        const kept = lines.filter((line) => line !== "NO_REPLY" && line !== "`NO_REPLY`.")
        expect(withoutMarker(lines.join("\n"))).toBe(kept.join("\n"))
      }),
      seeded
    ))
})

describe("blocks", () => {
  const pieces = fc.array(
    fc.constantFrom(
      "A paragraph.",
      "Two\nlines",
      "```js\na\n\nb\n```",
      "~~~\n\n```\n\n~~~",
      "````\n```\n\n```\n````",
      "```inline``` code"
    ),
    { maxLength: 6 }
  )

  it("end after the last whole paragraph, and never inside code, wherever the text is cut", () =>
    fc.assert(
      fc.property(pieces, (blocks) => {
        const ends = blocks.map((_, index) => blocks.slice(0, index + 1).join("\n\n").length + 2)
        return prefixes(`${blocks.join("\n\n")}${blocks.length > 0 ? "\n\n" : ""}`).every(
          (text) => endOfBlocks(text) === (ends.findLast((end) => end <= text.length) ?? 0)
        )
      }),
      seeded
    ))
})
