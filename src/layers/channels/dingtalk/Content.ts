/** What a robot message holds. DingTalk gives the same content as an object or as JSON text, by version. */
import * as Schema from "effect/Schema"
import {
  contentOfPieces,
  type InboundMessage,
  inWords,
  linkCardText,
  type MessageAttachment,
  type MessagePiece,
  Optional,
  quoteOfPieces,
  readAs,
  replyOfPieces
} from "../../../channel-message.js"

const orJson = <A, I>(schema: Schema.Schema<A, I>) => Schema.Union(schema, Schema.parseJson(schema))

const fileFields = { downloadCode: Optional.text, fileName: Optional.text, recognition: Optional.text }
const Run = Schema.Struct({
  ...fileFields,
  text: Optional.text,
  content: Optional.text,
  type: Optional.text,
  msgType: Optional.text
})

const Content = Schema.Struct({
  ...fileFields,
  text: Optional.text,
  title: Optional.text,
  summary: Optional.text,
  richText: Optional.list(Run),
  biz_custom_action_url: Optional.text,
  actionUrlItemList: Optional.list(Schema.Struct({ actionUrl: Optional.text })),
  chatRecord: Optional.of(orJson(Schema.Array(Schema.Unknown))),
  repliedMsg: Optional.anything
})
type Content = typeof Content.Type
const readContent = readAs(orJson(Content))

/** A message that is quoted, or is part of a chat record. */
const readInner = readAs(
  Schema.Struct({ ...Content.fields, msgType: Optional.text, senderNick: Optional.text, content: Optional.anything })
)

export const Said = Schema.Struct({
  msgtype: Schema.String,
  text: Optional.struct({ content: Optional.text, repliedMsg: Optional.anything }),
  content: Optional.anything,
  isForwardMsg: Optional.anything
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
