/** What becomes of the bot's rooms: it joins one, one is upgraded, or it is taken out of one. */
import * as Effect from "effect/Effect"
import {
  type ChannelError,
  type ChannelHost,
  type InboundEvent,
  pressOf,
  unlessRefused
} from "../../../channel-message.js"
import type { RoomEvent } from "./Events.js"
import { targetOf } from "./Inbound.js"
import type { Joins } from "./Joins.js"
import type { Rooms } from "./Rooms.js"

export interface RoomChanges {
  /** The changes among a joined room's events. */
  readonly inJoined: (
    roomId: string,
    events: ReadonlyArray<RoomEvent>
  ) => Effect.Effect<Array<InboundEvent>, ChannelError>
  readonly inLeft: (
    roomId: string,
    events: ReadonlyArray<RoomEvent>
  ) => Effect.Effect<Array<InboundEvent>, ChannelError>
}

/** The bot's membership before and after an event, if the event is about that. */
export const ownMembership = (
  { type, state_key, content, unsigned }: RoomEvent,
  self: string
): { readonly before: string | undefined; readonly after: string | undefined } | undefined =>
  type === "m.room.member" && state_key === self
    ? { before: unsigned?.prev_content?.membership, after: content.membership }
    : undefined

export const makeRoomChanges = (host: ChannelHost, rooms: Rooms, joins: Joins, self: string): RoomChanges => {
  /** Anyone can claim any room as the predecessor or the replacement of their own, so the two must name each other. */
  const moveTo = Effect.fnUntraced(function* (roomId: string) {
    const old = (yield* rooms.state(roomId, "m.room.create"))?.predecessor?.room_id
    if (old === undefined || (yield* rooms.state(old, "m.room.tombstone"))?.replacement_room !== roomId) return []
    const room = yield* rooms.get(old)
    // The new room is nearly empty at first, and must not pass for a direct chat.
    if (!room.isDirect) yield* rooms.noteGroup(roomId)
    return [{ _tag: "ChatMoved", target: targetOf(old, room), to: targetOf(roomId, room) } as const]
  })

  /** The bot may not be in both rooms. If it joins the new one later, that is when the chat moves. */
  const moveIfInBoth = (roomId: string) =>
    Effect.catchIf(
      moveTo(roomId),
      ({ kind }) => kind === "permission" || kind === "not_found" || kind === "invalid_payload",
      () => Effect.succeed([])
    )

  const upgraded = Effect.fnUntraced(function* (roomId: string, replacement: string, upgrader: string) {
    // Otherwise a stranger could lead the bot from a direct chat into any room.
    if ((yield* rooms.isKnownGroup(roomId)) || (yield* host.isAllowed(upgrader)))
      yield* joins.follow(replacement, upgrader)
    else
      yield* Effect.logInfo(`${upgrader} has upgraded ${roomId}. An allowed user can invite the bot to ${replacement}`)
    return yield* moveIfInBoth(replacement)
  })

  /** A stranger's invitation counts as asking for help, which the core answers with a pairing code. */
  const greetStranger = Effect.fnUntraced(function* (roomId: string, { event_id }: RoomEvent) {
    if (host.settings.senderPolicy !== "pairing") return []
    const room = yield* rooms.get(roomId)
    const id = Object.keys(room.members).find((member) => member !== self)
    if (!room.isDirect || id === undefined || (yield* host.isAllowed(id))) return []
    const sender = { id, name: room.members[id]?.display_name ?? id }
    return [{ id: event_id, target: targetOf(roomId, room), sender, ...pressOf("/help") }]
  })

  const inJoined = Effect.fnUntraced(function* (roomId: string, events: ReadonlyArray<RoomEvent>) {
    const changes: Array<InboundEvent> = []
    for (const event of events) {
      const { type, state_key, sender, content } = event
      const { before, after } = ownMembership(event, self) ?? {}
      if (after === "join" && before !== "join")
        changes.push(...(yield* moveIfInBoth(roomId)), ...(yield* greetStranger(roomId, event)))
      if (type === "m.room.tombstone" && state_key === "" && content.replacement_room)
        changes.push(...(yield* upgraded(roomId, content.replacement_room, sender)))
    }
    return changes
  })

  return {
    inJoined: (roomId, events) =>
      Effect.map(unlessRefused(inJoined(roomId, events), `read ${roomId}`), (changes) => changes ?? []),
    inLeft: Effect.fnUntraced(function* (roomId, events) {
      // Who was in the room can no longer be asked, unless it is remembered.
      const room = yield* Effect.orElseSucceed(rooms.get(roomId), () => ({ isDirect: false }))
      rooms.forget(roomId)
      yield* joins.giveUp(roomId)
      const last = events.findLast((event) => ownMembership(event, self))
      if (last === undefined || last.sender === self || ownMembership(last, self)?.before === "invite") return []
      return [{ _tag: "BotRemoved", eventId: last.event_id, target: targetOf(roomId, room) }]
    })
  }
}
