/** Encrypts an event for a room, after giving the room's key to each device that is to read it. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { apiPath, type ChannelError, type JsonApi, postsNothing } from "../../../../channel-message.js"
import { RoomState } from "../Events.js"
import type { Device } from "./Device.js"
import type { Library } from "./Library.js"

/** Gives the content of the `m.room.encrypted` event that stands for this one. */
export type Encrypt = (roomId: string, type: string, content: object) => Effect.Effect<object, ChannelError>

/** A sync tells of new devices at once. A process that only sends has no sync, and must ask. */
const devicesLastMs = 60_000
const rememberedRooms = 500

const contentOf = (state: RoomState, type: string) =>
  state.find((event) => event.type === type && event.state_key === "")?.content

/** Those who are invited may read along, unless the room hides what is said before they join. */
const readersIn = (state: RoomState): ReadonlyArray<string> => {
  const hidesHistory = contentOf(state, "m.room.history_visibility")?.history_visibility === "joined"
  return state.flatMap(({ type, state_key, content: { membership } }) =>
    type === "m.room.member" && state_key && (membership === "join" || (membership === "invite" && !hidesHistory))
      ? [state_key]
      : []
  )
}

const settingsOf = ({ EncryptionSettings, HistoryVisibility }: Library, state: RoomState) => {
  const settings = new EncryptionSettings()
  const { rotation_period_ms, rotation_period_msgs } = contentOf(state, "m.room.encryption") ?? {}
  if (rotation_period_ms) settings.rotationPeriod = BigInt(rotation_period_ms) * 1000n
  if (rotation_period_msgs) settings.rotationPeriodMessages = BigInt(rotation_period_msgs)
  // This decides whether a member may pass the key on to someone whom they invite later.
  const visibility = contentOf(state, "m.room.history_visibility")?.history_visibility
  if (visibility === "joined") settings.historyVisibility = HistoryVisibility.Joined
  if (visibility === "invited") settings.historyVisibility = HistoryVisibility.Invited
  return settings
}

export const makeEncrypt = (device: Device, api: JsonApi): Encrypt => {
  const { RoomId, UserId } = device.library
  const lastQueries = new Map<string, { readonly readers: string; readonly at: number }>()
  // The library wants one claim at a time, and one sharing of a room's key.
  const oneClaim = Effect.unsafeMakeSemaphore(1).withPermits(1)
  const turns = new Map<string, { readonly semaphore: Effect.Semaphore; users: number }>()

  const oneInRoom = <A, E>(roomId: string, work: Effect.Effect<A, E>) =>
    Effect.acquireUseRelease(
      Effect.sync(() => {
        const turn = turns.get(roomId) ?? { semaphore: Effect.unsafeMakeSemaphore(1), users: 0 }
        turn.users++
        turns.set(roomId, turn)
        return turn
      }),
      ({ semaphore }) => semaphore.withPermits(1)(work),
      (turn) => Effect.sync(() => --turn.users === 0 && turns.delete(roomId))
    )

  const learnDevices = Effect.fnUntraced(function* (roomId: string, users: ReadonlyArray<string>) {
    const [readers, at] = [users.toSorted().join(" "), yield* Clock.currentTimeMillis]
    const last = lastQueries.get(roomId)
    if (last?.readers !== readers || at - last.at > devicesLastMs) {
      yield* device.step((machine) => machine.updateTrackedUsers(users.map((user) => new UserId(user))))
      yield* device.queryKeys(users)
      if (lastQueries.size >= rememberedRooms) lastQueries.clear()
      lastQueries.set(roomId, { readers, at })
    }
    yield* device.flush
  })

  const encrypt: Encrypt = Effect.fnUntraced(function* (roomId, type, content) {
    // Read for each event, so that whoever has left gets no key to what follows.
    const state = yield* postsNothing(
      api(RoomState, { method: "GET", path: apiPath`/client/v3/rooms/${roomId}/state` })
    )
    const users = readersIn(state)
    // The library uses up the ids that it is given.
    const ids = () => users.map((user) => new UserId(user))
    yield* learnDevices(roomId, users)
    yield* oneClaim(
      Effect.flatMap(
        device.step((machine) => machine.getMissingSessions(ids())),
        (claim) => (claim ? device.request(claim) : Effect.void)
      )
    )
    const settings = settingsOf(device.library, state)
    const shares = yield* device.step((machine) => machine.shareRoomKey(new RoomId(roomId), ids(), settings))
    for (const share of shares) yield* device.request(share)
    const plain = JSON.stringify(content)
    return JSON.parse(yield* device.step((machine) => machine.encryptRoomEvent(new RoomId(roomId), type, plain)))
  })

  return (roomId, type, content) => oneInRoom(roomId, encrypt(roomId, type, content))
}
