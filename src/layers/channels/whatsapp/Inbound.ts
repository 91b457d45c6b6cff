/** From a webhook's batch to events. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  asForward,
  asListed,
  buttonCommand,
  type ChannelError,
  type ChannelHost,
  type MessageReceiveAdapter,
  Optional,
  pressOf,
  readOrFail
} from "../../../channel-message.js"
import { Content, contentOf } from "./Content.js"

const Contact = Schema.Struct({
  wa_id: Optional.text,
  user_id: Optional.text,
  profile: Optional.struct({ name: Optional.text })
})

export const Notification = Schema.Struct({
  entry: Schema.Array(
    Schema.Struct({ changes: Schema.Array(Schema.Struct({ field: Schema.String, value: Schema.Unknown })) })
  )
})

const readValue = readOrFail(
  Schema.Struct({
    metadata: Schema.Struct({ phone_number_id: Schema.String }),
    contacts: Optional.list(Contact),
    messages: Optional.list(Schema.Unknown),
    statuses: Optional.list(Schema.Unknown)
  }),
  "A change to `messages`"
)

export interface WhatsAppEvent {
  readonly message: unknown
  readonly contacts: ReadonlyArray<typeof Contact.Type>
}

/** One app's webhook hears of all its numbers, so this takes only what is for ours. */
export const unpack: (
  notification: typeof Notification.Type,
  phoneNumberId: string
) => Effect.Effect<{ readonly events: ReadonlyArray<WhatsAppEvent>; readonly statuses: ReadonlyArray<unknown> }> =
  Effect.fnUntraced(function* ({ entry }, phoneNumberId) {
    const changes = entry.flatMap(({ changes }) => changes).filter(({ field }) => field === "messages")
    const [errors, all] = yield* Effect.partition(changes, ({ value }) => readValue(value))
    for (const { message } of errors) yield* Effect.logWarning(`WhatsApp: ${message}`)
    const values = all.filter(({ metadata }) => metadata.phone_number_id === phoneNumberId)
    if (values.length < all.length) yield* Effect.logDebug("WhatsApp: passed over an event for another `phoneNumberId`")
    return {
      events: values.flatMap(({ messages = [], contacts = [] }) => messages.map((message) => ({ message, contacts }))),
      statuses: values.flatMap(({ statuses = [] }) => statuses)
    }
  })

const choice = Optional.struct({ id: Schema.String })

const readMessage = readOrFail(
  Schema.Struct({
    ...Content.fields,
    id: Schema.NonEmptyString,
    timestamp: Schema.NumberFromString,
    from: Optional.text,
    from_user_id: Optional.text,
    group_id: Optional.text,
    interactive: Optional.struct({ button_reply: choice, list_reply: choice }),
    reaction: Optional.struct({ message_id: Schema.String, emoji: Optional.text }),
    edit: Optional.struct({ original_message_id: Schema.String, message: Content }),
    revoke: Optional.struct({ original_message_id: Schema.String }),
    /** The person has changed their number, and these are their new ids. */
    system: Optional.struct({ wa_id: Optional.text, user_id: Optional.text })
  })
)

const tenYearsMs = 3650 * 86_400_000

/**
 * For someone with a username, Meta gives the number only at times, and the business-scoped id always. The name that a
 * person first came under stays their id, and the settings may list either.
 */
const namesOf: (
  host: ChannelHost,
  number: string | undefined,
  scopedId: string | undefined
) => Effect.Effect<ReadonlyArray<string>, ChannelError> = Effect.fnUntraced(function* ({ store }, number, scopedId) {
  const given = [number, scopedId].flatMap((name) => name || [])
  if (!scopedId) return given
  const known = (yield* store.get(`person/${scopedId}`))?.split(" ") ?? []
  const names = [...new Set([...known, ...given])]
  if (names.length > known.length) yield* store.set(`person/${scopedId}`, names.join(" "), tenYearsMs)
  return names
})

export const normalize = (host: ChannelHost): MessageReceiveAdapter<WhatsAppEvent>["normalize"] =>
  Effect.fnUntraced(function* (event) {
    const { store, settings } = host
    const message = yield* readMessage(event.message)
    const { id, from, from_user_id, reaction, edit, revoke } = message
    // A group's message must not pass for a direct one.
    if (message.group_id !== undefined || message.type === "request_welcome") return undefined
    const contact = event.contacts.find((each) => (from ? each.wa_id === from : each.user_id === from_user_id))
    const [first, ...aliases] = yield* namesOf(host, from, from_user_id ?? contact?.user_id)
    if (first === undefined) return undefined
    const target = { kind: "direct", id: first } as const
    const sender = { id: asListed(settings, first, ...aliases), name: contact?.profile?.name }

    if (message.type === "system") {
      const id = message.system?.wa_id || message.system?.user_id
      return id && ![first, ...aliases].includes(id)
        ? { _tag: "ChatMoved", target, to: { kind: "direct", id } }
        : undefined
    }
    if (revoke) return { _tag: "Deletion", id: revoke.original_message_id, target }
    if (reaction) {
      // A removal does not say which emoji it was.
      const key = `reaction/${first}/${reaction.message_id}`
      const before = yield* store.get(key)
      if (reaction.emoji) yield* store.set(key, reaction.emoji)
      const added = reaction.emoji ? [reaction.emoji] : []
      const removed = before && before !== reaction.emoji ? [before] : []
      return { _tag: "Reaction", id: reaction.message_id, eventId: id, target, sender, added, removed }
    }
    const envelope = { id, target, sender, timestamp: message.timestamp * 1000 }
    const pressed = message.interactive?.button_reply ?? message.interactive?.list_reply
    if (pressed) return { ...envelope, ...pressOf(yield* buttonCommand(store, pressed.id)) }
    if (edit)
      return { _tag: "Edit", id: edit.original_message_id, eventId: id, target, sender, ...contentOf(edit.message) }
    const inbound = { ...envelope, ...contentOf(message) }
    return message.context?.forwarded || message.context?.frequently_forwarded ? asForward(inbound) : inbound
  })
