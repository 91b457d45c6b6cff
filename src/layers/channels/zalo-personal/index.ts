/** A personal Zalo account, through the unofficial `zca-js`. Zalo may ban an account that is used in this way. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  type ChannelDefinition,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  downloadPublic,
  type MessageTarget,
  makeBacklog,
  PlatformId,
  readAs,
  styleRanges,
  type UnitPayload
} from "../../../channel-message.js"
import { type Heard, normalize } from "./Inbound.js"
import { loadLibrary, type Styled, Thread } from "./Library.js"
import { listen } from "./Listen.js"
import { makeSession } from "./Session.js"
import { ZaloPersonalSettings } from "./Settings.js"

const readSent = readAs(Schema.Struct({ message: Schema.Struct({ msgId: PlatformId }) }))

const marks: Readonly<Record<string, string>> = { bold: "b", italic: "i", strike: "s" }

const styled = (payload: UnitPayload): Styled => {
  const styles = styleRanges(payload).flatMap(({ start, length, style }) =>
    marks[style] ? [{ start, len: length, st: marks[style] }] : []
  )
  return { msg: payload.text, styles: styles.length > 0 ? styles : undefined }
}

const threadOf = ({ kind }: MessageTarget): Thread => (kind === "direct" ? Thread.user : Thread.group)

/** A personal Zalo account. It needs the package `zca-js`. */
export const zaloPersonal: ChannelDefinition<typeof ZaloPersonalSettings.Encoded> = defineChannel({
  type: "zalo-personal",
  about: {
    title: "Zalo Personal (unofficial; the account may be banned)",
    example: { cookie: "$ZALO_COOKIE", imei: "$ZALO_IMEI", userAgent: "$ZALO_USER_AGENT" },
    testedAgainst: "the real zca-js, on a fake of Zalo Web that was written from that library's source"
  },
  config: ZaloPersonalSettings,
  innerSecrets: ({ cookie }) => Redacted.value(cookie).match(/(?<=zpw_sek=)[^;\s]+/g) ?? [],
  make: Effect.fnUntraced(function* (settings, { http, store }) {
    const { apiRoot } = settings
    const session = yield* makeSession(yield* loadLibrary, http, settings)
    const backlog = makeBacklog<Heard>()
    return defineChannelMessageAdapter<Heard>({
      capabilities: {
        text: { maxLength: 2000 },
        events: { deletion: true, reaction: true, botRemoved: true },
        reads: ["quote", "quotedFile", "location", "contact", "sticker", "linkCard", "unreadable"],
        // Zalo publishes no rates, and haste is what gets an account noticed.
        pacing: { chat: [{ count: 1, perMs: 1500 }], account: [{ count: 20, perMs: 60_000 }] }
      },
      account: session.call((api) => ({ id: api.getOwnId() })),
      probe: session.call((api) => api.fetchAccountInfo()),
      render: { dialect: Dialects.ranges },
      send: {
        send: ({ message: { target } }, { payload }) =>
          Effect.map(
            session.call((api) => api.sendMessage(styled(payload), target.id, threadOf(target))),
            (sent) => ({ platformMessageId: readSent(sent)?.message.msgId })
          )
      },
      receive: {
        listen: (inlet) => listen(session, backlog.before(inlet)),
        normalize: normalize(store),
        download: ({ ref: url = "" }, maxBytes) => downloadPublic(http, url, maxBytes, apiRoot)
      },
      live: {
        typing: {
          lastsMs: 5000,
          show: (target) => Effect.asVoid(session.call((api) => api.sendTypingEvent(target.id, threadOf(target))))
        }
      }
    })
  })
})

export default zaloPersonal
