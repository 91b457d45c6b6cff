/** What the adapter looks up about a room: who is in it, whether it is encrypted, and its earlier events. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { apiPath, type ChannelError, type ChannelHost, type JsonApi, postsNothing } from "../../../channel-message.js"
import { ifFound } from "./Api.js"
import type { MaybeEncryption } from "./crypto/Encryption.js"
import { Content, isRedacted, isSealed, Members, RoomEvent } from "./Events.js"

export interface Room {
  readonly members: Readonly<Record<string, { readonly display_name?: string | undefined }>>
  readonly isDirect: boolean
}

type Lookup<A> = Effect.Effect<A, ChannelError>

export interface Rooms {
  /** It is remembered until `forget` is called. */
  readonly get: (roomId: string) => Lookup<Room>
  readonly forget: (roomId: string) => void
  /** Whether the room is a group however few are in it: it is listed, or it is the upgrade of a group. */
  readonly isKnownGroup: (roomId: string) => Lookup<boolean>
  readonly noteGroup: (roomId: string) => Lookup<void>
  readonly state: (roomId: string, type: string) => Lookup<Content | undefined>
  readonly isEncrypted: (roomId: string) => Lookup<boolean>
  /** An event as a reader sees it now: decrypted if it can be, and with its latest edit. */
  readonly event: (roomId: string, eventId: string) => Lookup<RoomEvent | undefined>
}

const rememberedRooms = 500

/** The event with the words of an edit, which cannot change what the event relates to. Only its author can edit it. */
export const withEdit = (event: RoomEvent, edit: RoomEvent): RoomEvent | undefined => {
  const said = edit.content["m.new_content"]
  const related = event.content["m.relates_to"]
  if (!said || edit.sender !== event.sender || related?.rel_type === "m.replace" || isRedacted(event)) return undefined
  return { ...event, type: edit.type, content: { ...said, "m.relates_to": related } }
}

export const makeRooms = (api: JsonApi, { store, settings }: ChannelHost, encryption: MaybeEncryption): Rooms => {
  const known = new Map<string, Room>()
  const isNoted = (key: string) => Effect.map(store.get(key), (value) => value !== undefined)
  const note = (key: string) => store.set(key, "", Number.POSITIVE_INFINITY)

  const isKnownGroup: Rooms["isKnownGroup"] = (roomId) =>
    Object.hasOwn(settings.groups, roomId) ? Effect.succeed(true) : isNoted(`group-room/${roomId}`)

  const state: Rooms["state"] = (roomId, type) =>
    ifFound(postsNothing(api(Content, { method: "GET", path: apiPath`/client/v3/rooms/${roomId}/state/${type}` })))

  const opened = Effect.fnUntraced(function* (roomId: string, event: RoomEvent) {
    const crypto = isSealed(event) ? Either.getOrUndefined(yield* encryption) : undefined
    return crypto ? Either.getOrElse(yield* crypto.decrypt(roomId, event), () => event) : event
  })

  return {
    get: Effect.fnUntraced(function* (roomId) {
      const remembered = known.get(roomId)
      if (remembered) return remembered
      const path = apiPath`/client/v3/rooms/${roomId}/joined_members`
      const { joined: members = {} } = yield* api(Members, { method: "GET", path })
      const room = { members, isDirect: Object.keys(members).length <= 2 && !(yield* isKnownGroup(roomId)) }
      if (known.size >= rememberedRooms) known.clear()
      known.set(roomId, room)
      return room
    }),
    forget: (roomId) => void known.delete(roomId),
    isKnownGroup,
    noteGroup: (roomId) => Effect.map(note(`group-room/${roomId}`), () => void known.delete(roomId)),
    state,

    // Encryption can be turned on at any time, and never off. So only a yes is kept, whatever the homeserver says later.
    isEncrypted: Effect.fnUntraced(function* (roomId) {
      const key = `encrypted-room/${roomId}`
      if (yield* isNoted(key)) return true
      if ((yield* state(roomId, "m.room.encryption")) === undefined) return false
      yield* note(key)
      return true
    }),

    event: Effect.fnUntraced(function* (roomId, eventId) {
      const path = apiPath`/client/v3/rooms/${roomId}/event/${eventId}`
      const found = yield* ifFound(api(RoomEvent, { method: "GET", path }))
      if (found === undefined) return undefined
      const event = yield* opened(roomId, found)
      const edit = found.unsigned?.["m.relations"]?.["m.replace"]
      return (edit && withEdit(event, yield* opened(roomId, edit))) ?? event
    })
  }
}
