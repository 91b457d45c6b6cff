/** How a unit's text is written, and the parameters that carry it. */
import { type Dialect, Dialects, type UnitPayload } from "../../../channel-message.js"
import type { Params } from "./BotApi.js"

const row = (tag: string, cells: ReadonlyArray<string>) =>
  `<tr>${cells.map((cell) => `<${tag}>${cell}</${tag}>`).join("")}</tr>`

const usual = Dialects.telegramHtml

/**
 * The usual HTML, with real tables and formulas. Only a message that has one is sent as a rich message, so that all
 * clients show the rest.
 */
export const richHtml: Dialect = {
  ...usual,
  table: (head, rows) => `<table bordered>${row("th", head)}${rows.map((cells) => row("td", cells)).join("")}</table>`,
  codeBlock: (text, language) =>
    language === "math"
      ? `<tg-math-block>${usual.escape(text, false)}</tg-math-block>`
      : (usual.codeBlock?.(text, language) ?? "")
}

export const parseMode = (payload: UnitPayload): string | undefined => (payload.unformatted ? undefined : "HTML")

/** The agent's own `<` is escaped, so only the dialect can have written this. */
export const isRich = ({ text, unformatted }: UnitPayload): boolean =>
  !unformatted && /<(table|tg-math-block)\b/.test(text)

/** Rich HTML is laid out as in a browser, where a line break counts only in a code block or a formula. */
const asRichHtml = (html: string) =>
  html.replace(/\n*(<(table|pre|tg-math-block)\b[^]*?<\/\2>)\n*|\n/g, (_, block: string | undefined) => block ?? "<br>")

export const textParams = (payload: UnitPayload): Params =>
  isRich(payload)
    ? { rich_message: { html: asRichHtml(payload.text) } }
    : { text: payload.text, parse_mode: parseMode(payload) }
