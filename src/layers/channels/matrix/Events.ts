/** The parts of https://spec.matrix.org/latest/client-server-api/ that the adapter reads. */
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"

/** The field of an event's content that holds its unit's key, and marks it as a gateway's. */
export const keyField = "org.postrider.key"
/** The field of an event's content that holds its `MessageOrigin`. */
export const originField = "org.postrider.origin"
/** The field of an event's content that holds the commands of its buttons. */
export const buttonsField = "org.postrider.buttons"

const callTypes = [
  "m.call.invite",
  "m.rtc.notification",
  "org.matrix.msc4075.rtc.notification",
  "org.matrix.msc4075.call.notify"
]
const liveLocation = "org.matrix.msc3672.beacon_info"

/** What a reader sees and the agent cannot be given, by event type or `msgtype`, as its sender is told of it. */
export const unreadableTypes: ReadonlyMap<string | undefined, string> = new Map([
  ["m.key.verification.request", "a request to verify"],
  [liveLocation, "a live location"],
  ...callTypes.map((type) => [type, "a call"] as const)
])

/** The types of event in which a person says something. */
export const spokenTypes: ReadonlyArray<string> = [
  "m.room.message",
  "m.sticker",
  "m.reaction",
  "m.poll.start",
  "org.matrix.msc3381.poll.start",
  liveLocation,
  ...callTypes
]

/** Any client can put anything in `content`, so a field of the wrong shape counts as absent. */
const loose = <A, I>(schema: Schema.Schema<A, I>) =>
  Schema.optional(Schema.UndefinedOr(schema).annotations({ decodingFallback: () => Either.right(undefined) }))

const text = loose(Schema.String)

const count = loose(Schema.Int.pipe(Schema.positive()))
const anything = Schema.optional(Schema.Unknown)
const forwardMark = loose(Schema.Struct({ sender: text }))

/** A poll's question or answer, in the words of MSC3381 or of the proposal before it. */
const PollText = Schema.Struct({
  "m.text": loose(Schema.Array(Schema.Struct({ body: text }))),
  "org.matrix.msc1767.text": text,
  body: text
})
export type PollText = typeof PollText.Type
const poll = loose(Schema.Struct({ question: PollText, answers: Schema.Array(PollText) }))

const fileFields = {
  body: text,
  filename: text,
  url: text,
  /** In place of `url` if the file is encrypted. Its other fields are the file's keys. */
  file: loose(Schema.Struct({ url: Schema.String, v: anything, key: anything, iv: anything, hashes: anything })),
  info: loose(Schema.Struct({ mimetype: text, size: loose(Schema.Number) })),
  "org.matrix.msc3245.voice": anything
}

/** What a message says, which is all that an edit replaces. */
const Said = Schema.Struct({
  msgtype: text,
  formatted_body: text,
  ...fileFields,
  /** The files of a gallery (MSC4274). */
  itemtypes: loose(Schema.Array(Schema.Struct({ itemtype: text, ...fileFields }))),
  geo_uri: text,
  "org.matrix.msc3488.location": loose(Schema.Struct({ description: text })),
  "m.poll": poll,
  "org.matrix.msc3381.poll.start": poll,
  live: loose(Schema.Boolean),
  "m.mentions": loose(Schema.Struct({ user_ids: loose(Schema.Array(Schema.String)) })),
  // The specification has no mark for a forward. Some clients follow one of two proposals, MSC2723 and MSC4553.
  "m.forwarded": forwardMark,
  "com.famedly.app.forwarded": forwardMark,
  "org.matrix.msc4553.forwarded": forwardMark,
  [keyField]: text,
  [originField]: anything,
  [buttonsField]: loose(Schema.Array(Schema.String))
})

export const Content = Schema.Struct({
  ...Said.fields,
  "m.new_content": loose(Said),
  "m.relates_to": loose(
    Schema.Struct({
      rel_type: text,
      event_id: text,
      key: text,
      is_falling_back: loose(Schema.Boolean),
      "m.in_reply_to": loose(Schema.Struct({ event_id: text }))
    })
  ),
  /** The name of a custom emoji (MSC4027). */
  "com.beeper.reaction.shortcode": text,
  redacts: text,
  // Of an encrypted event.
  algorithm: text,
  ciphertext: text,
  session_id: text,
  sender_key: text,
  device_id: text,
  // Of a room's state.
  membership: text,
  is_direct: loose(Schema.Boolean),
  replacement_room: text,
  predecessor: loose(Schema.Struct({ room_id: text })),
  history_visibility: text,
  rotation_period_ms: count,
  rotation_period_msgs: count
})
export type Content = typeof Content.Type

const stateFields = { type: Schema.String, sender: Schema.String, state_key: text, content: Content }
const eventFields = { ...stateFields, event_id: Schema.String, origin_server_ts: Schema.Number }

export const RoomEvent = Schema.Struct({
  ...eventFields,
  /** Before room version 11, a redaction names its event here. */
  redacts: text,
  unsigned: loose(
    Schema.Struct({
      transaction_id: text,
      redacted_because: anything,
      prev_content: loose(Schema.Struct({ membership: text })),
      "m.relations": loose(Schema.Struct({ "m.replace": loose(Schema.Struct(eventFields)) }))
    })
  )
})
export type RoomEvent = typeof RoomEvent.Type

/** The event that this one redacts, if it is a redaction. */
export const redactedBy = ({ type, content, redacts }: RoomEvent): string | undefined =>
  type === "m.room.redaction" ? (redacts ?? content.redacts) : undefined

export const isRedacted = ({ unsigned }: RoomEvent): boolean => unsigned?.redacted_because !== undefined

/** Whether there is a ciphertext in it. A redaction takes that away. */
export const isSealed = ({ type, content }: RoomEvent): boolean =>
  type === "m.room.encrypted" && content.ciphertext !== undefined

export const RoomState = Schema.Array(Schema.Struct(stateFields))
export type RoomState = typeof RoomState.Type

/** A list of events, without those that are malformed: one of them must not hold up a whole sync. */
const listOf = <A, I>(event: Schema.Schema<A, I>) => {
  const decode = Schema.decodeUnknownOption(event)
  return Schema.optionalWith(
    Schema.transform(Schema.Array(Schema.Unknown), Schema.Array(Schema.typeSchema(event)), {
      decode: (events) => events.flatMap((raw) => Option.toArray(decode(raw))),
      encode: (events) => events
    }),
    { default: () => [] }
  )
}

export const byId = <A, I>(value: Schema.Schema<A, I>) => Schema.optional(Schema.Record({ key: Schema.String, value }))

const Timeline = Schema.Struct({ events: listOf(RoomEvent), limited: loose(Schema.Boolean), prev_batch: text })
export type Timeline = typeof Timeline.Type

const strings = loose(Schema.Array(Schema.String))

export const SyncResponse = Schema.Struct({
  next_batch: Schema.String,
  to_device: loose(Schema.Struct({ events: loose(Schema.Array(Schema.Unknown)) })),
  device_lists: loose(Schema.Struct({ changed: strings, left: strings })),
  device_one_time_keys_count: byId(Schema.Number),
  device_unused_fallback_key_types: strings,
  rooms: Schema.optional(
    Schema.Struct({
      join: byId(Schema.Struct({ timeline: Schema.optional(Timeline) })),
      leave: byId(Schema.Struct({ timeline: Schema.optional(Timeline) })),
      invite: byId(
        Schema.Struct({ invite_state: loose(Schema.Struct({ events: listOf(Schema.Struct(stateFields)) })) })
      )
    })
  )
})
export type SyncResponse = typeof SyncResponse.Type

export const HistoryPage = Schema.Struct({ chunk: listOf(RoomEvent), end: text })

export const RelationsPage = Schema.Struct({ chunk: listOf(RoomEvent), next_batch: text })

export const Members = Schema.Struct({ joined: byId(Schema.Struct({ display_name: text })) })
