/** From an event to a message. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type Account,
  type InboundMessage,
  type KnownChats,
  type MessageAttachment,
  type MessageReceiveAdapter,
  pressOf,
  readAs
} from "../../../channel-message.js"
import { ButtonValue } from "./Card.js"

const words = Schema.optional(Schema.String)
const Person = Schema.Struct({ open_id: Schema.String })

/** What a message has in common as an event and in a chat's history. */
export const MessageFields = Schema.Struct({
  message_id: Schema.NonEmptyString,
  chat_id: Schema.NonEmptyString,
  create_time: Schema.String,
  root_id: words,
  parent_id: words,
  thread_id: words
})

const Received = Schema.Struct({
  sender: Schema.Struct({ sender_id: Person, sender_type: Schema.String }),
  message: Schema.Struct({
    ...MessageFields.fields,
    chat_type: Schema.String,
    message_type: Schema.String,
    content: Schema.String,
    mentions: Schema.optionalWith(
      Schema.Array(Schema.Struct({ key: Schema.String, id: Person, name: Schema.String })),
      {
        nullable: true
      }
    )
  })
})
export type Received = typeof Received.Type

const Pressed = Schema.Struct({
  operator: Person,
  action: Schema.Struct({ value: ButtonValue }),
  context: Schema.Struct({ open_message_id: Schema.String, open_chat_id: Schema.String })
})

const Event = Schema.Union(
  Schema.Struct({ header: Schema.Struct({ event_type: Schema.Literal("im.message.receive_v1") }), event: Received }),
  Schema.Struct({
    header: Schema.Struct({ event_type: Schema.Literal("card.action.trigger"), event_id: Schema.String }),
    event: Pressed
  })
)
export type FeishuEvent = Received | (typeof Pressed.Type & { readonly eventId: string })
const readEnvelope = readAs(Schema.parseJson(Event))

/** The event that a JSON text holds, or none if it is of a kind that starts no turn. */
export const eventsIn = (json: string): ReadonlyArray<FeishuEvent> => {
  const { header, event } = readEnvelope(json) ?? {}
  if (header === undefined || event === undefined) return []
  if ("message" in event) return [event]
  return "event_id" in header ? [{ ...event, eventId: header.event_id }] : []
}

const pieceFields = { text: words, image_key: words, file_key: words, file_name: words }
const Piece = Schema.Struct({ ...pieceFields, tag: words, href: words, user_id: words })
type Piece = typeof Piece.Type
const readContent = readAs(
  Schema.parseJson(
    Schema.Struct({ ...pieceFields, title: words, content: Schema.optional(Schema.Array(Schema.Array(Piece))) })
  )
)

const textOf = ({ tag, text = "", href, user_id = "" }: Piece): string => {
  if (tag === "code_block") return `\`\`\`\n${text.trimEnd()}\n\`\`\``
  if (tag === "at") return user_id
  return href && href !== text ? `${text} (${href})` : text
}

const kinds = new Map<string, MessageAttachment["kind"]>([
  ["audio", "voice"],
  ["media", "video"]
])

/** A `ref` is the message's id and the file's key. A video also has an `image_key`, for its cover. */
const filesOf = (messageId: string, { tag = "", image_key, file_key, file_name }: Piece): Array<MessageAttachment> => {
  const key = file_key ?? image_key
  if (key === undefined || tag === "sticker") return []
  return [{ kind: file_key ? (kinds.get(tag) ?? "file") : "image", ref: `${messageId}/${key}`, name: file_name }]
}

const fromReceived = ({ sender, message }: Received, account: Account): InboundMessage => {
  const { message_id: id, chat_id, root_id, parent_id, thread_id, mentions = [] } = message
  const isDirect = message.chat_type === "p2p"
  const { title, content, ...whole } = readContent(message.content) ?? {}
  const lines = content ?? [[{ ...whole, tag: message.message_type }]]
  const written = [...(title ? [title] : []), ...lines.map((line) => line.map(textOf).join(""))].join("\n")

  // A mention arrives as a placeholder, such as `@_user_1`.
  const us = mentions.find((mention) => mention.id.open_id === account.id)
  const text = written
    .replace(/^(@_user_\d+)\s+(?=\S)/, (lead, key) => (!isDirect && key === us?.key ? "" : lead))
    .replace(/@_user_\d+/g, (key) => mentions.find((mention) => mention.key === key)?.name.replace(/^/, "@") ?? key)
  const attachments = lines.flat().flatMap((piece) => filesOf(id, piece))
  const senderId = sender.sender_id.open_id
  // A thread is named by its first message, since that is what a send into it answers.
  const threadId = thread_id ? root_id || id : undefined
  return {
    id,
    target: { kind: isDirect ? "direct" : "group", id: chat_id, threadId },
    sender: { id: senderId, isBot: sender.sender_type !== "user", isSelf: senderId === account.id },
    body: text.trim() === "" ? undefined : { text },
    attachments: attachments.length > 0 ? attachments : undefined,
    relation: parent_id && parent_id !== threadId ? { kind: "reply", replyToId: parent_id } : undefined,
    mentioned: us !== undefined,
    timestamp: Number(message.create_time)
  }
}

/** The half of receiving that the socket and the webhook share. */
export const translation = (chats: KnownChats): MessageReceiveAdapter<FeishuEvent> => ({
  normalize: (event, account) => {
    if ("message" in event) {
      return Effect.as(chats.note(`${event.message.chat_type}/${event.message.chat_id}`), fromReceived(event, account))
    }
    const { eventId, operator, context, action } = event
    const { command, target } = action.value
    // A forwarded card keeps its buttons, and they must not act in the chat that it came from.
    if (target.id !== context.open_chat_id && target.id !== operator.open_id) return Effect.succeed(undefined)
    return Effect.succeed({
      id: context.open_message_id,
      eventId,
      target: { ...target, id: context.open_chat_id },
      sender: { id: operator.open_id },
      ...pressOf(command)
    })
  }
})
