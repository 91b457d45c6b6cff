/** How a unit's text is written, and the parameters that carry it. */
import { type Dialect, Dialects, type UnitPayload } from "../../../channel-message.js"
import type { Params } from "./BotApi.js"

const row = (tag: string, cells: ReadonlyArray<string>) =>
  `<tr>${cells.map((cell) => `<${tag}>${cell}</${tag}>`).join("")}</tr>`

/** The usual HTML, with real tables. Only a message that has one is sent as a rich message, so that all clients show the rest. */
export const withTables: Dialect = {
  ...Dialects.telegramHtml,
  table: (head, rows) => `<table bordered>${row("th", head)}${rows.map((cells) => row("td", cells)).join("")}</table>`
}

export const parseMode = (payload: UnitPayload): string | undefined => (payload.unformatted ? undefined : "HTML")

/** The agent's own `<` is escaped, so only the dialect can have written this. */
export const isRich = ({ text, unformatted }: UnitPayload): boolean => !unformatted && text.includes("<table bordered>")

/** Rich HTML is laid out as in a browser, where a line break counts only in a code block. */
const asRichHtml = (html: string) =>
  html.replace(/\n*(<table[^]*?<\/table>|<pre>[^]*?<\/pre>)\n*|\n/g, (_, block: string | undefined) => block ?? "<br>")

export const textParams = (payload: UnitPayload): Params =>
  isRich(payload)
    ? { rich_message: { html: asRichHtml(payload.text) } }
    : { text: payload.text, parse_mode: parseMode(payload) }
