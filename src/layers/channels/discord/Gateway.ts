/** Listening: the gateway socket, and history for what no session can replay. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  apiPath,
  backfill,
  backfillLimits,
  ChannelError,
  type ChannelStore,
  type GatewayEvent,
  type Inlet,
  type JsonApi,
  knownChats,
  type MessageTarget,
  readAs,
  resumableGateway,
  unlessRefused
} from "../../../channel-message.js"
import type { Heard } from "./Normalize.js"
import { Channel, Message, Press, timeOf } from "./Payloads.js"

const Intent = { guildMessages: 1 << 9, directMessages: 1 << 12, messageContent: 1 << 15 }
const threadTypes = [10, 11, 12]

const Address = Schema.Struct({
  url: Schema.String,
  session_start_limit: Schema.Struct({ remaining: Schema.Number, reset_after: Schema.Number })
})
const Channels = Schema.Array(Channel)
const Threads = Schema.Struct({ threads: Channels })
const readReady = readAs(Schema.Struct({ guilds: Schema.Array(Schema.Struct({ id: Schema.String })) }))
const readMessage = readAs(Message)
const readPress = readAs(Press)

/** Discord resets the token of a bot that starts more sessions than it is allowed in a day. */
const spareSessions = 50

const fatalCloses: Readonly<Record<number, string>> = {
  4004: "refused the token",
  4010: "refused the shard",
  4011: "requires sharding of a bot in this many servers",
  4012: "refused the API version",
  4013: "refused the intents",
  4014: "refused the Message Content intent. Turn it on in the Developer Portal, or set `messageContent: false`"
}

const closeFailure = (code: number): ChannelError | undefined =>
  code in fatalCloses
    ? new ChannelError({
        kind: code === 4004 ? "auth" : "permission",
        message: `Discord ${fatalCloses[code]}`,
        retryAfterMs: 120_000
      })
    : undefined

/** A thread is a channel of its own to Discord. To us it is in its parent, whose rules it follows. */
const targetOf = ({ id, type, parent_id }: Channel, spaceId: string): MessageTarget =>
  parent_id !== undefined && threadTypes.includes(type)
    ? { kind: "thread", id: parent_id, threadId: id, spaceId }
    : { kind: "channel", id, spaceId }

export interface ListenerOptions {
  readonly api: JsonApi
  readonly store: ChannelStore
  readonly token: string
  readonly messageContent: boolean
}

export const makeListener = ({
  api,
  store,
  token,
  messageContent
}: ListenerOptions): ((inlet: Inlet<Heard>) => Effect.Effect<never, ChannelError, Scope.Scope>) => {
  const get = <A, I>(schema: Schema.Schema<A, I>, path: string) => api(schema, { method: "GET", path })
  const directChats = knownChats(store, 30 * backfillLimits.ageMs)
  const targets = new Map<string, MessageTarget>()

  const locate = Effect.fnUntraced(function* ({ channel_id: id, guild_id }: Message | Press) {
    const known = targets.get(id)
    if (known) return known
    if (guild_id === undefined) return yield* Effect.as(directChats.note(id), { kind: "direct", id } as const)
    const channel = yield* unlessRefused(get(Channel, apiPath`/channels/${id}`))
    const target = targetOf(channel ?? { id, type: 0 }, guild_id)
    if (targets.size >= 10_000) targets.clear()
    if (channel) targets.set(id, target)
    return target
  })

  const select = ({ t, d }: GatewayEvent): Effect.Effect<Heard | undefined, ChannelError> => {
    const message = t === "MESSAGE_CREATE" ? readMessage(d) : undefined
    if (message) return Effect.map(locate(message), (target) => ({ target, message }))
    const press = t === "INTERACTION_CREATE" ? readPress(d) : undefined
    return press ? Effect.map(locate(press), (target) => ({ target, press })) : Effect.succeed(undefined)
  }

  const activeIn = Effect.fnUntraced(function* (guild: string, from: number) {
    const channels = yield* unlessRefused(get(Channels, apiPath`/guilds/${guild}/channels`))
    const active = yield* unlessRefused(get(Threads, apiPath`/guilds/${guild}/threads/active`))
    return [...(channels ?? []), ...(active?.threads ?? [])]
      .filter(({ last_message_id = "0" }) => timeOf(last_message_id) > from)
      .map((channel) => targetOf(channel, guild))
  })

  const chats = Effect.fnUntraced(function* (ready: unknown, from: number) {
    const rooms = yield* Effect.forEach(readReady(ready)?.guilds ?? [], ({ id }) => activeIn(id, from))
    return [...rooms.flat(), ...(yield* directChats.list).map((id): MessageTarget => ({ kind: "direct", id }))]
  })

  const missed = (target: MessageTarget, from: number) =>
    Effect.map(
      get(Schema.Array(Message), apiPath`/channels/${target.threadId ?? target.id}/messages?limit=100`),
      (messages) => messages.flatMap((message) => (timeOf(message.id) > from ? [{ target, message }] : [])).reverse()
    )

  const address = Effect.fnUntraced(function* (purpose: "identify" | "resume") {
    const { url, session_start_limit: budget } = yield* get(Address, "/gateway/bot")
    if (purpose === "resume" || budget.remaining > spareSessions) return `${url}?v=10&encoding=json`
    const message = `Discord allows this bot only ${budget.remaining} more sessions today, so it waits for tomorrow's`
    return yield* new ChannelError({ kind: "rate_limit", message, retryAfterMs: budget.reset_after })
  })

  /** Unless a press is answered within three seconds, Discord shows it as failed. Type 6 changes nothing on screen. */
  const acknowledge = ({ id, token: once }: Press) =>
    api(Schema.Unknown, { path: apiPath`/interactions/${id}/${once}/callback`, json: { type: 6 } })

  return (inlet) =>
    resumableGateway(inlet, {
      platform: "Discord",
      address,
      token: Effect.succeed(token),
      identify: {
        intents: Intent.guildMessages | Intent.directMessages | (messageContent ? Intent.messageContent : 0),
        properties: { os: process.platform, browser: "postrider", device: "postrider" }
      },
      sessionEndingCodes: [4003, 4007, 4009, ...Object.keys(fatalCloses).map(Number)],
      closeFailure,
      select,
      afterStored: (heard) =>
        "press" in heard ? Effect.asVoid(Effect.forkScoped(Effect.ignore(acknowledge(heard.press)))) : Effect.void,
      catchUp: (since, ready) => backfill(inlet, { chats: (from) => chats(ready, from), missed }, since)
    })
}
