import { createHash } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  apiPath,
  BaseUrl,
  type ChannelDefinition,
  type ChannelHost,
  Dialects,
  decodeOrigin,
  defineChannel,
  defineChannelMessageAdapter,
  download,
  encodeOrigin,
  type MessageTarget,
  Optional,
  remembered,
  Secret,
  TimeSpan,
  withDefault
} from "../../../channel-message.js"
import { matrixApi } from "./Api.js"
import { makeEncryption } from "./crypto/Encryption.js"
import { reportUnreadable } from "./crypto/Notices.js"
import { RecoveryKey } from "./crypto/SecretStorage.js"
import { checkEncryption } from "./crypto/Setup.js"
import { originField } from "./Events.js"
import { makeDownload } from "./Files.js"
import { normalize, quoteOf } from "./Inbound.js"
import { makeSender } from "./Outbound.js"
import { makePostTo } from "./Post.js"
import { makeReactions, makeShowButtons } from "./Reactions.js"
import { makeRooms } from "./Rooms.js"
import { listen, type Received } from "./Sync.js"

const Config = Schema.Struct({
  homeserver: BaseUrl,
  accessToken: Secret,
  /** Other bots, by user id. */
  bots: withDefault(Schema.Array(Schema.String), []),
  /** Lets the bot sign its device, if another client has already given the account an identity. */
  recoveryKey: Schema.optional(RecoveryKey),
  /** How long an encrypted message waits for its key before its sender is told. */
  keyWait: withDefault(TimeSpan, Duration.minutes(1)),
  /** With previews on, clients have their homeserver fetch addresses that the agent writes. */
  linkPreviews: withDefault(Schema.Boolean, false),
  /** Each edit counts as a message, and Synapse's default allows a burst of ten and then one in five seconds. */
  editInterval: withDefault(TimeSpan, Duration.seconds(3))
})

const hour = 3_600_000
const typingMs = 8000
const WhoAmI = Schema.Struct({ user_id: Schema.String, device_id: Optional.text })

/** Since when this channel has had this token. If that cannot be read, no transaction id is relied on. */
const firstUseOf = (token: string, { secrets }: ChannelHost): Effect.Effect<number> =>
  Effect.gen(function* () {
    const digest = createHash("sha256").update(token).digest("hex")
    const [known, knownSince] = (yield* secrets.get("login"))?.split(" ") ?? [digest, "0"]
    const since = known === digest ? Number(knownSince) : yield* Clock.currentTimeMillis
    yield* secrets.set("login", `${digest} ${since}`, Number.POSITIVE_INFINITY)
    return since
  }).pipe(Effect.orElseSucceed(() => Number.POSITIVE_INFINITY))

/** Matrix, over the client-server API. Encrypted rooms need the package `@matrix-org/matrix-sdk-crypto-wasm`. */
export const matrix: ChannelDefinition<typeof Config.Encoded> = defineChannel({
  type: "matrix",
  about: {
    title: "Matrix",
    example: { homeserver: "https://matrix.example.org", accessToken: "$MATRIX_ACCESS_TOKEN" },
    testedAgainst: "a real Synapse, with matrix-js-sdk as the other party in encrypted rooms"
  },
  config: Config,
  make: Effect.fnUntraced(function* (
    { linkPreviews, homeserver, accessToken, bots, recoveryKey, keyWait, editInterval },
    host
  ) {
    const headers = { authorization: `Bearer ${Redacted.value(accessToken)}` }
    const api = matrixApi(host.http, homeserver, headers)
    const me = remembered(api(WhoAmI, { method: "GET", path: "/client/v3/account/whoami" }))
    const self = Effect.map(me.known, ({ user_id }) => user_id)
    const login = Effect.map(me.known, ({ user_id, device_id }) => ({ userId: user_id, deviceId: device_id }))
    const signer = { api, secrets: host.secrets, recoveryKey }
    const encryption = yield* makeEncryption(signer, login)
    const rooms = makeRooms(api, host, encryption)
    const postTo = makePostTo(api, rooms, encryption)
    const changeReactions = makeReactions(api, postTo, self)

    const setTyping = (typing: boolean) =>
      Effect.fnUntraced(function* ({ id }: MessageTarget) {
        const path = apiPath`/client/v3/rooms/${id}/typing/${yield* self}`
        yield* api(Schema.Unknown, { method: "PUT", path, json: { typing, timeout: typingMs } })
      })

    return defineChannelMessageAdapter<Received>({
      capabilities: {
        // An event holds 64 KiB, in which the text stands twice, is escaped as JSON, and grows by a third if encrypted.
        text: { maxLength: 11_000, unit: "byte" },
        attachments: { upload: true, remoteUrl: false, voice: true, maxCaptionLength: 4000 },
        threads: { reply: true, nativeThread: true },
        buttons: true,
        reactions: true,
        events: { edit: true, deletion: true, reaction: true, chatMoved: true, botRemoved: true },
        reads: [
          "quote",
          "quotedFile",
          "threadRoot",
          "forward",
          "location",
          "poll",
          "sticker",
          "linkCard",
          "unreadable"
        ],
        live: { edit: true, delete: true, progress: true, throttleMs: Duration.toMillis(editInterval) },
        // Synapse keeps a transaction id for a day, but a server need not, and looking in the room is as exact.
        delivery: {
          idempotencyKey: true,
          idempotencyWindowMs: hour / 2,
          retryAfter: true,
          receiptRequired: true,
          silent: true,
          onOneNode: true
        }
      },
      account: Effect.map(me.fresh, ({ user_id: id }) => ({ id, name: id })),
      checkSetup: Effect.flatMap(login, (me) => checkEncryption(signer, me)),
      render: { dialect: Dialects.html },
      send: makeSender({
        api,
        self,
        postTo,
        changeReactions,
        showButtons: yield* makeShowButtons(changeReactions),
        linkPreviews,
        mayPingRoom: host.settings.allowMassMentions,
        tokenSince: yield* firstUseOf(Redacted.value(accessToken), host)
      }),
      live: { typing: { lastsMs: typingMs, show: setTyping(true), hide: setTyping(false) } },
      origin: {
        encode: encodeOrigin,
        decode: (raw) => ("event" in raw ? decodeOrigin(raw.event.content[originField]) : undefined)
      },
      receive: {
        listen: (inlet) => listen({ api, host, rooms, encryption, keyWaitMs: Duration.toMillis(keyWait) }, inlet),
        normalize: (raw, account) =>
          Effect.sync(() => ("change" in raw ? raw.change : normalize(raw, account.id, bots))),
        preflight: (message) => reportUnreadable(host.store, message),
        fetchQuote: Effect.fnUntraced(function* ({ target }, { id }) {
          const event = yield* rooms.event(target.id, id)
          return event && quoteOf(target.id, event, yield* rooms.get(target.id))
        }),
        download: makeDownload(
          (path, maxBytes) => download(host.http, { url: homeserver + path, headers, maxBytes }),
          rooms,
          encryption
        )
      }
    })
  })
})

export default matrix
