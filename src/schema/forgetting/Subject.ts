/** Whose data is exported or erased, and what the caller gets back. */
import * as Schema from "effect/Schema"
import { PlatformId } from "../Config.js"
import { InboxRecordV1 } from "../Inbox.js"
import { DurableSendIntentV1 } from "../Intent.js"

/** A whole channel has to be asked for in so many words, so that an id which is missing cannot erase everybody. */
export const Subject = Schema.Struct({
  channel: Schema.optional(Schema.NonEmptyString),
  /** A sender's id on the platform. With no `channel`, the name that `Routes` gives someone in all of their channels. */
  person: Schema.optional(PlatformId),
  /** A chat's id. All of its threads count. */
  chat: Schema.optional(PlatformId),
  all: Schema.optional(Schema.Literal(true))
}).pipe(
  Schema.filter(({ channel, person, chat, all }) => {
    if ([person, chat, all].filter((each) => each !== undefined).length !== 1)
      return "Give just one of person, chat and all"
    return (channel ?? person) !== undefined || "Give a channel too"
  })
)
export type Subject = typeof Subject.Type

/** A channel with one of `person`, `chat` and `all: true`, or else just a `person`'s name. An id may be a number. */
export type SubjectInput = typeof Subject.Encoded

/** The part of a subject that lies in one channel. `name` is there if the subject is someone who has one. */
export interface ChannelSubject extends Subject {
  readonly channel: string
  readonly name?: string | undefined
}

const AgentSession = Schema.Struct({ channel: Schema.String, sessionId: Schema.String })

export const Exported = Schema.Struct({
  /** What was said to the agent, oldest first. */
  inbox: Schema.Array(InboxRecordV1),
  /** What was said in return, or is still to be. */
  outbox: Schema.Array(DurableSendIntentV1),
  /** The small values beside them, such as sessions, usage and pairings. No credential is among them. */
  entries: Schema.Array(Schema.Struct({ space: Schema.String, key: Schema.String, value: Schema.Unknown })),
  /** The files of the messages that have not been sent, by their `blobId`. */
  files: Schema.Array(Schema.Struct({ blobId: Schema.String, base64: Schema.String })),
  /** The agent keeps what was said in these itself. */
  agentSessions: Schema.Array(AgentSession)
})
export type Exported = typeof Exported.Type

export const Erased = Schema.Struct({
  /** How many records and entries were erased. */
  inbox: Schema.Number,
  outbox: Schema.Number,
  entries: Schema.Number,
  /** None of these is used again. One that was not `deleted` is still with the agent, and `reason` says why. */
  agentSessions: Schema.Array(
    Schema.Struct({ ...AgentSession.fields, deleted: Schema.Boolean, reason: Schema.optional(Schema.String) })
  )
})
export type Erased = typeof Erased.Type
