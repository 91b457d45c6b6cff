/** Listening: the gateway socket, and history for what no session can replay. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  apiPath,
  backfill,
  ChannelError,
  type GatewayEvent,
  type Inlet,
  type JsonApi,
  type MessageTarget,
  Optional,
  readAs,
  readEach,
  resumableGateway,
  unlessRefused
} from "../../../channel-message.js"
import type { SlashCommands } from "./Commands.js"
import { type Directory, targetOf } from "./Directory.js"
import { Channel, Interaction, InteractionType, Message, timeOf } from "./Payloads.js"

/** Servers and their channels, and messages and reactions in servers and in direct chats. */
const usualIntents = (1 << 0) | (1 << 9) | (1 << 10) | (1 << 12) | (1 << 13)
const contentIntent = 1 << 15

const onlyForTheSender = 1 << 6

const Address = Schema.Struct({
  url: Schema.String,
  session_start_limit: Schema.Struct({ remaining: Schema.Number, reset_after: Schema.Number })
})
const Channels = Schema.Array(Channel)
const Threads = Schema.Struct({ threads: Channels })
const readReady = readAs(Schema.Struct({ guilds: Schema.Array(Schema.Struct({ id: Schema.String })) }))
const readHistory = readEach(Message, "a missed message of Discord's")
const readInteraction = readAs(Interaction)
const readBulk = readAs(Schema.Struct({ ids: Schema.Array(Schema.String) }))
/** With `unavailable`, the server has only gone down for a while. */
const readLeft = readAs(Schema.Struct({ id: Schema.String, unavailable: Optional.flag }))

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

export interface ListenerOptions {
  readonly api: JsonApi
  readonly directory: Directory
  readonly commands: SlashCommands
  readonly token: string
  readonly messageContent: boolean
}

export const makeListener = ({
  api,
  directory,
  commands,
  token,
  messageContent
}: ListenerOptions): ((inlet: Inlet<GatewayEvent>) => Effect.Effect<never, ChannelError, Scope.Scope>) => {
  const get = <A, I>(schema: Schema.Schema<A, I>, path: string) => api(schema, { method: "GET", path })

  /** An event about many messages, or about all of a server's channels, becomes one for each. */
  const oneByOne = (event: GatewayEvent): Effect.Effect<ReadonlyArray<GatewayEvent>, ChannelError> => {
    const { t, d, position } = event
    const bulk = t === "MESSAGE_DELETE_BULK" ? readBulk(d) : undefined
    if (bulk) return Effect.succeed(bulk.ids.map((id) => ({ t: "MESSAGE_DELETE", d: Object.assign({ id }, d) })))
    const left = t === "GUILD_DELETE" ? readLeft(d) : undefined
    if (left === undefined || left.unavailable) return Effect.succeed([event])
    return Effect.map(directory.roomsOf(left.id), (rooms) =>
      rooms.map((id) => ({ t: "CHANNEL_DELETE", d: { id, guild_id: left.id }, position }))
    )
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
    return [
      ...rooms.flat(),
      ...(yield* directory.directChats.list).map((id): MessageTarget => ({ kind: "direct", id }))
    ]
  })

  const missed = ({ id, threadId = id, spaceId: guild_id }: MessageTarget, from: number) =>
    Effect.map(
      Effect.flatMap(get(Schema.Array(Schema.Unknown), apiPath`/channels/${threadId}/messages?limit=100`), readHistory),
      (messages) =>
        messages
          .filter((message) => timeOf(message.id) > from)
          .map((message): GatewayEvent => ({ t: "MESSAGE_CREATE", d: { ...message, guild_id } }))
          .reverse()
    )

  const address = Effect.fnUntraced(function* (purpose: "identify" | "resume") {
    const { url, session_start_limit: budget } = yield* get(Address, "/gateway/bot")
    if (purpose === "resume" || budget.remaining > spareSessions) return `${url}?v=10&encoding=json`
    const message = `Discord allows this bot only ${budget.remaining} more sessions today, so it waits for tomorrow's`
    return yield* new ChannelError({ kind: "rate_limit", message, retryAfterMs: budget.reset_after })
  })

  /**
   * Unless an interaction is answered within three seconds, Discord shows it as failed. Type 6 changes nothing on
   * screen. A command must be answered with a message, so its sender is shown what they gave.
   */
  const acknowledge = Effect.fnUntraced(function* (interaction: Interaction) {
    const content = (yield* commands.textOf(interaction))?.slice(0, 2000).replace(/\p{Cs}$/u, "")
    if (content === undefined && interaction.type !== InteractionType.press) return
    const json = content
      ? { type: 4, data: { content, flags: onlyForTheSender, allowed_mentions: { parse: [] } } }
      : { type: 6 }
    yield* api(Schema.Unknown, { path: apiPath`/interactions/${interaction.id}/${interaction.token}/callback`, json })
  })

  return (inlet) =>
    resumableGateway<ReadonlyArray<GatewayEvent>>(
      { ...inlet, deliver: (batches, cursor) => inlet.deliver(batches.flat(), cursor) },
      {
        platform: "Discord",
        address,
        token: Effect.succeed(token),
        identify: {
          intents: usualIntents | (messageContent ? contentIntent : 0),
          properties: { os: process.platform, browser: "postrider", device: "postrider" }
        },
        sessionEndingCodes: [4003, 4007, 4009, ...Object.keys(fatalCloses).map(Number)],
        closeFailure,
        select: (event) => (event.t === "READY" || event.t === "RESUMED" ? Effect.succeed(undefined) : oneByOne(event)),
        afterStored: ([event]) => {
          const interaction = event?.t === "INTERACTION_CREATE" ? readInteraction(event.d) : undefined
          return interaction ? Effect.asVoid(Effect.forkScoped(Effect.ignore(acknowledge(interaction)))) : Effect.void
        },
        catchUp: (since, ready) => backfill(inlet, { chats: (from) => chats(ready, from), missed }, since)
      }
    )
}
