/** Twitch chat, through EventSub and Helix. It has no key and no history, so an unknown outcome is `onUnknown`'s. */
import * as Effect from "effect/Effect"
import {
  type ChannelDefinition,
  ConfigError,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  type MessageCapabilities,
  makeBacklog,
  type SetupFinding
} from "../../../channel-message.js"
import { listen } from "./EventSub.js"
import { chatWindowMs, type Helix, makeHelix } from "./Helix.js"
import { normalize } from "./Inbound.js"
import { makeSend } from "./Outbound.js"
import { TwitchSettings } from "./Settings.js"

const capabilities: MessageCapabilities = {
  // Of the 500 characters, a reply gives up to 27 to the `@name ` that Twitch puts before it.
  text: { maxLength: 473 },
  threads: { reply: true },
  events: { deletion: true, botRemoved: true },
  reads: ["quote"],
  delivery: { retryAfter: true, receiptRequired: true },
  // The rates for an account that is no moderator: https://dev.twitch.tv/docs/chat/#rate-limits
  pacing: { chat: [{ count: 1, perMs: 1100 }], account: [{ count: 20, perMs: chatWindowMs }] }
}

const findMissing = (helix: Helix, channels: ReadonlyArray<string>) =>
  Effect.forEach(channels, (channel) =>
    helix.channelId(channel).pipe(
      Effect.as<Array<SetupFinding>>([]),
      Effect.catchIf(
        ({ kind }) => kind === "not_found",
        ({ message }) =>
          Effect.succeed<Array<SetupFinding>>([
            { result: "warning", detail: message, mend: "Correct its login under `groups` or `join`." }
          ])
      )
    )
  ).pipe(Effect.map((findings) => findings.flat()))

/** A Twitch account that chats in the channels under `groups` and `join`. */
export const twitch: ChannelDefinition<typeof TwitchSettings.Encoded> = defineChannel({
  type: "twitch",
  about: {
    title: "Twitch",
    example: {
      clientId: "$TWITCH_CLIENT_ID",
      clientSecret: "$TWITCH_CLIENT_SECRET",
      refreshToken: "$TWITCH_REFRESH_TOKEN"
    },
    testedAgainst: "a strict fake of Helix and EventSub, which the Twurple client also runs against"
  },
  config: TwitchSettings,
  make: Effect.fnUntraced(function* (settings, host) {
    const channels = [...new Set([...Object.keys(host.settings.groups), ...settings.join])].filter((id) => id !== "*")
    const wrong = channels.find((channel) => !/^[a-z\d_]{1,25}$/.test(channel))
    if (wrong !== undefined) {
      return yield* new ConfigError({
        message: `channels.${host.name}: ${JSON.stringify(wrong)} is no Twitch channel. Write its id, or its login in lower case with no # or address`
      })
    }
    const helix = yield* makeHelix(settings, host)
    const backlog = makeBacklog<unknown>()
    return defineChannelMessageAdapter<unknown>({
      capabilities,
      account: helix.validate,
      checkSetup: findMissing(helix, channels),
      render: { dialect: Dialects.singleLine },
      send: { send: makeSend(helix) },
      receive: {
        normalize,
        listen: (inlet) => listen(helix, settings.socketUrl, channels, backlog.before(inlet))
      }
    })
  })
})

export default twitch
