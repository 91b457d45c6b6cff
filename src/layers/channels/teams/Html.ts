/** What only the HTML copy of a message tells: that it holds a forward, and where its links lead. */
import { decodeHTML } from "entities/decode"
import { hasAddress } from "../../../channel-message.js"

const opening = /<blockquote[^<>]*schema\.skype\.com\/Forward[^<>]*>/i

/** Teams turns a pasted address into the page's title, and leaves only that in the text. These are the ones it lacks. */
export const linksMissingFrom = (text: string, html: string): ReadonlyArray<string> => {
  const links = Array.from(html.matchAll(/<a\s[^<>]*?\bhref="(https?:[^"<>]+)"/gi), ([, href = ""]) => decodeHTML(href))
  return [...new Set(links)].filter((link) => !hasAddress(text, link))
}

const textOf = (html: string): string =>
  decodeHTML(
    html
      .replace(/\r?\n/g, "")
      .replace(/<span[^<>]*schema\.skype\.com\/Mention[^<>]*>/gi, "@")
      .replace(/<br\s*\/?>|<\/(?:p|div|li|tr|blockquote)>/gi, "\n")
      .replace(/<[^<>]*>/g, "")
  ).trim()

const withLinks = (html: string): string => {
  const text = textOf(html)
  return [text, ...linksMissingFrom(text, html)].join("\n")
}

/** The sender's own words and those that they passed on, which have no author. Undefined if there is no forward. */
export const splitForward = (html: string): { readonly own: string; readonly forwarded: string } | undefined => {
  const start = html.search(opening)
  if (start === -1) return undefined
  const closing = html.lastIndexOf("</blockquote>")
  const end = closing > start ? closing : html.length
  return { own: withLinks(html.slice(0, start) + html.slice(end)), forwarded: withLinks(html.slice(start, end)) }
}
