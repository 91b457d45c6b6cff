/** What a reader sees in Block Kit, as text in Slack's markup. Apps write blocks, and so does pasting a table. */
import * as Predicate from "effect/Predicate"
import { inWords, linkCardText } from "../../../channel-message.js"

export interface ReadBlocks {
  readonly lines: ReadonlyArray<string>
  /** The blocks that have no words to pass on, each named for the sender. */
  readonly unreadable: ReadonlyArray<string>
}

const deepest = 12

const textOf = (value: unknown) => (Predicate.isString(value) ? value : "")

const escaped = (value: unknown) => textOf(value).replaceAll("&", "&amp;").replaceAll("<", "&lt;")

/** The fields in which a block or an element holds others. */
const children = ["title", "label", "subtitle", "text", "body", "fields", "elements", "accessory", "details", "output"]

const wordsIn = (node: unknown, depth: number, separator = "\n"): string => {
  if (depth > deepest) return ""
  const inside = (child: unknown, between?: string) => wordsIn(child, depth + 1, between)
  if (Array.isArray(node))
    return node
      .map((child) => inside(child))
      .filter(Boolean)
      .join(separator)
  if (!Predicate.isRecord(node)) return textOf(node)
  switch (node.type) {
    case "text":
    case "raw_text":
      return escaped(node.text)
    case "link":
      return `<${escaped(node.url)}|${escaped(node.text)}>`
    case "user":
      return `<@${textOf(node.user_id)}>`
    case "channel":
      return `<#${textOf(node.channel_id)}>`
    case "emoji":
      return `:${textOf(node.name)}:`
    case "rich_text_section":
    case "rich_text_quote":
    case "rich_text_preformatted":
      return inside(node.elements, "")
    case "table":
      return [node.rows ?? []]
        .flat()
        .map(
          (row) =>
            `| ${[row]
              .flat()
              .map((cell) => inside(cell).replaceAll("\n", " "))
              .join(" | ")} |`
        )
        .join("\n")
    case "image":
      return inWords("Image", escaped(node.alt_text), escaped(node.image_url))
    case "video":
      return linkCardText({ title: inside(node.title), url: escaped(node.title_url ?? node.video_url) })
    case "button":
      return inWords("Button", inside(node.text), escaped(node.url))
    default:
      return inside(children.map((field) => node[field]))
  }
}

/** A message's `text` already says what its `rich_text` blocks do, so those are passed over if it has one. */
export const readBlocks = (blocks: ReadonlyArray<unknown> = [], text = ""): ReadBlocks => {
  const read = blocks
    .filter(Predicate.isRecord)
    .filter(({ type }) => type !== "divider" && (type !== "rich_text" || text === ""))
    .map((block) => ({ type: textOf(block.type), words: wordsIn(block, 0) }))
  return {
    lines: read.flatMap(({ words }) => (text.includes(words) ? [] : [words])),
    unreadable: read.flatMap(({ type, words }) => (words ? [] : [`the ${type.replaceAll("_", " ")} block`]))
  }
}
