/** Shows the text of a line in the chat. No markup is ever handed to the page, so text stays text. */
import { type ComponentChild, h } from "preact"
import { useMemo } from "preact/hooks"

const shownTags = /^(b|i|del|code|pre|blockquote|br|h[1-6]|table|thead|tbody|tr|th|td)$/

const link = (href: string, children: ComponentChild) => (
  <a href={href} title={href} target="_blank" rel="noopener noreferrer">
    {children}
  </a>
)

/** An address may have brackets in pairs, and does not end in the punctuation of its sentence. */
const address = /(https?:\/\/(?:[^\s<>()"]|\([^\s<>()]*\))*(?:[^\s<>()".,;:!?'*]|\([^\s<>()]*\)))/

const withLinks = (text: string) =>
  text.split(address).map((part, index) => (index % 2 === 1 ? link(part, part) : part))

/** Copies the renderer's own tags, with no attribute but a link's address. Anything else leaves only its text. */
const copy = (node: Node): ComponentChild => {
  if (!(node instanceof Element)) {
    const text = node.textContent ?? ""
    return node.parentElement?.closest("a, code, pre") ? text : withLinks(text)
  }
  const children = [...node.childNodes].map(copy)
  const href = node.getAttribute("href") ?? ""
  if (/^(https?:|mailto:)/i.test(href)) return link(href, children)
  return h(shownTags.test(node.localName) ? node.localName : "span", null, children)
}

export const Markup = ({ text, isHtml }: { text: string; isHtml?: boolean | undefined }) => (
  <>
    {useMemo(
      () => (isHtml ? copy(new DOMParser().parseFromString(`<body>${text}`, "text/html").body) : withLinks(text)),
      [text, isHtml]
    )}
  </>
)
