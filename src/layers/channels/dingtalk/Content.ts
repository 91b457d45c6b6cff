/** What a robot message holds. DingTalk gives the same content as an object or as JSON text, by version. */
import * as Schema from "effect/Schema"
import {
  contentOfPieces,
  type InboundMessage,
  inWords,
  linkCardText,
  type MessageAttachment,
  type MessagePiece,
  quoteOfPieces,
  readAs,
  replyOfPieces
} from "../../../channel-message.js"

const absent = { nullable: true } as const
export const words = Schema.optionalWith(Schema.String, absent)
const listOf = <A, I>(item: Schema.Schema<A, I>) => Schema.optionalWith(Schema.Array(item), absent)
const orJson = <A, I>(schema: Schema.Schema<A, I>) => Schema.Union(schema, Schema.parseJson(schema))

const fileFields = { downloadCode: words, fileName: words, recognition: words }
const Run = Schema.Struct({ ...fileFields, text: words, content: words, type: words, msgType: words })

const Content = Schema.Struct({
  ...fileFields,
  text: words,
  title: words,
  summary: words,
  richText: listOf(Run),
  biz_custom_action_url: words,
  actionUrlItemList: listOf(Schema.Struct({ actionUrl: words })),
  chatRecord: Schema.optionalWith(orJson(Schema.Array(Schema.Unknown)), absent),
  repliedMsg: Schema.optional(Schema.Unknown)
})
type Content = typeof Content.Type
const readContent = readAs(orJson(Content))

/** A message that is quoted, or is part of a chat record. */
const readInner = readAs(
  Schema.Struct({ ...Content.fields, msgType: words, senderNick: words, content: Schema.optional(Schema.Unknown) })
)

export const Said = Schema.Struct({
  msgtype: Schema.String,
  text: Schema.optionalWith(Schema.Struct({ content: words, repliedMsg: Schema.optional(Schema.Unknown) }), absent),
  content: Schema.optional(Schema.Unknown),
  isForwardMsg: Schema.optional(Schema.Unknown)
})

const kinds = new Map<string, MessageAttachment["kind"]>([
  ["picture", "image"],
  ["audio", "voice"],
  ["video", "video"]
])

const filesOf = (type: string, file: Pick<Content, keyof typeof fileFields>): ReadonlyArray<MessagePiece> => {
  const { downloadCode: ref, fileName: name, recognition } = file
  if (ref) return [{ file: { kind: kinds.get(type) ?? "file", ref, name, transcript: recognition || undefined } }]
  return recognition ? [{ text: inWords("Voice message", recognition) }] : []
}

const piecesOf = (type: string, content: Content): ReadonlyArray<MessagePiece> => {
  const { text, title, summary, richText = [], biz_custom_action_url: url, actionUrlItemList = [] } = content
  const links = [url, ...actionUrlItemList.map(({ actionUrl }) => actionUrl)].filter(Boolean)
  const pieces: ReadonlyArray<MessagePiece> = [
    // The title of Markdown shows only in notifications.
    { text: type === "markdown" ? undefined : title },
    { text: text ?? summary },
    { text: richText.map((run) => run.text ?? run.content ?? "").join("") },
    ...links.map((link) => ({ text: linkCardText({ url: link }) })),
    ...filesOf(type, content),
    ...richText.flatMap((run) => filesOf(run.type ?? run.msgType ?? "picture", run))
  ]
  if (pieces.some((piece) => piece.text || piece.file) || type === "text") return pieces
  return [{ unreadable: type.endsWith("Card") ? "a card" : "a kind of message that DingTalk keeps from robots" }]
}

const innerOf = (given: unknown) => {
  const inner = readInner(given) ?? {}
  const { msgType = "text", content, senderNick: senderName } = inner
  const bare = typeof content === "string" ? { ...inner, text: content } : inner
  return { pieces: piecesOf(msgType, readContent(content) ?? bare), senderName }
}

/** DingTalk takes the mention out of a group's text, and leaves the space after it. */
export const contentOf = (said: typeof Said.Type, isDirect: boolean): Partial<InboundMessage> => {
  const content = readContent(said.content) ?? {}
  const pieces = piecesOf(said.msgtype, { ...content, text: said.text?.content ?? content.text })
  const own = isDirect ? pieces : pieces.map((piece) => ({ ...piece, text: piece.text?.trim() }))
  if (content.chatRecord?.length) return contentOfPieces([], content.chatRecord.map(innerOf))
  if (said.msgtype === "chatRecord" || said.isForwardMsg === "1") return contentOfPieces([], [{ pieces: own }])
  const replied = said.text?.repliedMsg ?? content.repliedMsg
  const quoted = replied ? innerOf(replied) : undefined
  return quoted ? replyOfPieces(own, quoteOfPieces(quoted.pieces, quoted.senderName)) : contentOfPieces(own)
}
