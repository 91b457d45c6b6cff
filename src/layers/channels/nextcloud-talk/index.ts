/** Nextcloud Talk, as a webhook bot: https://nextcloud-talk.readthedocs.io/en/latest/bots/ */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  acknowledged,
  type ChannelDefinition,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  defusePings,
  hmacSha256,
  type Inlet,
  jsonBody,
  knownChats,
  makeWatermark,
  safeEqual
} from "../../../channel-message.js"
import { makeSend, probe } from "./Api.js"
import { normalize, type TalkEvent } from "./Events.js"
import { makeHistory } from "./History.js"
import { NextcloudTalkSettings } from "./Settings.js"

const markdown = Dialects.markdown({ tables: true })
const crowds = [/@"?all\b/, /@"(federated_)?(group|team)\//]

/** A Talk bot. With a `login` it fetches files, settles unknown outcomes and catches up after a stop. */
export const nextcloudTalk: ChannelDefinition<typeof NextcloudTalkSettings.Encoded> = defineChannel({
  type: "nextcloud-talk",
  about: {
    title: "Nextcloud Talk",
    example: { url: "https://cloud.example.org", name: "Helper", secret: "$NEXTCLOUD_BOT_SECRET" },
    testedAgainst: "a strict fake, written from Talk's docs and server source"
  },
  config: NextcloudTalkSettings,
  make: (settings, host) => {
    const { name, secret, url, login } = settings
    const history = login && makeHistory(host.http, settings)
    const rooms = knownChats(host.store, Duration.toMillis("30 days"))

    const listen =
      history &&
      Effect.fnUntraced(function* (inlet: Inlet<TalkEvent>) {
        const watermark = makeWatermark<string, TalkEvent>({ chats: () => rooms.list, missed: history.missed })
        yield* watermark.catchUp(inlet)
        return yield* Effect.forever(Effect.delay(watermark.deliver(inlet, []), "1 minute"))
      })

    return Effect.succeed(
      defineChannelMessageAdapter<TalkEvent>({
        capabilities: {
          text: { maxLength: 32_000, unit: "codepoint" },
          threads: { reply: true, nativeThread: true },
          reactions: true,
          events: { reaction: true, botRemoved: true },
          reads: ["quote", ...(login ? (["quotedFile"] as const) : []), "location", "linkCard", "unreadable"],
          delivery: { silent: true }
        },
        account: Effect.succeed({ id: `bots/${new URL(url).host}`, name }),
        probe: probe(host.http, settings),
        render: { dialect: host.settings.allowMassMentions ? markdown : defusePings(markdown, crowds) },
        send: { ...makeSend(host.http, settings), reconcileUnknownSend: history?.reconcile },
        receive: {
          normalize: normalize(settings, rooms),
          download: history?.download,
          listen,
          webhook: {
            verify: ({ headers, body }) =>
              Effect.sync(() => {
                const expected = hmacSha256(Redacted.value(secret), [headers["x-nextcloud-talk-random"] ?? "", body])
                return safeEqual(headers["x-nextcloud-talk-signature"]?.toLowerCase(), expected)
              }),
            handle: Effect.fnUntraced(function* (request, inlet) {
              const hook = yield* jsonBody(Schema.Object, request)
              yield* inlet.deliver([{ hook, eventId: request.headers["x-nextcloud-talk-random"] ?? "" }])
              return acknowledged
            })
          }
        }
      })
    )
  }
})

export default nextcloudTalk
