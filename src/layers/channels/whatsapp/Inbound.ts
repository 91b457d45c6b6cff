/** From a webhook's batch to messages. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  asForward,
  buttonCommand,
  type ChannelStore,
  type InboundMessage,
  type MessageAttachment,
  type MessageReceiveAdapter,
  pressOf,
  readAs
} from "../../../channel-message.js"

const text = Schema.optional(Schema.String)
const flag = Schema.optional(Schema.Boolean)
const optionalStruct = <Fields extends Schema.Struct.Fields>(fields: Fields) => Schema.optional(Schema.Struct(fields))

const Contact = Schema.Struct({ wa_id: text, user_id: text, profile: optionalStruct({ name: text }) })

export const Notification = Schema.Struct({
  entry: Schema.Array(
    Schema.Struct({ changes: Schema.Array(Schema.Struct({ field: Schema.String, value: Schema.Unknown })) })
  )
})

const readValue = readAs(
  Schema.Struct({
    metadata: Schema.Struct({ phone_number_id: Schema.String }),
    contacts: Schema.optional(Schema.Array(Contact)),
    messages: Schema.optional(Schema.Array(Schema.Unknown)),
    statuses: Schema.optional(Schema.Array(Schema.Unknown))
  })
)

export interface WhatsAppEvent {
  readonly message: unknown
  readonly contacts: ReadonlyArray<typeof Contact.Type>
}

/** One app's webhook hears of all its numbers, so this takes only what is for ours. */
export const unpack = (
  { entry }: typeof Notification.Type,
  phoneNumberId: string
): { readonly events: ReadonlyArray<WhatsAppEvent>; readonly statuses: ReadonlyArray<unknown> } => {
  const values = entry
    .flatMap(({ changes }) => changes)
    .flatMap(({ field, value }) => (field === "messages" ? (readValue(value) ?? []) : []))
    .filter(({ metadata }) => metadata.phone_number_id === phoneNumberId)
  return {
    events: values.flatMap(({ messages = [], contacts = [] }) => messages.map((message) => ({ message, contacts }))),
    statuses: values.flatMap(({ statuses = [] }) => statuses)
  }
}

const media = optionalStruct({
  id: Schema.String,
  mime_type: text,
  caption: text,
  filename: text,
  voice: flag
})
const choice = optionalStruct({ id: Schema.String })

const Message = Schema.Struct({
  id: Schema.String,
  type: Schema.String,
  timestamp: Schema.NumberFromString,
  from: text,
  from_user_id: text,
  group_id: text,
  context: optionalStruct({ id: text, forwarded: flag, frequently_forwarded: flag }),
  text: optionalStruct({ body: Schema.String }),
  image: media,
  sticker: media,
  video: media,
  audio: media,
  document: media,
  location: optionalStruct({ latitude: Schema.Number, longitude: Schema.Number }),
  button: optionalStruct({ text: Schema.String }),
  interactive: optionalStruct({ button_reply: choice, list_reply: choice })
})
type Message = typeof Message.Type
const readMessage = readAs(Message)

const asksNothing = new Set(["reaction", "system", "request_welcome", "edit", "revoke"])

const contentOf = (message: Message): Pick<InboundMessage, "body" | "attachments"> => {
  const { image = message.sticker, video, audio, document, location } = message
  const file = image ?? video ?? audio ?? document
  const kind: MessageAttachment["kind"] = image
    ? "image"
    : video
      ? "video"
      : audio?.voice
        ? "voice"
        : audio
          ? "audio"
          : "file"
  const place = location && `[Location: ${location.latitude}, ${location.longitude}]`
  const words = message.text?.body ?? file?.caption ?? message.button?.text ?? place
  return {
    body: words === undefined ? undefined : { text: words },
    attachments: file && [{ kind, ref: file.id, name: file.filename, mimeType: file.mime_type?.split(";")[0] }]
  }
}

export const normalize = (store: ChannelStore): MessageReceiveAdapter<WhatsAppEvent>["normalize"] =>
  Effect.fnUntraced(function* (event) {
    const message = readMessage(event.message)
    const from = message?.from || message?.from_user_id
    // A group's message must not pass for a direct one.
    if (!message || !from || message.group_id !== undefined || asksNothing.has(message.type)) return undefined
    const pressed = message.interactive?.button_reply ?? message.interactive?.list_reply
    const name = event.contacts.find(({ wa_id, user_id }) => wa_id === from || user_id === from)?.profile?.name
    const placed = { id: message.id, target: { kind: "direct", id: from }, sender: { id: from, name } } as const
    if (pressed) return { ...placed, ...pressOf(yield* buttonCommand(store, pressed.id)) }
    const inbound: InboundMessage = {
      ...placed,
      relation: message.context?.id ? { kind: "reply", replyToId: message.context.id } : undefined,
      timestamp: message.timestamp * 1000,
      ...contentOf(message)
    }
    return message.context?.forwarded || message.context?.frequently_forwarded ? asForward(inbound) : inbound
  })
