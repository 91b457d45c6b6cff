/** A chat message, whether a webhook or the history gave it. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  attachmentKind,
  type ChannelError,
  contentOfPieces,
  type InboundMessage,
  inWords,
  linkCardText,
  locationText,
  type MessageActor,
  type MessagePiece,
  namedInText,
  Optional,
  quoteOfPieces,
  readAs,
  readOrFail
} from "../../../channel-message.js"

const figure = Optional.of(Schema.Union(Schema.String, Schema.Number))

const RichObject = Schema.Struct({
  type: Schema.String,
  name: Optional.text,
  link: Optional.text,
  /** Where a file is among the files of whoever reads the message. */
  path: Optional.text,
  mimetype: Optional.text,
  size: figure,
  latitude: figure,
  longitude: figure
})
type RichObject = typeof RichObject.Type

/** What a message's `{placeholders}` stand for. PHP writes an empty map as `[]`. */
export const Parameters = Schema.Union(
  Schema.transform(Schema.Tuple(), Schema.Record({ key: Schema.String, value: RichObject }), {
    decode: () => ({}),
    encode: () => [] as const
  }),
  Schema.Record({ key: Schema.String, value: RichObject })
)

export interface Note {
  readonly id: string
  /** The kind of attendee and its id, such as `users/ada`. */
  readonly actor: string
  readonly actorName: string | undefined
  readonly message: string
  readonly parameters: typeof Parameters.Type
}

export interface ChatMessage extends Note {
  readonly room: string
  readonly roomName?: string | undefined
  readonly parent: Note | undefined
  /** The id of the first message of its thread. */
  readonly threadId: number | undefined
}

export const Named = Schema.Struct({ id: Schema.String, name: Optional.text })
const noteFields = {
  id: Schema.Union(Schema.String, Schema.Int),
  content: Schema.parseJson(Schema.Struct({ message: Schema.String, parameters: Parameters }))
}
const Posted = Schema.Struct({ actor: Named, object: Schema.Struct(noteFields) })
const readPosted = readAs(Posted)
const readHook = readOrFail(
  Schema.Struct({
    actor: Named,
    object: Schema.Struct({
      ...noteFields,
      inReplyTo: Optional.anything,
      threadId: Optional.of(Schema.Union(Schema.Number, Schema.NumberFromString))
    }),
    target: Named
  })
)

// System messages have other names. Before Talk 23, a message with a file or an object had an empty one.
const readMessageType = readAs(
  Schema.Struct({
    type: Schema.Literal("Create", "Activity"),
    object: Schema.Struct({ name: Schema.Literal("message", "", "file_shared", "object_shared") })
  })
)

const noteOf = ({ actor, object }: typeof Posted.Type): Note => ({
  id: String(object.id),
  actor: actor.id,
  actorName: actor.name,
  ...object.content
})

/** The message in a webhook, if it holds one. */
export const fromHook: (body: unknown) => Effect.Effect<ChatMessage | undefined, ChannelError> = Effect.fnUntraced(
  function* (body: unknown) {
    const type = readMessageType(body)?.type
    if (type === undefined) return undefined
    const hook = yield* readHook(body)
    const note = noteOf(hook)
    if (type === "Activity" && !note.parameters.file && !note.parameters.object) return undefined
    const parent = readPosted(hook.object.inReplyTo)
    const message: ChatMessage = {
      ...note,
      room: hook.target.id,
      roomName: hook.target.name,
      parent: parent && noteOf(parent),
      threadId: hook.object.threadId
    }
    return message
  }
)

const objectText = ({ type, name, link: url, latitude, longitude }: RichObject): string => {
  if (latitude !== undefined && longitude !== undefined) return locationText({ name, latitude, longitude })
  if (type === "talk-poll") return inWords("Poll", name)
  return url && type !== "file" ? linkCardText({ title: name, url }) : inWords(type, name)
}

/** A file's `ref` is its conversation and message. Only a login can fetch it, and otherwise its name has to do. */
const filePiece = ({ name, mimetype: mimeType, size }: RichObject, ref: string, canFetch: boolean): MessagePiece =>
  canFetch
    ? { file: { kind: attachmentKind(mimeType), ref, name, mimeType, size: size === undefined ? size : Number(size) } }
    : { text: inWords("file", name), unreadable: `the file ${name ?? "that you shared"}` }

const piecesOf = ({ id, message, parameters }: Note, room: string, canFetch: boolean): Array<MessagePiece> => {
  const { file, object: shared } = parameters
  // A file's caption takes the place of its placeholder.
  const text = message.replace(/\{([\w-]+)\}/g, (placeholder, key: string) => {
    const object = Object.hasOwn(parameters, key) ? parameters[key] : undefined
    if (object?.name === undefined) return placeholder
    if (key === "file") return ""
    return key.startsWith("mention-") ? `@${object.name}` : objectText(object)
  })
  return [
    { text, unreadable: shared?.type === "talk-poll" ? "the options of the poll" : undefined },
    ...(file ? [filePiece(file, `${room}/${id}`, canFetch)] : [])
  ]
}

/** A user is known by their id alone. */
export const senderOf = (actor: string, name: string | undefined): MessageActor => ({
  id: actor.replace(/^users\//, ""),
  name,
  isBot: actor.startsWith("bots/")
})

/** A bot is never one of the two in a one-to-one conversation, so every conversation is a group. */
export const toMessage = (message: ChatMessage, botName: string, canFetch: boolean): InboundMessage => {
  const { id, actor, actorName, room, roomName, parent } = message
  // A thread's first message is still in the conversation itself.
  const threadId = message.threadId && String(message.threadId) !== id ? String(message.threadId) : undefined

  const [said, ...rest] = piecesOf(message, room, canFetch)
  const { text, isNamed } = namedInText(said?.text ?? "", botName)
  // The history adds " (Bot)" to a bot's name.
  const answersUs = parent?.actor.startsWith("bots/") && parent.actorName?.replace(/ \(Bot\)$/, "") === botName
  return {
    id,
    target: { kind: threadId ? "thread" : "group", id: room, threadId, label: roomName },
    sender: senderOf(actor, actorName),
    ...contentOfPieces([{ ...said, text }, ...rest]),
    relation: parent && {
      kind: "reply",
      replyToId: parent.id,
      quote: quoteOfPieces(piecesOf(parent, room, canFetch), parent.actorName)
    },
    mentioned: isNamed || answersUs === true
  }
}
