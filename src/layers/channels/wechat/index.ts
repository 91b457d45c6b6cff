/** WeChat, as an iLink bot. It promises no idempotency and has no history: `onUnknown` settles a doubt. */
import * as Effect from "effect/Effect"
import {
  type ChannelDefinition,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  type MessageCapabilities
} from "../../../channel-message.js"
import { WeChatSettings } from "./Api.js"
import { makeReceive } from "./Inbound.js"
import { makeSession } from "./Login.js"
import { makeMedia } from "./Media.js"
import { makeLive, makeSend } from "./Outbound.js"

const capabilities: MessageCapabilities = {
  text: { maxLength: 4000 },
  attachments: { upload: true, remoteUrl: false, maxBytes: 100 * 1024 * 1024 },
  reads: ["quote", "quotedFile", "transcript", "unreadable"],
  delivery: { receiptRequired: true },
  pacing: { chat: [{ count: 3, perMs: 3000 }] }
}

// WeChat shows the stars of italics around Chinese text.
const dialect = { ...Dialects.markdown({ tables: true, headingLevels: 4 }), italic: ["", ""] as const }

/** A WeChat bot, for direct chats. It needs no settings: its first start asks for a QR code to be scanned. */
export const wechat: ChannelDefinition<typeof WeChatSettings.Encoded> = defineChannel({
  type: "wechat",
  about: { title: "WeChat", example: {}, testedAgainst: "a strict fake, written from the source of Tencent's client" },
  config: WeChatSettings,
  make: (settings, host) =>
    Effect.map(makeSession(settings, host), (session) => {
      const media = makeMedia(session, host.http, settings.mediaRoot)
      return defineChannelMessageAdapter({
        capabilities,
        account: Effect.map(session.login, ({ botId }) => ({ id: botId })),
        probe: session.announce,
        send: makeSend(session, media, host),
        live: makeLive(session, host),
        render: { dialect },
        receive: { ...makeReceive(session, host.secrets), download: media.download }
      })
    })
})

export default wechat
