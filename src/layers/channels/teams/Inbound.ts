/** From an activity to a message, and from its attachments to bytes. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type AccessToken,
  ChannelError,
  type ChannelHost,
  download,
  downloadPublic,
  type MessageAttachment,
  type MessageReceiveAdapter,
  type MessageTarget,
  pressOf,
  readAs,
  withoutAddress
} from "../../../channel-message.js"
import { splitForward } from "./Forward.js"

const text = Schema.optional(Schema.NullOr(Schema.String))
const Party = Schema.Struct({ id: Schema.String, name: text, aadObjectId: text, role: text })

/** What every activity has. */
export const Envelope = Schema.Struct({
  channelId: Schema.String,
  serviceUrl: Schema.String,
  conversation: Schema.Struct({ id: Schema.String })
})

const Attachment = Schema.Struct({
  contentType: Schema.String,
  contentUrl: text,
  name: text,
  content: Schema.optional(Schema.Unknown)
})

const Message = Schema.Struct({
  type: Schema.Literal("message"),
  id: Schema.String,
  serviceUrl: Schema.String,
  timestamp: text,
  from: Party,
  recipient: Party,
  conversation: Schema.Struct({ id: Schema.String, conversationType: text, name: text }),
  text,
  value: Schema.optional(Schema.Unknown),
  entities: Schema.optional(Schema.NullOr(Schema.Array(Schema.Unknown))),
  attachments: Schema.optional(Schema.NullOr(Schema.Array(Attachment)))
})
type Message = typeof Message.Type

const readMessage = readAs(Message)
const readMention = readAs(Schema.Struct({ type: Schema.Literal("mention"), mentioned: Party, text: Schema.String }))
const readHtml = readAs(Schema.Struct({ contentType: Schema.Literal("text/html"), content: Schema.String }))
const readPress = readAs(Schema.Struct({ command: Schema.String }))
const readSharedFile = readAs(Schema.Struct({ downloadUrl: Schema.String }))

/** In a channel, a conversation's id ends with the post that began its thread. */
export const splitConversation = (conversationId: string): Pick<MessageTarget, "id" | "threadId"> => {
  const [id = conversationId, threadId] = conversationId.split(";messageid=")
  return { id, threadId }
}

const targetOf = ({ id, conversationType, name }: Message["conversation"]): MessageTarget => {
  const place = splitConversation(id)
  const kind = conversationType === "personal" ? "direct" : place.threadId === undefined ? "group" : "thread"
  return { kind, ...place, label: name ?? undefined }
}

/** The text with `<at>Ann</at>` as `@Ann`, and without a leading mention of the bot. */
const wordsOf = (message: Message) => {
  const mentions = (message.entities ?? []).flatMap((entity) => readMention(entity) ?? [])
  const ours = mentions.find(({ mentioned }) => mentioned.id === message.recipient.id)
  const forward = splitForward(message.attachments?.map((each) => readHtml(each)?.content ?? "").join("") ?? "")
  if (forward) {
    const own = withoutAddress(forward.own, [`@${message.recipient.name}`], targetOf(message.conversation))
    return { body: { text: own }, forwarded: [{ text: forward.forwarded }], mentioned: ours !== undefined }
  }
  const typed = message.text ?? ""
  const isLeading = ours !== undefined && typed.trimStart().startsWith(ours.text)
  const rest = isLeading
    ? typed
        .trim()
        .slice(ours.text.length)
        .replace(/^(?:\s|&nbsp;)+/, "")
    : ""
  const tags = new Set(mentions.map((mention) => mention.text))
  const words = (rest || typed).replace(/<at>([^<]*)<\/at>/g, (tag, name) => (tags.has(tag) ? `@${name}` : tag))
  return { body: words === "" ? undefined : { text: words }, mentioned: ours !== undefined }
}

const linkLastsMs = 86_400_000

export const translation = ({ http, secrets }: ChannelHost, token: AccessToken): MessageReceiveAdapter<unknown> => {
  const filesOf = (message: Message) =>
    Effect.forEach(
      message.attachments ?? [],
      ({ contentType, contentUrl, name, content }, index): Effect.Effect<Array<MessageAttachment>, ChannelError> => {
        const isPicture = contentType.startsWith("image/")
        const url = isPicture ? contentUrl : readSharedFile(content)?.downloadUrl
        if (!url) return Effect.succeed([])
        // A pasted picture comes as `image/*`.
        const file: MessageAttachment = isPicture
          ? { kind: "image", name: name ?? undefined, mimeType: contentType === "image/*" ? "image/png" : contentType }
          : { kind: "file", name: name ?? undefined }
        // Our token goes only to the connector's own attachments. Any other address holds its own, so it is a secret.
        const attachments = URL.parse("v3/attachments/", message.serviceUrl.replace(/\/?$/, "/"))?.href
        const href = URL.parse(url)?.href
        if (attachments && href?.startsWith(attachments)) return Effect.succeed([{ ...file, ref: href }])
        const ref = `link/${message.conversation.id}/${message.id}/${index}`
        return Effect.as(secrets.set(ref, url, linkLastsMs), [{ ...file, ref }])
      }
    )

  return {
    normalize: Effect.fnUntraced(function* (raw, account) {
      const message = readMessage(raw)
      if (message === undefined) return undefined
      const { from } = message
      const files = (yield* filesOf(message)).flat()
      const press = readPress(message.value)
      return {
        id: message.id,
        target: targetOf(message.conversation),
        sender: {
          id: from.aadObjectId || from.id,
          name: from.name ?? undefined,
          isBot: from.role === "bot" || from.id.startsWith("28:"),
          isSelf: from.id === account.id
        },
        attachments: files.length > 0 ? files : undefined,
        timestamp: Date.parse(message.timestamp ?? "") || undefined,
        ...(press ? pressOf(press.command) : wordsOf(message))
      }
    }),
    download: Effect.fnUntraced(function* ({ ref = "" }, maxBytes) {
      if (!ref.startsWith("link/")) {
        return yield* token.use((value) =>
          download(http, { url: ref, headers: { authorization: `Bearer ${value}` }, maxBytes })
        )
      }
      const url = yield* secrets.get(ref)
      if (url === undefined)
        return yield* new ChannelError({ kind: "not_found", message: "The file's link has expired" })
      return yield* downloadPublic(http, url, maxBytes)
    })
  }
}
