/** Events other than messages have no record in the inbox, so this is where a redelivery finds that it is one. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import type { ChatEvent } from "../../../schema/InboundEvent.js"
import { segment } from "../../../schema/Keys.js"
import type { ChannelMessage } from "../../../schema/Message.js"
import type { StateService } from "../../State.js"
import { type Keyspace, keyspace } from "../queue/Keyspace.js"

export const heardEvents: Keyspace<null> = keyspace("chat-event", Schema.Null)

const idsOf = (event: ChatEvent): ReadonlyArray<string> => {
  if (event._tag === "Deletion") return ["deleted", event.target.id, event.id]
  return event._tag === "ChatMoved" ? ["moved", event.target.id] : [event.eventId]
}

export const eventKey = (channel: string, accountId: string, event: ChatEvent): string =>
  [channel, ...[accountId, ...idsOf(event)].map(segment)].join("/")

export const wasDeleted = (
  state: StateService,
  { channel, accountId = "", id, target }: ChannelMessage
): Effect.Effect<boolean, StoreError> =>
  Effect.map(
    state.read(heardEvents, eventKey(channel, accountId, { _tag: "Deletion", id, target })),
    (heard) => heard !== undefined
  )
