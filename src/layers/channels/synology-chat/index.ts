/** Synology Chat: a bot for direct chats, and webhooks for channels. An unknown outcome is `onUnknown`'s. */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import {
  type ChannelDefinition,
  ConfigError,
  type Dialect,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  defusePings
} from "../../../channel-message.js"
import { makeInbound } from "./Inbound.js"
import { makeOutbound } from "./Outbound.js"
import { SynologyChatSettings } from "./Settings.js"
import { dropMisnumbered, unknownAmong } from "./Users.js"

const dialect: Dialect = { ...Dialects.plain, link: (url) => [`<${url}|`, ">"] }
const crowds = [/@(channel|here|all)\b/]

/** A Synology Chat bot. A linked file stays a link, or the NAS would fetch any address that the agent wrote. */
export const synologyChat: ChannelDefinition<typeof SynologyChatSettings.Encoded> = defineChannel({
  type: "synology-chat",
  about: {
    title: "Synology Chat",
    example: { url: "https://nas.example.org:5001", token: "$SYNOLOGY_CHAT_TOKEN" },
    testedAgainst: "a strict fake, over TLS with a private authority too"
  },
  config: SynologyChatSettings,
  make: (settings, host) => {
    const named = Object.keys(settings.webhooks).find((id) => !/^\d+$/.test(id))
    if (named !== undefined) {
      const message = `channels.${host.name}.webhooks.${named}: Expected the channel's number, which ends its address in Chat`
      return Effect.fail(new ConfigError({ message }))
    }
    const { send, userList } = makeOutbound(host, settings)
    return Effect.succeed(
      defineChannelMessageAdapter({
        capabilities: {
          // The limit's unit is unpublished, and Chinese text is refused well short of 2,000 characters.
          text: { maxLength: 2000, unit: "byte" },
          attachments: { upload: settings.webhookUrl !== undefined, remoteUrl: false, maxBytes: 32_000_000 },
          buttons: true,
          delivery: { retryAfter: true },
          pacing: { account: [{ count: 1, perMs: Duration.toMillis(settings.postSpacing) }] }
        },
        account: Effect.succeed({ id: `bot@${new URL(settings.url).host}` }),
        probe: userList,
        checkSetup: Effect.map(userList, (list) => unknownAmong(host.settings.allowedUsers, list)),
        render: { dialect: host.settings.allowMassMentions ? dialect : defusePings(dialect, crowds) },
        send: { send },
        receive: { ...makeInbound(settings), preflight: dropMisnumbered(userList) }
      })
    )
  }
})

export default synologyChat
