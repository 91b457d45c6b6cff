import { FastCheck as fc } from "effect"
import { expect, it } from "vitest"
import { makeMediaLines } from "../../../src/layers/agents/acp/MediaLines.js"

it("takes out MEDIA lines and keeps every other character, however the text is cut", () => {
  const prose = fc.constantFrom("", "  ", "M", "MEDIA", "MEDIAN: 4", "  Media: all", "see MEDIA: x", "é😀\r")
  const media = fc.constantFrom("MEDIA: a b.png", "  MEDIA:a b.png\r", "MEDIA: `a b.png`")
  const line = fc.oneof(
    prose.map((text) => ({ text, media: false })),
    media.map((text) => ({ text, media: true }))
  )
  fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 1, max: 30 }), (lines, size) => {
      const written = lines.map(({ text }, index) => (index < lines.length - 1 ? `${text}\n` : text))
      const filter = makeMediaLines()
      const chunks = written.join("").match(new RegExp(`.{1,${size}}`, "gs")) ?? []
      const pieces = [...chunks.flatMap(filter.push), ...filter.flush()]
      const shown = pieces.map((piece) => ("text" in piece ? piece.text : `<${piece.media}>`))
      expect(shown.join("")).toBe(written.map((text, index) => (lines[index]!.media ? "<a b.png>" : text)).join(""))
    }),
    { seed: 1 }
  )
})

it("holds back nothing that cannot be a MEDIA line", () => {
  expect(makeMediaLines().push("One\nMEDIU")).toEqual([{ text: "One\nMEDIU" }])
})
