/** The socket. Its replay buffer does not outlast a restart, so every gap is filled from history. */
import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  apiPath,
  type ChannelError,
  type History,
  type Inlet,
  type JsonApi,
  makeWatermark,
  Optional,
  openSocket,
  parseJson,
  readAs,
  readEach,
  unlessRefused
} from "../../../channel-message.js"
import { Channel, ownChannels, Post, postsBefore } from "./Api.js"

const Frame = Schema.Struct({
  event: Schema.String,
  data: Schema.Record({ key: Schema.String, value: Schema.Unknown }),
  broadcast: Optional.struct({ channel_id: Optional.text })
})

/** One of the server's events. Those of the socket have no id, and never come twice, so each is given one. */
export type Heard = typeof Frame.Type & { readonly eventId?: string }

const readFrame = readAs(Frame)

/** The event that a frame holds, if any. */
export const heardIn = (frame: string): ReadonlyArray<Heard> => {
  const heard = readFrame(parseJson(frame))
  return heard ? [{ ...heard, eventId: randomUUID() }] : []
}

const readPosts = readEach(Post, "a missed post of Mattermost's")

const historyOf = (api: JsonApi): History<Channel, Heard> => ({
  chats: (from) =>
    Effect.map(ownChannels(api), (channels) =>
      channels.filter((channel) => channel.last_post_at > from).sort((a, b) => b.last_post_at - a.last_post_at)
    ),
  missed: ({ id, type }, from) =>
    Effect.map(Effect.flatMap(postsBefore(api, Schema.Unknown, id), readPosts), (posts) =>
      posts
        .flatMap((post) => (post.create_at > from ? [{ event: "posted", data: { post, channel_type: type } }] : []))
        .reverse()
    )
})

/** The events that do not say what kind of channel they are in. */
const lackingType = new Set(["post_edited", "post_deleted", "reaction_added", "reaction_removed"])

/** Most events are typing and presence, which are not worth a write to the store. */
const isOfInterest = ({ event }: Heard) => event === "posted" || event === "user_removed" || lackingType.has(event)

export const listen = (
  api: JsonApi,
  url: string,
  headers: Readonly<Record<string, string>>,
  inlet: Inlet<Heard>
): Effect.Effect<never, ChannelError, Scope.Scope> =>
  Effect.gen(function* () {
    const types = new Map<string, unknown>()
    const withType = Effect.fnUntraced(function* (heard: Heard) {
      const { event, data, broadcast: { channel_id: id = "" } = {} } = heard
      if (event === "posted") types.set(id, data.channel_type)
      if (!lackingType.has(event) || id === "") return heard
      if (!types.has(id))
        types.set(id, (yield* unlessRefused(api(Channel, { method: "GET", path: apiPath`/channels/${id}` })))?.type)
      return { ...heard, data: { ...data, channel_type: types.get(id) } }
    })

    const socket = yield* openSocket({ url: `${url}/api/v4/websocket`, headers })
    // The server accepts a socket with any token, but greets only a good one. REST says what is wrong with a bad one.
    yield* Effect.tapError(socket.next, () => api(Schema.Unknown, { method: "GET", path: "/users/me" }))
    const watermark = makeWatermark(historyOf(api))
    yield* watermark.catchUp(inlet)
    while (true) {
      const events = yield* Effect.forEach((yield* socket.nextBatch).flatMap(heardIn).filter(isOfInterest), withType)
      yield* events.length > 0 ? watermark.deliver(inlet, events) : inlet.alive
    }
  })
