/** DingTalk, as an internal app's robot. It has no idempotency key and no history: `onUnknown` settles a doubt. */
import * as Effect from "effect/Effect"
import {
  type ChannelDefinition,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  type MessageCapabilities
} from "../../../channel-message.js"
import { DingTalkSettings, makeApi } from "./Api.js"
import { makeReceive } from "./Inbound.js"
import { makeSend } from "./Outbound.js"

const capabilities: MessageCapabilities = {
  // `msgParam` holds 15,000 bytes, and a UTF-16 unit takes up to three.
  text: { maxLength: 3800 },
  attachments: { upload: true, remoteUrl: false, maxBytes: 20 * 1024 * 1024 },
  reactions: true,
  reads: ["quote", "quotedFile", "forward", "transcript", "linkCard", "unreadable"],
  live: { edit: false, delete: true },
  delivery: { receiptRequired: true },
  pacing: { room: [{ count: 20, perMs: 60_000 }], account: [{ count: 20, perMs: 1000 }] }
}

/** A DingTalk robot in stream mode. Mentions travel outside the text, so an answer pings nobody. */
export const dingtalk: ChannelDefinition<typeof DingTalkSettings.Encoded> = defineChannel({
  type: "dingtalk",
  about: {
    title: "DingTalk",
    example: { clientId: "$DINGTALK_CLIENT_ID", clientSecret: "$DINGTALK_CLIENT_SECRET" },
    testedAgainst: "a strict fake, whose stream DingTalk's own client also reads"
  },
  config: DingTalkSettings,
  make: (settings, { http }) =>
    Effect.map(makeApi(http, settings), (api) =>
      defineChannelMessageAdapter({
        capabilities,
        account: Effect.as(api.token.get, { id: api.robotCode }),
        probe: api.signIn,
        send: makeSend(api),
        render: { dialect: Dialects.markdown({ hardBreaks: true }) },
        receive: makeReceive(api, http, settings)
      })
    )
})

export default dingtalk
