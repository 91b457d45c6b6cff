/** A chat message, whether a webhook or the history gave it. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { type InboundMessage, namedInText, readAs } from "../../../channel-message.js"

const RichObject = Schema.Struct({ type: Schema.String, name: Schema.optional(Schema.String) })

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
}

const Named = Schema.Struct({ id: Schema.String, name: Schema.optionalWith(Schema.String, { nullable: true }) })
const noteFields = {
  id: Schema.Union(Schema.String, Schema.Int),
  content: Schema.parseJson(Schema.Struct({ message: Schema.String, parameters: Parameters }))
}
const Posted = Schema.Struct({ actor: Named, object: Schema.Struct(noteFields) })
const readPosted = readAs(Posted)
const readHook = readAs(
  Schema.Struct({
    type: Schema.Literal("Create", "Activity"),
    actor: Named,
    object: Schema.Struct({ ...noteFields, name: Schema.String, inReplyTo: Schema.optional(Schema.Unknown) }),
    target: Named
  })
)

const noteOf = ({ actor, object }: typeof Posted.Type): Note => ({
  id: String(object.id),
  actor: actor.id,
  actorName: actor.name,
  ...object.content
})

/** The message in a webhook, if it holds one. */
export const fromHook = (body: unknown): ChatMessage | undefined => {
  const hook = readHook(body)
  // System messages have other names. Before Talk 23, a message with a file had an empty one.
  if (hook === undefined || (hook.object.name !== "message" && hook.object.name !== "")) return undefined
  if (hook.type === "Activity" && !Predicate.hasProperty(hook.object.content.parameters, "file")) return undefined
  const parent = readPosted(hook.object.inReplyTo)
  return { ...noteOf(hook), room: hook.target.id, roomName: hook.target.name, parent: parent && noteOf(parent) }
}

const wordsOf = ({ message, parameters }: Note): string => {
  // A file's caption takes the place of its placeholder.
  const whole = parameters.file && !message.includes("{file}") ? `${message}\n{file}` : message
  return whole.replace(/\{([\w-]+)\}/g, (placeholder, key: string) => {
    const object = Object.hasOwn(parameters, key) ? parameters[key] : undefined
    if (object?.name === undefined) return placeholder
    return key.startsWith("mention-") ? `@${object.name}` : `[${object.type}: ${object.name}]`
  })
}

/** A bot is never one of the two in a one-to-one conversation, so every conversation is a group. */
export const normalize = (message: ChatMessage, botName: string): InboundMessage => {
  const { id, actor, actorName, room, roomName, parent } = message
  const { text, isNamed } = namedInText(wordsOf(message), botName)
  // The history adds " (Bot)" to a bot's name.
  const answersUs = parent?.actor.startsWith("bots/") && parent.actorName?.replace(/ \(Bot\)$/, "") === botName
  return {
    id,
    target: { kind: "group", id: room, label: roomName },
    sender: { id: actor.replace(/^users\//, ""), name: actorName, isBot: actor.startsWith("bots/") },
    body: { text },
    relation: parent && {
      kind: "reply",
      replyToId: parent.id,
      quote: { text: wordsOf(parent), senderName: parent.actorName }
    },
    mentioned: isNamed || answersUs === true
  }
}
