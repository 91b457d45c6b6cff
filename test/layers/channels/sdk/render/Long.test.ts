/** A long text is parsed in pieces, and must come out as if it had been parsed whole. */
import { Effect } from "effect"
import { expect, it } from "vitest"
import { html, markdown, plain } from "../../../../../src/layers/channels/sdk/render/Dialects.js"
import { parse } from "../../../../../src/layers/channels/sdk/render/Parse.js"
import { makeRenderer } from "../../../../../src/layers/channels/sdk/render/Renderer.js"
import { write } from "../../../../../src/layers/channels/sdk/render/Write.js"
import { message, squeezed, texts } from "./Rendering.js"

const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, n) => line(n)).join("\n")
const code = (margin: string) => lines(3000, (n) => (n % 3 ? `${margin}  # *line* ${n} of code` : margin.trimEnd()))

it.each([
  [
    "prose with a late definition",
    `[first][1]\n\n${lines(900, (n) => `## Part ${n}\nSome **bold** words.\n`)}\n[1]: https://e.org`
  ],
  ["a list that numbers itself", lines(5000, (n) => (n % 9 ? "1. a" : "1. b\n   - nested"))],
  ["a long fence", `Before\n\n~~~js\n${code("")}\n~~~\n\n*After*`],
  ["a long fence deep in a list", `1. One\n   - Two\n     ~~~\n${code("     ")}\n     ~~~\n\n*After*`],
  ["a long fence in a quote", `> ~~~\n${code("> ")}\n> ~~~\n\n*After*`],
  ["one line of code", `~~~\n${"x=[*1*];".repeat(9000)}\n~~~\n*After*`],
  ["one paragraph", lines(6000, (n) => `line **${n}**`)],
  ["one line", "some words 😀 ".repeat(6000)],
  ["one line of styles", "**a few words** 😀 [a long label](https://e.org) `x y` *and so* ".repeat(900)],
  ["one word", `a${"😀".repeat(40_000)}`]
])("%s comes out as it would whole", async (_, source) => {
  const whole = write(parse(source, html, 1e6), html).text
  expect(await texts(source, html, { maxLength: 1e6 })).toEqual([whole])
  const parts = await texts(source, plain, { maxLength: 4000 })
  expect(squeezed(parts.join(""))).toBe(squeezed(write(parse(source, plain, 4000), plain).text))
  expect(parts.slice(0, -1).filter((part) => part.length < 1900)).toEqual([])
})

it("a long table keeps its header and all its rows", async () => {
  const parts = await texts(
    `| A | B |\n|---|---|\n${lines(5000, (n) => `| ${n} | **x** |`)}`,
    markdown({ tables: true }),
    { maxLength: 4000 }
  )
  for (const part of parts) expect(part).toMatch(/^\| A \| B \|\n/)
  expect(parts.join().match(/\| \d+ \| \*\*x\*\* \|/g)).toHaveLength(5000)
})

it("rendering lets timers run, and stops once there are too many parts", async () => {
  let ticks = 0
  const timer = setInterval(() => ticks++, 0)
  const long = message({ body: { text: "1. a\n".repeat(40_000) } })
  const units = await Effect.runPromise(makeRenderer({ text: { maxLength: 2000 } }, {}).units(long, 0, 50))
  clearInterval(timer)
  expect([units.length, ticks > 10]).toEqual([51, true])
})
