/** The dialects that ship. `makeDialect` builds others, and spreading one changes an entry. */

import { fence, softFence } from "../../../../schema/text/Fence.js"
import { escapeMarkdown, markdownCode, markdownTable, markdownUrl } from "../../../../schema/text/MarkdownSyntax.js"
import { type Dialect, makeDialect } from "./Dialect.js"

const entities: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" }
const escapeHtml = (text: string): string =>
  /[&<>]/.test(text) ? text.replace(/[&<>]/g, (character) => entities[character] ?? character) : text
const tag = (name: string, content: string): string => `<${name}>${content}</${name}>`
const htmlRow = (name: string, cells: ReadonlyArray<string>): string =>
  tag("tr", cells.map((cell) => tag(name, cell)).join(""))

/** Text with no markup. */
export const plain: Dialect = makeDialect({ strike: ["~", "~"] })

/** Plain text for a platform whose messages hold no line break. */
export const singleLine: Dialect = makeDialect({ strike: ["~", "~"], lines: "joined" })

const tags: Partial<Dialect> = {
  escape: escapeHtml,
  bold: ["<b>", "</b>"],
  italic: ["<i>", "</i>"],
  strike: ["<s>", "</s>"],
  code: (text) => tag("code", escapeHtml(text)),
  link: (url) => [`<a href="${escapeHtml(url)}">`, "</a>"],
  codeBlock: (text, language) =>
    tag("pre", `<code${language && ` class="language-${language}"`}>${escapeHtml(text)}</code>`),
  quote: ["<blockquote>", "</blockquote>"]
}

/** Telegram's `parse_mode: "HTML"`: inline tags and real line breaks. The limit counts only what is visible. */
export const telegramHtml: Dialect = makeDialect({
  ...tags,
  counted: (text) => text.replace(/<[^>]*>/g, "").replace(/&\w+;/g, "&"),
  maxStyles: 100
})

/** HTML as a browser lays it out, within the tags that Matrix allows. */
export const html: Dialect = makeDialect({
  ...tags,
  strike: ["<del>", "</del>"],
  heading: (level) => [`<h${level}>`, `</h${level}>`],
  table: (head, rows) =>
    tag("table", tag("thead", htmlRow("th", head)) + tag("tbody", rows.map((row) => htmlRow("td", row)).join(""))),
  indent: "\u00a0",
  lineBreak: "<br>",
  paragraphBreak: "<br><br>",
  blocksStandApart: true
})

/** Where a platform's Markdown departs from the others'. */
export interface MarkdownOptions {
  /** It shows GitHub's tables. */
  readonly tables?: boolean
  /** It joins lines unless they end in two spaces, as strict CommonMark does. */
  readonly hardBreaks?: boolean
  /** `false` if any three backticks end a code block, however long its fence. */
  readonly longFences?: boolean
  /** The deepest heading that it shows. Six if absent. */
  readonly headingLevels?: number
}

/** CommonMark with strikethrough. */
export const markdown = (options: MarkdownOptions = {}): Dialect =>
  makeDialect({
    escape: escapeMarkdown,
    bold: ["**", "**"],
    italic: ["*", "*"],
    strike: ["~~", "~~"],
    flanking: true,
    code: markdownCode,
    link: (url) => ["[", `](${markdownUrl(url)})`],
    heading: (level) => [`${"#".repeat(Math.min(level, options.headingLevels ?? 6))} `, ""],
    codeBlock: options.longFences === false ? softFence : fence,
    bullet: "-",
    lineBreak: options.hardBreaks ? "  \n" : "\n",
    ...(options.tables && { table: markdownTable })
  })

const stars = (escape: (text: string) => string, spacer: string): Dialect =>
  makeDialect({
    escape,
    spacer,
    bold: ["*", "*"],
    italic: ["_", "_"],
    strike: ["~", "~"],
    code: (text) => escape(text.includes("`") ? text : `\`${text}\``),
    codeBlock: (text) => softFence(escape(text), "")
  })

/** `*bold*`, `_italic_` and `~struck~`, with no links and no way to escape: WhatsApp. */
export const starred: Dialect = stars((text) => text, "\u200a")

/** `starred`, with `<address|label>` links: Google Chat. */
export const starredWithLinks: Dialect = { ...starred, link: (url) => [`<${url}|`, ">"] }

/** Slack's mrkdwn. Slack reads `<!channel>` even with formatting off, so the plain form is escaped too. */
export const mrkdwn: Dialect = {
  ...stars(escapeHtml, "\u200b"),
  escapePlain: escapeHtml,
  link: (url) => [`<${escapeHtml(url)}|`, ">"]
}

/** Control characters other than the tab become their Unicode pictures, so text cannot hold a command or a CTCP. */
const showControls = (text: string): string =>
  text.replace(/[^\t -\uffff]/g, (control) => String.fromCharCode(0x2400 + control.charCodeAt(0)))

/** IRC's control codes, with one unit for each line. */
export const irc: Dialect = makeDialect({
  escape: showControls,
  escapePlain: showControls,
  bold: ["\x02", "\x02"],
  italic: ["\x1d", "\x1d"],
  strike: ["\x1e", "\x1e"],
  code: (text) => `\x11${showControls(text)}\x11`,
  lines: "separate"
})

/** Bare text, with its styles in `payload.rich`. Links are spelled out. */
export const ranges: Dialect = makeDialect({ ranges: true })

/** `ranges`, for a platform that can put an address behind a label. */
export const rangesWithLinks: Dialect = { ...ranges, link: () => ["", ""] }
