/** Telegram's clients turn what people type into plain text and a list of entities. This puts back those that carry meaning. */
import type { Entity } from "./Fields.js"

type Marks = readonly [before: string, after: string]

const linkMarks = ({ type, url, unix_time }: Entity): Marks | undefined => {
  if (type === "text_link" && url) return ["", ` (${url})`]
  // A reader sees this time in their own zone, whatever the text says.
  const time = type === "date_time" && unix_time !== undefined && new Date(unix_time * 1000).toJSON()
  return time ? ["", ` (${time})`] : undefined
}

const styleMarks = ({ type, language = "", offset, length }: Entity, text: string): Marks | undefined => {
  const ownLine = offset === 0 || text[offset - 1] === "\n" ? "" : "\n"
  const nextLine = (text[offset + length] ?? "\n") === "\n" ? "" : "\n"
  switch (type) {
    case "code":
      return ["`", "`"]
    case "pre":
      return [`${ownLine}\`\`\`${language}\n`, `\n\`\`\`${nextLine}`]
    case "strikethrough":
      return ["~~", "~~"]
    case "blockquote":
    case "expandable_blockquote":
      return [`${ownLine}> `, nextLine]
    default:
      return undefined
  }
}

/** The text with its links' addresses, its code, its quotations and what is struck out. A command's words get no marks. */
export const withEntities = (text: string, entities: ReadonlyArray<Entity> | undefined): string => {
  if (entities === undefined) return text
  const isCommand = /^(@\w+\s+)?\//.test(text)
  const insertions = new Map<number, { readonly closing: string; readonly opening: string }>()
  const insert = (at: number, closing: string, opening: string) => {
    const others = insertions.get(at)
    // Outer entities come first, so they open first and close last.
    insertions.set(at, { closing: closing + (others?.closing ?? ""), opening: (others?.opening ?? "") + opening })
  }
  for (const entity of entities) {
    const { type, offset, length } = entity
    const marks = linkMarks(entity) ?? (isCommand ? undefined : styleMarks(entity, text))
    if (marks === undefined) continue
    insert(offset, "", marks[0])
    insert(offset + length, marks[1], "")
    if (!type.endsWith("blockquote")) continue
    for (const { index } of text.slice(offset, offset + length - 1).matchAll(/\n/g))
      insert(offset + index + 1, "", "> ")
  }
  let marked = ""
  let from = 0
  for (const [at, { closing, opening }] of [...insertions].sort(([a], [b]) => a - b)) {
    marked += text.slice(from, at) + closing + opening
    from = at
  }
  return marked + text.slice(from)
}
