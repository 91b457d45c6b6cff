/** Reads a rich message's blocks as Markdown: https://core.telegram.org/bots/api#richblock */
import * as Arr from "effect/Array"
import * as Predicate from "effect/Predicate"
import { conforms, type MessageAttachment } from "../../../channel-message.js"
import { Media } from "./Fields.js"
import { filesIn, mediaInWords } from "./Media.js"

const isMedia = conforms(Media)

const listOf = (value: unknown): ReadonlyArray<unknown> => (value === undefined ? [] : Arr.ensure(value))

const word = (value: unknown) => (Predicate.isString(value) ? value : "")

/** A `RichText` is a string, a list of them, or a style around one. */
const inline = (node: unknown): string => {
  if (Array.isArray(node)) return node.map(inline).join("")
  if (!Predicate.isRecord(node)) return word(node)
  if (node.type === "mathematical_expression") return `$${word(node.expression)}$`
  const text = inline(node.text ?? node.button ?? node.alternative_text)
  if (node.type === "code") return `\`${text}\``
  if (node.type === "strikethrough") return `~~${text}~~`
  const address = word(node.url ?? node.email_address ?? node.phone_number)
  return [address && address !== text ? `${text} (${address})` : text, inline(node.credit)].filter(Boolean).join(" — ")
}

/** The text of some blocks. Their files are added to `files`. */
const textOf = (blocks: unknown, files: Array<MessageAttachment>): string => {
  const item = (node: unknown) => {
    if (!Predicate.isRecord(node)) return ""
    const box = node.has_checkbox ? `[${node.is_checked ? "x" : " "}] ` : ""
    return `${word(node.label) || "-"} ${box}${textOf(node.blocks, files).replaceAll("\n", "\n  ")}`
  }
  const row = (cells: unknown) => `| ${listOf(cells).map(inline).join(" | ")} |`

  // A block is read by the fields that it has, so that a new type of block still gives its words.
  const block = (node: unknown): string => {
    if (!Predicate.isRecord(node)) return ""
    if (node.type === "pre") return `\`\`\`${word(node.language)}\n${inline(node.text)}\n\`\`\``
    if (node.type === "mathematical_expression") return `$$${word(node.expression)}$$`
    if (node.type === "heading") return `# ${inline(node.text)}`
    if (node.type === "divider") return "---"
    const media: Media = isMedia(node) ? node : {}
    files.push(...filesIn(media))
    const lines = [
      ...[node.summary, node.text].map(inline),
      textOf(node.blocks, files),
      ...listOf(node.items).map(item),
      ...listOf(node.cells).map(row),
      ...mediaInWords(media),
      ...[...listOf(node.buttons), node.caption, node.credit].map(inline)
    ]
    const text = lines.filter(Boolean).join("\n")
    return word(node.type).endsWith("quote") ? text.replace(/^/gm, "> ") : text
  }
  return listOf(blocks).map(block).filter(Boolean).join("\n\n")
}

export const readRichMessage = (blocks: ReadonlyArray<unknown>) => {
  const files: Array<MessageAttachment> = []
  return { text: textOf(blocks, files), files }
}
