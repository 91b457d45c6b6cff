import { Effect, FastCheck as fc } from "effect"
import MarkdownIt from "markdown-it"
import { describe, expect, it } from "vitest"
import { defusePings } from "../../../../../src/layers/channels/sdk/render/Dialect.js"
import * as Dialects from "../../../../../src/layers/channels/sdk/render/Dialects.js"
import { marks, textOf } from "../../../../../src/layers/channels/sdk/render/Document.js"
import { parse } from "../../../../../src/layers/channels/sdk/render/Parse.js"
import { makeRenderer } from "../../../../../src/layers/channels/sdk/render/Renderer.js"
import { styleRanges } from "../../../../../src/layers/channels/sdk/render/StyleRanges.js"
import { write } from "../../../../../src/layers/channels/sdk/render/Write.js"
import { message, noteLength, payloads, shownOf, squeezed, texts } from "./Rendering.js"

const { plain, telegramHtml, html, markdown, mrkdwn, irc, ranges, singleLine } = Dialects
const client = new MarkdownIt({ html: true, linkify: true })
const seeded = { seed: 20, numRuns: 150 }

describe("long answers", () => {
  it("delivers all of a punctuation-heavy answer whose rendered form is over the limit", async () => {
    const line = "a<b && c>d, **(x_y)!** [1] 2*3."
    const parts = await texts(`${line}\n`.repeat(125), mrkdwn, { maxLength: 4000 })
    expect(parts.map((part) => part.length <= 4000 - noteLength)).toEqual([true, true])
    expect(shownOf(parts.join("\n"))).toBe(`${line.replaceAll("**", "*")}\n`.repeat(125).trim())
  })

  it.each(["ts", "x".repeat(3000)])("keeps each part of a 300-line code block as code (%#)", async (label) => {
    const code = Array.from({ length: 300 }, (_, n) => (n % 7 === 3 ? "" : `  let v${n} = ${"a * ".repeat(n % 40)}1`))
    const parts = await texts(`\`\`\`${label}\n${code.join("\n")}\n\`\`\``, markdown(), { maxLength: 2000 })
    const fences = parts.map((part) => client.parse(part, {}))
    for (const part of parts) expect(part.length).toBeLessThanOrEqual(2000 - noteLength)
    for (const tokens of fences) expect(tokens).toMatchObject([{ type: "fence", info: label === "ts" ? "ts" : "" }])
    expect(fences.map(([token]) => token?.content).join("")).toBe(`${code.join("\n")}\n`)
  })

  it("counts only visible text for Telegram, and stays within its count of entities", async () => {
    expect(await texts(`**${"<".repeat(4096 - noteLength)}**`, telegramHtml, { maxLength: 4096 })).toHaveLength(1)
    expect(await texts(`**${"<".repeat(4097 - noteLength)}**`, telegramHtml, { maxLength: 4096 })).toHaveLength(2)
    const parts = await texts("**a** b ".repeat(150), telegramHtml, { maxLength: 4096 })
    expect(parts.map((part) => part.split("<b>").length <= 101)).toEqual([true, true])
  })

  it("cuts at a paragraph, else a word, and reopens styles", async () => {
    const limits = { maxLength: noteLength + 20 }
    expect(await texts("one two three\n\nfour\nfive six", plain, limits)).toEqual(["one two three", "four\nfive six"])
    expect(await texts("**alpha beta gamma delta**", markdown(), limits)).toEqual(["**alpha beta gamma**", "**delta**"])
  })

  it.each(["utf16", "codepoint", "byte"] as const)("keeps graphemes whole, counting in %s", async (unit) => {
    const family = "👨‍👩‍👧‍👦"
    const parts = await texts(family.repeat(40), plain, { maxLength: 80, unit })
    expect(parts[0]).toBe(family.repeat({ utf16: 5, codepoint: 8, byte: 2 }[unit]))
    expect(parts.map((part) => part.replaceAll(family, "")).join("")).toBe("")
    expect(parts.join("")).toBe(family.repeat(40))
  })

  it.each([
    ["one endless grapheme", `e${"\u0301".repeat(20_000)}`],
    ["brackets", "[".repeat(20_000)],
    ["stars", "*a ".repeat(7000)],
    ["backticks", Array.from({ length: 150 }, (_, n) => `a${"`".repeat(n + 1)}`).join("")]
  ])("keeps all of %s", async (_, source) => {
    const parts = await texts(source, telegramHtml, { maxLength: 500 })
    expect(squeezed(parts.join(""))).toBe(squeezed(source))
  })

  it("spells out an address that no part could hold", async () => {
    const url = `https://e.org/${"p".repeat(500)}`
    expect(squeezed((await texts(`[a](${url})`, html, { maxLength: 200 })).join(""))).toBe(`a(${url})`)
  })
})

describe("for any Markdown", () => {
  const pieces = [
    ["word", "Zq", "é", "漢字", "😀", "👩‍🚀", " ", " ", " ", "\n", "\n", "\n\n", "\r\n", "\t", "x".repeat(70)],
    ["*", "**", "_", "~~", "`", "\n```\n", "\n```js\n", "\\", "<", ">", "&", "&amp;", "<i>", "!", "|", "[", "]"],
    ["\n> ", "\n- ", "\n  - ", "\n# ", "\n    ", "**bold text**", "`a b`", "[label](http://e.io)", "@all", "\x01"]
  ]
  const piece = fc.constantFrom(...pieces.flat())
  const source = fc.array(piece, { minLength: 1, maxLength: 80, size: "max" }).map((some) => some.join(""))
  const maxLength = fc.integer({ min: 120, max: 400 })
  /** List markers and quote prefixes are layout, which a new part may repeat. */
  const content = (text: string) => squeezed(text).replace(/[>•\u200b-]/g, "")

  it("every part fits in both forms, even when marked as a repeat", () => {
    const dialect = fc.constantFrom(plain, singleLine, html, markdown({ hardBreaks: true }), mrkdwn, irc, ranges)
    const unit = fc.constantFrom("utf16", "codepoint", "byte")
    const property = fc.asyncProperty(source, dialect, unit, fc.integer({ min: 30, max: 200 }), async (...args) => {
      const [text, dialect, unit, maxLength] = args
      const renderer = makeRenderer({ text: { maxLength, unit } }, { dialect: defusePings(dialect, [/@all/]) })
      for (const part of await Effect.runPromise(renderer.units(message({ body: { text } })))) {
        expect(part.payload.text.trim()).not.toBe("")
        const { payload } = renderer.markRepeat(part)
        for (const form of [payload.text, payload.plain ?? payload.text]) {
          const size = { utf16: form.length, codepoint: Array.from(form).length, byte: Buffer.byteLength(form) }
          expect(size[unit]).toBeLessThanOrEqual(maxLength)
          expect(form).not.toMatch(/@all|\p{Surrogate}/u)
          if (dialect.lines) expect(form).not.toMatch(/[\r\n]/)
          if (dialect === irc) expect(form).not.toContain("\x01")
        }
        for (const { start, length } of styleRanges(payload)) {
          expect(start + length).toBeLessThanOrEqual(part.payload.text.length)
        }
      }
    })
    return fc.assert(property, seeded)
  })

  it("every HTML part is valid, and the parts rejoin", () =>
    fc.assert(
      fc.asyncProperty(source, fc.constantFrom(html, telegramHtml), maxLength, async (text, dialect, maxLength) => {
        const shown = async (limits = {}) => squeezed((await texts(text, dialect, limits)).map(shownOf).join(""))
        expect(await shown({ maxLength })).toBe(await shown())
      }),
      seeded
    ))

  it("no letter of the source is lost or reordered", () => {
    const letters = (text: string) => text.replace(/js|amp|[^\p{L}\p{Emoji_Presentation}]/gu, "")
    // What follows an opening fence is a label, which no reader sees.
    const unlabelled = source.filter((text) => !/(?:```|~~~)(?!(?:js)?\n)/.test(text))
    return fc.assert(
      fc.asyncProperty(unlabelled, maxLength, async (text, maxLength) => {
        expect(letters((await texts(text, plain, { maxLength })).join(""))).toBe(letters(text))
      }),
      seeded
    )
  })

  it("a Markdown client shows the same characters as an HTML one", () =>
    fc.assert(
      fc.asyncProperty(source, maxLength, async (text, maxLength) => {
        const parts = await texts(text, markdown(), { maxLength })
        const shown = parts.map((part) => shownOf(client.render(part))).join("")
        expect(content(shown)).toBe(content((await texts(text, html)).map(shownOf).join("")))
      }),
      seeded
    ))

  it("a Markdown client shows no mark of a style, whatever it touches", () => {
    const words = fc.constantFrom("a", "漢", "😀", ".", "(b)", "c.", " d ", "*", "~")
    const styles = fc.shuffledSubarray([
      marks.bold,
      marks.italic,
      marks.strike,
      { style: "link", url: "http://e.io" } as const
    ])
    const span = fc.tuple(words, styles, fc.subarray([marks.code]))
    const property = fc.property(fc.array(span, { minLength: 1, maxLength: 5 }), (styled) => {
      const spans = styled.map(([text, outer, code]) => ({ text, marks: [...outer, ...code] }))
      // The parser joins neighbours that are styled alike.
      fc.pre(styled.every(([, , code], index) => code.length === 0 || !styled[index + 1]?.[2].length))
      const { text } = write([{ kind: "text", spans }], markdown())
      expect(content(shownOf(client.renderInline(text))), text).toBe(content(textOf(spans)))
    })
    fc.assert(property, { ...seeded, numRuns: 1000 })
  })

  it("emphasis that stands apart gets no invisible character", async () => {
    const text = "**Note:** ***both***, (*one*) and ~~**[x](http://e.io)**~~."
    expect((await texts(text, markdown())).join()).not.toContain("\u200b")
  })

  it("text that skips the parser comes out as the parser would have it", () => {
    const simple = fc.constantFrom(..."ab1 .:/)(!#>+=-@\n\n\u00a0\u2028😀".split(/(?:)/u), "https://e.io/%41")
    const text = fc.array(simple, { maxLength: 8 }).map((some) => `m${some.join("")}`)
    return fc.assert(
      fc.asyncProperty(text, fc.constantFrom(html, markdown(), mrkdwn, singleLine), async (text, dialect) => {
        const [payload] = await payloads(text, dialect)
        expect(payload?.text).toBe(write(parse(text, dialect, 1000), dialect).text)
      }),
      { ...seeded, numRuns: 600 }
    )
  })
})
