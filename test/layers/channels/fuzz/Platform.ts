/** Takes a payload through an adapter's own decoding and `normalize`, and then the core's rules for what arrives. */
import { Effect } from "effect"
import type * as Sdk from "../../../../src/channel-message.js"
import { builtInChannels } from "../../../../src/layers/channels/Registry.js"
import { isUtterance, messageOf } from "../../../../src/schema/InboundEvent.js"
import { lackOfId, mended } from "../../../../src/schema/inbound/Sanitize.js"
import { mapStore, recordingInlet, webhookRequest } from "../../../support/Adapter.js"
import { feedPlatforms } from "./Feeds.js"
import { wireOf } from "./Mutants.js"
import { socketPlatforms } from "./Sockets.js"
import { webhookPlatforms } from "./Webhooks.js"

export interface Platform {
  /** Beyond the platform's example settings. */
  readonly settings?: object
  /** The bot's id, if it is not `bot`. */
  readonly self?: string
  /** One of each kind of event that becomes a message. */
  readonly payloads: Readonly<Record<string, unknown>>
  /** What a socket or a poll hands to the inlet. If absent, the payload goes to the webhook. */
  readonly read?: (json: string) => ReadonlyArray<unknown> | object | undefined
  /** The JSON that every call gets, where reading a message may call the platform. */
  readonly answer?: object
  /** The webhook's body, if it is not the JSON itself. */
  readonly body?: (json: string) => string
}

export const platforms: Readonly<Record<string, Platform>> = {
  ...webhookPlatforms,
  ...socketPlatforms,
  ...feedPlatforms
}

const noNetwork = () => Effect.die("Reading a message must call no platform")
const answering = (json: object) => () =>
  Effect.succeed({ status: 200, headers: {}, bytes: new Uint8Array(), text: () => JSON.stringify(json) })
const secret = "7".repeat(40)

/** Gives the function from a payload to its messages. What the adapter refuses gives none. */
export const openPlatform = Effect.fnUntraced(function* (type: string) {
  const platform = platforms[type]!
  const { default: definition } = yield* Effect.promise(builtInChannels[type]!)
  const example = JSON.parse(JSON.stringify(definition.about.example).replace(/\$[A-Z_]+/g, secret))
  const { open, settings } = yield* definition.fromConfig({ ...example, ...platform.settings }).configure(type)
  const host = { name: type, settings, store: mapStore(), secrets: mapStore(), isAllowed: () => Effect.succeed(true) }
  const adapter = yield* open({
    ...host,
    linkTo: noNetwork,
    http: { request: platform.answer ? answering(platform.answer) : noNetwork, stream: noNetwork }
  })
  const [receive, origin] = adapter.receive!(
    (...sides) => sides as [Sdk.MessageReceiveAdapter<unknown>, Sdk.MessageOriginAdapter<unknown>?]
  )
  const unlessInvalid = <A, R>(effect: Effect.Effect<A, Sdk.ChannelError, R>) =>
    Effect.catchIf(
      effect,
      ({ kind }) => kind === "invalid_payload" || kind === "permission",
      () => Effect.succeed(undefined)
    )

  const eventsIn = Effect.fnUntraced(function* (json: string, account: Sdk.Account) {
    if (platform.read) return [platform.read(json) ?? []].flat()
    const inlet = recordingInlet<unknown>({ account })
    yield* unlessInvalid(receive.webhook!.handle(webhookRequest(platform.body?.(json) ?? json), inlet))
    return inlet.events
  })

  return Effect.fnUntraced(function* (payload: unknown, name = "Helper") {
    const account = { id: platform.self ?? "bot", name }
    const messages: Array<Sdk.ChannelMessage> = []
    for (const raw of yield* eventsIn(wireOf(payload), account)) {
      const event = yield* unlessInvalid(receive.normalize(raw, account))
      const message = event && isUtterance(event) ? messageOf(event) : undefined
      const given = message && { ...message, channel: type, direction: "inbound" as const, origin: origin?.decode(raw) }
      if (given && given.target.id !== "" && !lackOfId(given)) messages.push(mended(given))
    }
    return messages
  })
})
