/** The shapes that coding agents produce, in every dialect. */
import MarkdownIt from "markdown-it"
import { describe, expect, it } from "vitest"
import * as Dialects from "../../../../../src/layers/channels/sdk/render/Dialects.js"
import { styleRanges } from "../../../../../src/layers/channels/sdk/render/StyleRanges.js"
import { literalMarkdown } from "../../../../../src/schema/text/MarkdownSyntax.js"
import { payloads, shownOf, texts } from "./Rendering.js"

const { markdown, ...others } = Dialects
const dialects = { ...others, markdown: markdown({ tables: true }) }
const { plain, html, telegramHtml, mrkdwn, starred, ranges } = Dialects
const client = new MarkdownIt({ html: true })

/** The characters that a reader sees, once the platform has read the dialect. */
const seenIn = async (name: string, source: string) => {
  const written = (await texts(source, dialects[name])).join("\n")
  const asHtml = name === "markdown" ? client.render(written) : written
  const shown = /html|markdown/i.test(name) ? shownOf(asHtml) : written
  return shown.replace(/[\u200a\u200b`]|\p{Cc}(?<!\n)/gu, "").trim()
}

describe.each(Object.keys(dialects))("in %s", (name) => {
  it("paths, maths, special names and globs arrive whole", async () => {
    for (const source of [
      String.raw`D:\work\.cache\_old`,
      String.raw`See C:\Program Files (x86)\.app\ or \\nas\share\_new\$Recycle.Bin`,
      String.raw`.\_build, %APPDATA%\.tool and src\main\__gen__\#1`,
      String.raw`\(S = \{1, 2\}\) and $$a \\ b$$ and $x_{i} \, y_{j}$ and \[ a^*b^* = \{c\} \]`,
      "Edit __init__.py, pkg/__tests__/a and if __name__ == __main__",
      "src/**/*.ts and test/**/*.ts, or **/*.js and lib/*.css"
    ])
      expect(await seenIn(name, source)).toBe(source)
  })

  it("a formula on lines of its own keeps them", async () => {
    const source = "$$\na_1 \\\\\n- b_2\n=\n$$"
    expect((await seenIn(name, `So:\n${source}`)).replace(/\s/g, "")).toBe(`So:${source}`.replace(/\s/g, ""))
  })

  it("no markup of bold CJK, a line break, details or a reference shows", async () => {
    const source = [
      "**注意：**这是重点，これは**「重要」**です",
      "| A | B |\n|---|---|\n| one<br>two | [docs][1] |",
      "<details>\n<summary><b>Log</b></summary>\n\n- line\n</details>",
      "[1]: https://e.org/docs"
    ].join("\n\n")
    const seen = await seenIn(name, source)
    expect(seen).toMatch(/注意：.*这是重点.*「重要」.*one\W+two.*docs.*Log.*line$/s)
    expect(seen).not.toMatch(/\*\*|<(?!http)|br|details|summary|\[1\]/)
    expect(
      (await texts(source, dialects[name])).join() + JSON.stringify(await payloads(source, dialects[name]))
    ).toContain("https://e.org/docs")
  })
})

it("bold beside CJK is bold, and stands apart where a platform needs that", async () => {
  const source = "**注意：**这是重点，これは**「重要」**です **굵게(b)**를"
  expect(await texts(source, telegramHtml)).toEqual([
    "<b>注意：</b>这是重点，これは<b>「重要」</b>です <b>굵게(b)</b>를"
  ])
  expect(client.renderInline((await texts(source, markdown())).join()).match(/<strong>/g)).toHaveLength(3)
  expect(styleRanges((await payloads(source, ranges))[0]!)).toHaveLength(3)
  expect(await texts("は**「重要」**です, (**so**)", mrkdwn)).toEqual(["は\u200b*「重要」*\u200bです, (*so*)"])
})

it("a name that a platform without escapes would style is made code there", async () => {
  expect(await texts(String.raw`__init__.py in D:\a\_b`, starred)).toEqual(["`__init__`.py in D:\\a\\_b"])
})

it("what only looks like those keeps its meaning", async () => {
  for (const [source, written] of [
    [String.raw`C:\\Users\\me, \[1\], a\_b and \*c\*`, String.raw`C:\Users\me, [1], a_b and *c*`],
    ["**$5** or **$10**, **$HOME_A** and **$PATH**", "<b>$5</b> or <b>$10</b>, <b>$HOME_A</b> and <b>$PATH</b>"],
    [
      String.raw`__bold__, **src/**, **C:\a\_b** [D:\.x](https://e.org)`,
      String.raw`<b>bold</b>, <b>src/</b>, <b>C:\a\_b</b> <a href="https://e.org">D:\.x</a>`
    ],
    ["`$$a` **b** `$$`", "<code>$$a</code> <b>b</b> <code>$$</code>"],
    [
      "Use the <br> tag or <details> here.\n<summary>C#</summary>",
      "Use the &lt;br&gt; tag or &lt;details&gt; here.\n&lt;summary&gt;C#&lt;/summary&gt;"
    ],
    [
      "Yes[^1] [a]\n\n[^1]: https://e.org\n[b]: https://e.org/b",
      "Yes[^1] [a]\n\n[^1]: https://e.org\n[b]: https://e.org/b"
    ]
  ])
    expect(await texts(source!, telegramHtml)).toEqual([written])
})

it("GitHub's layout comes as near as the platform can", async () => {
  const table = "| A | B |\n|---|---|\n| one<br/>two | x |"
  expect((await texts(table, html))[0]).toContain("<td>one<br>two</td>")
  expect(await texts(table, markdown({ tables: true }))).toEqual(["**A**: one\ntwo\n**B**: x"])
  expect(
    await texts("<details><summary>Why</summary>So.</details>\n\n> [!WARNING]\n> Press <kbd>Esc</kbd>", telegramHtml)
  ).toEqual(["<b>Why</b>\n\nSo.\n\n<blockquote><b>Warning</b>\nPress <code>Esc</code></blockquote>"])
})

it("text that the gateway quotes in its own Markdown stays as it is", async () => {
  for (const text of [
    String.raw`D:\a\_b\.c \(x\_y\) $$a_b * c$$ $d_e$`,
    "__init__.py <br> https://e.org/$a",
    "<details>"
  ])
    expect(await texts(literalMarkdown(text, true), plain)).toEqual([text])
})
