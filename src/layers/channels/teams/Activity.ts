/** The parts of an activity that the adapter reads. */
import * as Schema from "effect/Schema"
import { type MessageTarget, Optional } from "../../../channel-message.js"

export const Party = Schema.Struct({
  id: Schema.String,
  name: Optional.text,
  aadObjectId: Optional.text,
  role: Optional.text
})

/** What every activity has. */
export const Envelope = Schema.Struct({
  channelId: Schema.String,
  serviceUrl: Schema.String,
  conversation: Schema.Struct({ id: Schema.String })
})

const Attachment = Schema.Struct({
  contentType: Schema.String,
  contentUrl: Optional.text,
  name: Optional.text,
  content: Optional.anything
})
export type Attachment = typeof Attachment.Type

const reactions = Optional.list(Schema.Struct({ type: Schema.String }))

/** An activity that a person has caused. */
export const Activity = Schema.Struct({
  type: Schema.Literal("message", "messageUpdate", "messageDelete", "messageReaction", "installationUpdate"),
  id: Schema.String,
  serviceUrl: Schema.String,
  timestamp: Optional.text,
  from: Party,
  recipient: Party,
  conversation: Schema.Struct({ id: Schema.String, conversationType: Optional.text, name: Optional.text }),
  replyToId: Optional.text,
  action: Optional.text,
  text: Optional.text,
  value: Optional.anything,
  entities: Optional.list(Schema.Unknown),
  attachments: Optional.list(Attachment),
  reactionsAdded: reactions,
  reactionsRemoved: reactions
})
export type Activity = typeof Activity.Type

/** In a channel, a conversation's id ends with the post that began its thread. */
export const splitConversation = (conversationId: string): Pick<MessageTarget, "id" | "threadId"> => {
  const [id = conversationId, threadId] = conversationId.split(";messageid=")
  return { id, threadId }
}

export const targetOf = ({ conversation: { id, conversationType, name } }: Activity): MessageTarget => {
  const place = splitConversation(id)
  const kind = conversationType === "personal" ? "direct" : place.threadId === undefined ? "group" : "thread"
  return { kind, ...place, label: name }
}
