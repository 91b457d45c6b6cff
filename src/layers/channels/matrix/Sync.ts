/** Follows `/sync`. All that a sync brings, keys included, is stored before the cursor that covers it. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  type ChannelError,
  type ChannelHost,
  type InboundEvent,
  type Inlet,
  type JsonApi,
  parseJson,
  poll,
  readAs,
  unlessRefused
} from "../../../channel-message.js"
import type { Decrypt } from "./crypto/Decrypt.js"
import type { MaybeEncryption } from "./crypto/Encryption.js"
import { type Arrived, loadLateKeys } from "./crypto/LateKeys.js"
import { type RoomEvent, redactedBy, SyncResponse, spokenTypes, type Timeline } from "./Events.js"
import { readBack } from "./History.js"
import { annotationIn, type Heard } from "./Inbound.js"
import { makeJoins } from "./Joins.js"
import { makeRoomChanges, ownMembership } from "./RoomChanges.js"
import type { Rooms } from "./Rooms.js"

/** What the listener hands to the inlet. A change to a room needs no further translation. */
export type Received = Heard | { readonly change: InboundEvent }

export interface Listener {
  readonly api: JsonApi
  readonly host: ChannelHost
  readonly rooms: Rooms
  readonly encryption: MaybeEncryption
  readonly keyWaitMs: number
}

const member = "m.room.member"
const heardTypes = [...spokenTypes, "m.room.encrypted", "m.room.redaction"]
const types = [...heardTypes, member, "m.room.tombstone"]
const nothing = { not_types: ["*"] }
const longPollMs = 30_000

const syncFilter = (limit: number): string =>
  JSON.stringify({
    presence: nothing,
    account_data: nothing,
    room: { timeline: { types, limit }, state: nothing, ephemeral: nothing, account_data: nothing }
  })

/** Drops what happened before the bot was asked into the room, which a sync shows along with its joining. */
const sinceInvitation = (events: ReadonlyArray<RoomEvent>, self: string): ReadonlyArray<RoomEvent> => {
  const invitation = events.findLastIndex((event) => {
    const change = ownMembership(event, self)
    return change && (change.after !== "join" || (change.before !== "invite" && change.before !== "join"))
  })
  return events.slice(Math.max(0, invitation))
}

const readAnnotation = readAs(Schema.Struct({ id: Schema.String, emoji: Schema.String, sender: Schema.String }))
const cannotDecrypt: Decrypt = () => Effect.succeed(Either.left("unsupported"))

export const listen: (listener: Listener, inlet: Inlet<Received>) => Effect.Effect<never, ChannelError, Scope.Scope> =
  Effect.fnUntraced(function* ({ api, host, rooms, encryption, keyWaitMs }, inlet) {
    const self = inlet.account.id
    // People encrypt for the devices that they can see, so ours is published before any room is joined.
    const whyNoEncryption = Either.getOrUndefined(Either.flip(yield* encryption))
    if (whyNoEncryption) yield* Effect.logInfo(`${host.name} cannot use encrypted rooms. ${whyNoEncryption}`)
    const lateKeys = yield* loadLateKeys(host.store, keyWaitMs)
    const joins = yield* makeJoins(api, host, rooms)
    const changes = makeRoomChanges(host, rooms, joins, self)

    const gapBefore = Effect.fnUntraced(function* (roomId: string, from: string | undefined, to: string) {
      const { events, complete } = yield* readBack(api, {
        roomId,
        from,
        to,
        filter: { types },
        isFarEnough: () => false
      })
      if (!complete) yield* Effect.logWarning(`Read only the newest ${events.length} missed events of ${roomId}`)
      return events.toReversed()
    })

    const newIn = Effect.fnUntraced(function* (roomId: string, timeline: Timeline, since: string) {
      const missed = timeline.limited ? yield* gapBefore(roomId, timeline.prev_batch, since) : []
      const events = [...missed, ...timeline.events]
      if (timeline.limited || events.some(({ type }) => type === member)) rooms.forget(roomId)
      return sinceInvitation(events, self)
    })

    /** Looks up what an event only names. A reaction is stored, since its redaction will not say what it was. */
    const withContext = Effect.fnUntraced(function* (arrived: Arrived) {
      const { roomId, event } = arrived
      const room = yield* rooms.get(roomId)
      const [annotation, redacted] = [annotationIn(event), redactedBy(event)]
      if (annotation) yield* host.store.set(`reaction/${event.event_id}`, JSON.stringify(annotation))
      const takenBack = redacted
        ? readAnnotation(parseJson((yield* host.store.get(`reaction/${redacted}`)) ?? ""))
        : undefined
      const { rel_type, event_id } = event.content["m.relates_to"] ?? {}
      const subject =
        event_id && (annotation || rel_type === "m.replace") ? yield* rooms.event(roomId, event_id) : undefined
      return { ...arrived, ...room, subject, takenBack }
    })

    const hear = Effect.fnUntraced(function* (sync: SyncResponse, cursor: string | undefined) {
      const crypto = Either.getOrUndefined(yield* encryption)
      const newSessions = crypto ? yield* crypto.takeKeys(sync) : new Set<string>()
      const decrypt = crypto?.decrypt ?? cannotDecrypt
      const arrived = yield* lateKeys.due(decrypt, newSessions)
      const changed: Array<InboundEvent> = []
      const { join = {}, invite = {}, leave = {} } = sync.rooms ?? {}

      for (const [roomId, { timeline }] of Object.entries(leave))
        changed.push(...(yield* changes.inLeft(roomId, timeline?.events ?? [])))
      for (const [roomId, { timeline }] of Object.entries(join)) {
        // The first sync ever holds the rooms' history, which was not written for us to answer.
        if (!cursor || !timeline) continue
        const events = (yield* unlessRefused(newIn(roomId, timeline, cursor), `read ${roomId}`)) ?? []
        changed.push(...(yield* changes.inJoined(roomId, events)))
        for (const event of events.filter(({ type, sender }) => sender !== self && heardTypes.includes(type)))
          arrived.push(...(yield* lateKeys.open(decrypt, roomId, event)))
      }
      // These come after the joined rooms, where an upgrade may have made a stranger's invitation welcome.
      for (const [roomId, { invite_state }] of Object.entries(invite)) {
        const state = invite_state?.events ?? []
        const invitation = state.findLast(({ type, state_key }) => type === member && state_key === self)
        const isEncrypted = state.some(({ type }) => type === "m.room.encryption")
        yield* joins.answerInvitation(roomId, invitation, isEncrypted ? whyNoEncryption : undefined)
      }
      // A chat must have moved before anything that is said in its new room is judged.
      if (changed.length > 0) yield* inlet.deliver(changed.map((change) => ({ change })))
      const heard = yield* Effect.forEach(arrived, (each) => unlessRefused(withContext(each), `read ${each.roomId}`))
      return heard.filter((each) => each !== undefined)
    })

    return yield* poll(
      inlet,
      Effect.fnUntraced(function* ({ cursor, previous }) {
        // This round begins only if the last one's events were stored.
        yield* lateKeys.delivered
        const untilReport = Math.max(0, lateKeys.nextReportAt() - (yield* Clock.currentTimeMillis))
        const timeout = previous === "none" ? 0 : Math.ceil(Math.min(longPollMs, untilReport))
        const sync = yield* api(SyncResponse, {
          method: "GET",
          path: "/client/v3/sync",
          query: { since: cursor, timeout, filter: syncFilter(cursor ? 50 : 1) },
          timeoutMs: cursor ? 2 * longPollMs : 6 * longPollMs
        })
        return { events: yield* hear(sync, cursor), cursor: sync.next_batch }
      })
    )
  })
