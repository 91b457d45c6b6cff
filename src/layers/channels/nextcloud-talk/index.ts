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
  readAs,
  safeEqual
} from "../../../channel-message.js"
import { makePost, probe } from "./Api.js"
import { type ChatMessage, fromHook, normalize } from "./Chat.js"
import { makeHistory } from "./History.js"
import { NextcloudTalkSettings } from "./Settings.js"

const markdown = Dialects.markdown({ tables: true })
const crowds = [/@"?all\b/, /@"(federated_)?(group|team)\//]

const readLeave = readAs(Schema.Struct({ type: Schema.Literal("Leave"), object: Schema.Struct({ id: Schema.String }) }))

/** A Talk bot. With a `login` it settles unknown outcomes and catches up after a stop. */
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
      Effect.fnUntraced(function* (inlet: Inlet<ChatMessage>) {
        const watermark = makeWatermark({ chats: () => rooms.list, missed: history.missed })
        yield* watermark.catchUp(inlet)
        return yield* Effect.forever(Effect.delay(watermark.deliver(inlet, []), "1 minute"))
      })

    return Effect.succeed(
      defineChannelMessageAdapter<ChatMessage>({
        capabilities: {
          text: { maxLength: 32_000, unit: "codepoint" },
          threads: { reply: true },
          delivery: { silent: true }
        },
        account: Effect.succeed({ id: `bots/${new URL(url).host}`, name }),
        probe: probe(host.http, settings),
        render: { dialect: host.settings.allowMassMentions ? markdown : defusePings(markdown, crowds) },
        send: { send: makePost(host.http, settings), reconcileUnknownSend: history?.reconcile },
        receive: {
          normalize: (message) => Effect.sync(() => normalize(message, name)),
          listen,
          webhook: {
            verify: ({ headers, body }) =>
              Effect.sync(() => {
                const expected = hmacSha256(Redacted.value(secret), [headers["x-nextcloud-talk-random"] ?? "", body])
                return safeEqual(headers["x-nextcloud-talk-signature"]?.toLowerCase(), expected)
              }),
            handle: Effect.fnUntraced(function* (request, inlet) {
              const hook = yield* jsonBody(Schema.Object, request)
              const left = readLeave(hook)
              if (left) yield* rooms.forget(left.object.id)
              const message = fromHook(hook)
              if (message && history) yield* rooms.note(message.room)
              yield* inlet.deliver(message ? [message] : [])
              return acknowledged
            })
          }
        }
      })
    )
  }
})

export default nextcloudTalk
