/** A conversation that has been handed to a human. */
import * as Schema from "effect/Schema"
import { PlatformId } from "./Config.js"
import { idsOf, type MessageTarget } from "./Message.js"

/** A chat with all of its threads, or with `thread` just that one. */
export const ConversationRef = Schema.Struct({
  channel: Schema.NonEmptyString,
  chat: PlatformId,
  thread: Schema.optional(PlatformId)
})
export type ConversationRef = typeof ConversationRef.Type

/** A conversation as a caller writes it. An id may be a number. */
export type ConversationInput = typeof ConversationRef.Encoded

export const Pause = Schema.Struct({
  channel: Schema.String,
  chat: Schema.String,
  thread: Schema.optional(Schema.String),
  since: Schema.Number
})
export type Pause = typeof Pause.Type

export const covers = ({ chat, thread }: ConversationRef, target: MessageTarget): boolean =>
  idsOf(target).includes(chat) && (thread === undefined || thread === target.threadId)
