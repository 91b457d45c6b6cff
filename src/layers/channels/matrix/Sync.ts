import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  apiPath,
  type ChannelError,
  type ChannelHost,
  type Inlet,
  type JsonApi,
  poll
} from "../../../channel-message.js"
import { Members, type RoomEvent, SyncResponse, type Timeline } from "./Events.js"
import { readBack } from "./History.js"
import type { Heard } from "./Inbound.js"

const member = "m.room.member"
const types = ["m.room.message", "m.room.encrypted", member]
const nothing = { not_types: ["*"] }
const longPollMs = 30_000
const rememberedRooms = 500

const syncFilter = (limit: number): string =>
  JSON.stringify({
    presence: nothing,
    account_data: nothing,
    room: { timeline: { types, limit }, state: nothing, ephemeral: nothing, account_data: nothing }
  })

/** Drops what was said before the bot was asked into the room, which a sync shows along with its joining. */
const sinceWelcome = (events: ReadonlyArray<RoomEvent>, self: string): ReadonlyArray<RoomEvent> =>
  events.slice(
    1 +
      events.findLastIndex(({ type, state_key, content, unsigned }) => {
        if (type !== member || state_key !== self) return false
        const before = unsigned?.prev_content?.membership
        return content.membership !== "join" || (before !== "invite" && before !== "join")
      })
  )

/** One room's refusal must not stop every other room from being heard. */
const orSkip = <A>(effect: Effect.Effect<A, ChannelError>, what: string, fallback: A, andUnknown = false) =>
  Effect.catchIf(
    effect,
    ({ kind }) =>
      kind === "permission" || kind === "not_found" || kind === "invalid_payload" || (andUnknown && kind === "unknown"),
    (error) => Effect.as(Effect.logWarning(`Could not ${what}. ${error.message}`), fallback)
  )

/** Follows `/sync`. A gap is filled, and an invitation answered, before the cursor that covers it is stored. */
export const listen = (api: JsonApi, host: ChannelHost, inlet: Inlet<Heard>): Effect.Effect<never, ChannelError> => {
  const self = inlet.account.id
  const rooms = new Map<string, Heard["members"]>()

  const answerInvitation = Effect.fnUntraced(function* (roomId: string, inviter: string | undefined) {
    const welcome = inviter !== undefined && (yield* host.isAllowed(inviter))
    // An invitation that is left open is never shown again, so it could not be accepted once its sender is allowed.
    const verb = welcome ? "join" : "leave"
    if (!welcome) yield* Effect.logInfo(`Declined an invitation to ${roomId}: ${inviter} is not an allowed user`)
    const answer = api(Schema.Unknown, { path: apiPath`/client/v3/rooms/${roomId}/${verb}`, json: {} })
    yield* orSkip(answer, `${verb} ${roomId}`, undefined, true)
  })

  const gapBefore = Effect.fnUntraced(function* (roomId: string, from: string | undefined, to: string) {
    const { events, complete } = yield* readBack(api, { roomId, from, to, filter: { types }, isFarEnough: () => false })
    if (!complete) yield* Effect.logWarning(`Read only the newest ${events.length} missed events of ${roomId}`)
    return events.toReversed()
  })

  const membersOf = Effect.fnUntraced(function* (roomId: string) {
    const known = rooms.get(roomId)
    if (known) return known
    const { joined = {} } = yield* api(Members, {
      method: "GET",
      path: apiPath`/client/v3/rooms/${roomId}/joined_members`
    })
    if (rooms.size >= rememberedRooms) rooms.clear()
    rooms.set(roomId, joined)
    return joined
  })

  const hear = Effect.fnUntraced(function* (roomId: string, timeline: Timeline, since: string) {
    const missed = timeline.limited ? yield* gapBefore(roomId, timeline.prev_batch, since) : []
    const events = [...missed, ...timeline.events]
    if (timeline.limited || events.some(({ type }) => type === member)) rooms.delete(roomId)
    const said = sinceWelcome(events, self).filter(({ type, sender }) => type !== member && sender !== self)
    if (said.length === 0) return []
    const members = yield* membersOf(roomId)
    const isDirect = Object.keys(members).length <= 2 && !Object.hasOwn(host.settings.groups, roomId)
    return said.map((event): Heard => ({ roomId, event, members, isDirect }))
  })

  return poll(
    inlet,
    Effect.fnUntraced(function* ({ cursor, previous }) {
      const sync = yield* api(SyncResponse, {
        method: "GET",
        path: "/client/v3/sync",
        query: { since: cursor, timeout: previous === "none" ? 0 : longPollMs, filter: syncFilter(cursor ? 50 : 1) },
        timeoutMs: cursor ? 2 * longPollMs : 6 * longPollMs
      })
      for (const [roomId, { invite_state }] of Object.entries(sync.rooms?.invite ?? {})) {
        const invitation = invite_state?.events.findLast(({ type, state_key }) => type === member && state_key === self)
        yield* answerInvitation(roomId, invitation?.sender)
      }
      const events: Array<Heard> = []
      for (const [roomId, { timeline }] of Object.entries(sync.rooms?.join ?? {})) {
        // The first sync ever holds the rooms' history, which was not written for us to answer.
        if (cursor && timeline) events.push(...(yield* orSkip(hear(roomId, timeline, cursor), `read ${roomId}`, [])))
      }
      return { events, cursor: sync.next_batch }
    })
  )
}
