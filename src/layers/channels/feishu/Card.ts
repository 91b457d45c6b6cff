/** All text goes as a card (schema 2.0), the one kind of message that shows Markdown and can be edited freely. */
import * as Schema from "effect/Schema"
import {
  type Dialect,
  Dialects,
  defusePings,
  type MessageButton,
  MessageTarget,
  type UnitPayload
} from "../../../channel-message.js"

/** What a button hands back. A press names its chat, but neither the chat's kind nor the thread. */
export const ButtonValue = Schema.Struct({
  command: Schema.String,
  target: MessageTarget.pick("kind", "id", "threadId")
})

export const textElement = "text"

const buttonOf = ({ label, command, style }: MessageButton, { kind, id, threadId }: MessageTarget) => ({
  tag: "button",
  type: style ?? "default",
  text: { tag: "plain_text", content: label },
  behaviors: [{ type: "callback", value: { command, target: { kind, id, threadId } } }]
})

/** Feishu documents four, but refuses the fourth. */
const maxTables = 3
/** A code block, which is passed over, or a table as the dialect writes one. */
const codeOrTable = /^[> ]*(`{3,}).*\n[^]*?^[> ]*\1$|^\|.*\n\|[-: |]+$(?:\n\|.*)*/gm

/** A card with too many tables is refused whole, so the later ones go as code. */
export const withFewTables = (markdown: string): string => {
  let tables = 0
  return markdown.replace(codeOrTable, (block, fence) =>
    fence || ++tables <= maxTables ? block : `\`\`\`\n${block.replace(/\\([!-/:-@[-`{-~])/g, "$1")}\n\`\`\``
  )
}

/** A card's JSON. Its summary is what the list of chats and notifications show. */
export const cardOf = (payload: UnitPayload, target: MessageTarget, isStreaming = false): string => {
  const { text: content, plain = content, unformatted, buttons = [] } = payload
  const text = unformatted
    ? { tag: "div", text: { tag: "plain_text", content } }
    : { tag: "markdown", element_id: textElement, content: withFewTables(content) }
  return JSON.stringify({
    schema: "2.0",
    config: { update_multi: true, streaming_mode: isStreaming, summary: { content: /\S.{0,49}/u.exec(plain)?.[0] } },
    body: { elements: [text, ...buttons.map((button) => buttonOf(button, target))] }
  })
}

const markdown: Dialect = {
  ...Dialects.markdown({ tables: true }),
  // The limit is on the request, in which the text is a JSON string inside a JSON string.
  counted: (text) => JSON.stringify(JSON.stringify(text)).slice(3, -3)
}

/** An `<at>` tag notifies a person or, with `id=all`, the whole room. */
export const dialectOf = (allowMassMentions: boolean): Dialect =>
  allowMassMentions
    ? { ...markdown, escape: (text, lineStart) => markdown.escape(text, lineStart).replace(/\\(?=<\/?at[\s>])/g, "") }
    : defusePings(markdown, [/<at\s/])
