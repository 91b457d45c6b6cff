import { describe, expect, it } from "vitest"
import { defusePings } from "../../../../../src/layers/channels/sdk/render/Dialect.js"
import * as Dialects from "../../../../../src/layers/channels/sdk/render/Dialects.js"
import { styleRanges } from "../../../../../src/layers/channels/sdk/render/StyleRanges.js"
import { payloads, texts } from "./Rendering.js"

const { plain, telegramHtml, html, markdown, mrkdwn, irc, ranges } = Dialects

describe("one answer in each dialect", () => {
  const source =
    "# Plan\n**Do** *it* ~~now~~ `a<b`\nsee [docs](https://e.org/?a&b)\n\n- x\n  - y\n\n> q\n\n```js\n1 < 2\n```"
  it.each([
    ["plain", plain, ["Plan\n\nDo it ~now~ a<b\nsee docs (https://e.org/?a&b)\n\n• x\n  • y\n\n> q\n\n1 < 2"]],
    ["singleLine", Dialects.singleLine, ["Plan Do it ~now~ a<b see docs (https://e.org/?a&b) • x • y > q 1 < 2"]],
    [
      "telegramHtml",
      telegramHtml,
      [
        '<b>Plan</b>\n\n<b>Do</b> <i>it</i> <s>now</s> <code>a&lt;b</code>\nsee <a href="https://e.org/?a&amp;b">docs</a>' +
          '\n\n• x\n  • y\n\n<blockquote>q</blockquote>\n\n<pre><code class="language-js">1 &lt; 2</code></pre>'
      ]
    ],
    ["markdown", markdown(), [source.replace("# Plan", "# Plan\n")]],
    [
      "mrkdwn",
      mrkdwn,
      [
        "*Plan*\n\n*Do* _it_ ~now~ `a&lt;b`\nsee <https://e.org/?a&amp;b|docs>\n\n• x\n  • y\n\n> q\n\n```\n1 &lt; 2\n```"
      ]
    ],
    [
      "starred",
      Dialects.starred,
      ["*Plan*\n\n*Do* _it_ ~now~ `a<b`\nsee docs (https://e.org/?a&b)\n\n• x\n  • y\n\n> q\n\n```\n1 < 2\n```"]
    ],
    [
      "irc",
      irc,
      [
        "\x02Plan\x02",
        "\x02Do\x02 \x1dit\x1d \x1enow\x1e \x11a<b\x11",
        "see docs (https://e.org/?a&b)",
        "• x",
        "  • y",
        "> q",
        "\x111 < 2\x11"
      ]
    ]
  ])("%s", async (_, dialect, expected) => {
    expect(await texts(source, dialect)).toEqual(expected)
  })

  it("keeps single newlines as breaks where the platform would join them", async () => {
    expect(await payloads("## a\nb\nc", html)).toEqual([{ text: "<h2>a</h2>b<br>c", plain: "a\n\nb\nc" }])
    expect(await texts("b\nc", markdown({ hardBreaks: true }))).toEqual(["b  \nc"])
  })

  it("gives style ranges in UTF-16 units", async () => {
    const [payload] = await payloads("😀 **a *b*** [c](https://e.org)", Dialects.rangesWithLinks)
    expect(payload?.text).toBe("😀 a b c")
    expect(styleRanges(payload!)).toEqual([
      { style: "bold", start: 3, length: 3 },
      { style: "italic", start: 5, length: 1 },
      { style: "link", start: 7, length: 1, url: "https://e.org" }
    ])
  })
})

describe("nothing that a reader should see is lost", () => {
  it.each([
    "#",
    "42.",
    "-",
    ">",
    "```",
    "&nbsp;",
    "2*3 + 4*5 and a**2 + b**2",
    "[docs]: https://e.org",
    "Yes[^1]\n\n[^1]: because",
    "<script>alert(1)</script> <!-- note --> Vec<T> <std::vector>",
    "[run](javascript:alert(1)) [a.ts](src/a.ts)",
    "https://e.org/pkg/__init__.py and snake_case_name, 2 * 3 * 4, C:\\Users\\me"
  ])("%j shows as typed", async (source) => {
    expect(await texts(source, plain)).toEqual([source])
  })

  it("keeps raw HTML as text, and makes no link of an unsafe scheme", async () => {
    expect(await texts("<b>x</b> [y](data:text/html,z)", html)).toEqual(["&lt;b&gt;x&lt;/b&gt; [y](data:text/html,z)"])
    expect(await texts("<b>x</b> [y](data:z)", markdown())).toEqual(["\\<b>x\\</b> \\[y\\](data:z)"])
  })

  it("keeps what lies under very deep nesting", async () => {
    for (const opener of ["> ", "- ", "> 1. "]) {
      expect((await texts(`${opener.repeat(500)}deep\n\nafter`, plain)).join()).toMatch(/deep\n\nafter$/)
    }
  })

  it("shows images, empty labels, task boxes and counted numbers", async () => {
    expect(await texts("![cat](https://e.org/c) [](https://e.org/d)\n\n1. [ ] a\n1. [x] b", plain)).toEqual([
      "cat (https://e.org/c) https://e.org/d\n\n1. ☐ a\n2. ☑ b"
    ])
  })

  it("does not let code close its own fence", async () => {
    const source = "````md\n```js\nx\n```\n````"
    expect(await texts(source, markdown())).toEqual([source])
    for (const dialect of [mrkdwn, markdown({ longFences: false })]) {
      expect((await texts(source, dialect)).join().match(/```/g)).toHaveLength(2)
    }
  })
})

describe("a three-column table", () => {
  const table = "| Name | Qty | Note |\n|---|--:|---|\n| Apple | 3 | **ripe** |\n| Fig | 12 | dry |"

  it("is native where the platform has tables", async () => {
    expect(await texts(table, markdown({ tables: true }))).toEqual([
      table.replace("|---|--:|---|", "| --- | --- | --- |")
    ])
    expect((await texts(table, html))[0]).toContain("<tr><td>Apple</td><td>3</td><td><b>ripe</b></td></tr>")
  })

  it("is aligned where there are code blocks", async () => {
    expect(await texts(table, markdown())).toEqual([
      "```\nName  | Qty | Note\n------+-----+-----\nApple | 3   | ripe\nFig   | 12  | dry\n```"
    ])
  })

  it("becomes labelled rows elsewhere, and where it would not line up", async () => {
    expect(await texts(table, plain)).toEqual(["Name: Apple\nQty: 3\nNote: ripe\n\nName: Fig\nQty: 12\nNote: dry"])
    expect((await texts(table.replace("Fig", "無花果"), mrkdwn))[0]).toContain("*Name*: 無花果\n*Qty*: 12")
  })

  it("keeps cells past the header's count", async () => {
    expect((await texts(`${table} extra |`, plain))[0]).toContain("Note: dry | extra")
  })

  it("repeats its header in each part", async () => {
    const parts = await texts(table + "\n| Kiwi | 1 | green |".repeat(60), markdown({ tables: true }), {
      maxLength: 300
    })
    expect(parts.length).toBeGreaterThan(3)
    for (const part of parts) expect(part).toMatch(/^\| Name \| Qty \| Note \|\n\| --- .*\n\| \w/)
    expect(parts.join().match(/\| Kiwi \| 1 \| green \|/g)).toHaveLength(60)
  })
})

describe("text cannot act on the platform", () => {
  it("defuses pings in both forms, even when markup or an entity hides them", async () => {
    const dialect = defusePings(markdown(), [/@(?:all|here)(?!\p{L})/u])
    expect(await payloads("@ALL @**here** &#64;all @allison", dialect)).toEqual([
      { text: "@\u200bALL @**here** @\u200ball @allison", plain: "@\u200bALL @\u200bhere @\u200ball @allison" }
    ])
    expect(await texts("hi @all", dialect)).toEqual(["hi @\u200ball"])
  })

  it("moves style ranges past a defused ping", async () => {
    const [payload] = await payloads("@all **@all** *b*", defusePings(ranges, [/@all/]))
    const styled = styleRanges(payload!).map(({ start, length }) => payload?.text.slice(start, start + length))
    expect(styled).toEqual(["@\u200ball", "b"])
  })

  it("escapes Slack's control sequences in the plain form too", async () => {
    expect(await payloads("**<!channel>**", mrkdwn)).toEqual([
      { text: "*&lt;!channel&gt;*", plain: "&lt;!channel&gt;" }
    ])
  })

  it("gives IRC no line break, NUL or CTCP", async () => {
    expect(await texts("\x01ACTION\x01\rQUIT&#13;JOIN\r\n\n\0", irc)).toEqual(["␁ACTION␁", "QUIT", "JOIN", "\ufffd"])
  })
})
