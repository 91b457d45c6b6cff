/** The two ways in which updates arrive, and what they say. Zalo allows one way at a time. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  type Account,
  acknowledged,
  bodyText,
  ChannelError,
  type ChannelStore,
  contentOfPieces,
  hmacSha256,
  type InboundMessage,
  type MessagePiece,
  type MessageReceiveAdapter,
  makeBacklog,
  namedInText,
  Optional,
  parseJson,
  poll,
  readAs,
  readOrFail,
  type SetupFinding,
  safeEqual,
  stickerText
} from "../../../channel-message.js"
import { type BotApi, Done } from "./BotApi.js"

type Transport = Pick<MessageReceiveAdapter<unknown>, "listen" | "webhook">

const Update = Schema.Struct({
  message: Schema.Struct({
    message_id: Schema.String,
    date: Optional.number,
    from: Schema.Struct({ id: Schema.String, display_name: Optional.text, is_bot: Optional.flag }),
    chat: Schema.Struct({ id: Schema.String, chat_type: Schema.String }),
    text: Optional.text,
    caption: Optional.text,
    // The docs say `photo`, and real updates are reported to say `photo_url`.
    photo: Optional.text,
    photo_url: Optional.text,
    voice_url: Optional.text,
    sticker: Optional.text
  })
})

const readUpdate = readOrFail(Update)

type Message = (typeof Update.Type)["message"]

/** Zalo tells a bot that a file, a place or a contact has come, and nothing of what it holds. */
const pieceOf = (message: Message, words: string | undefined): MessagePiece => {
  const { voice_url: voice, photo_url: photo = message.photo } = message
  if (photo) return { text: words, file: { kind: "image", ref: photo, mimeType: "image/jpeg" } }
  if (voice) return { text: words, file: { kind: "voice", ref: voice, mimeType: "audio/aac" } }
  if (message.sticker) return { text: stickerText({}) }
  return words
    ? { text: words }
    : { unreadable: "that, because Zalo gives a bot only text, photos, voice and stickers" }
}

const toMessage = (message: Message, account: Account): InboundMessage => {
  const { from, chat } = message
  const isDirect = chat.chat_type === "PRIVATE"
  const words = message.text || message.caption
  return {
    id: message.message_id,
    target: { kind: isDirect ? "direct" : "group", id: chat.id },
    sender: { id: from.id, name: from.display_name, isBot: from.is_bot, isSelf: from.id === account.id },
    ...contentOfPieces([pieceOf(message, words && !isDirect ? namedInText(words, account.name).text : words)]),
    // In a group, Zalo hands a bot only what mentions it or answers it.
    mentioned: !isDirect,
    timestamp: message.date
  }
}

export const normalize: MessageReceiveAdapter<unknown>["normalize"] = (update, account) =>
  Predicate.hasProperty(update, "message")
    ? Effect.map(readUpdate(update), ({ message }) => toMessage(message, account))
    : Effect.succeed(undefined)

const isUpdate = Predicate.or(Predicate.hasProperty("message"), Predicate.hasProperty("event_name"))

/** An update comes bare or as a `result`, and alone. */
const updatesIn = (body: unknown): ReadonlyArray<unknown> =>
  [Predicate.hasProperty(body, "result") ? body.result : body].flat().filter(isUpdate)

const WebhookInfo = Schema.Struct({ result: Optional.struct({ url: Optional.text }) })
const Registered = Schema.Struct({
  result: Optional.anything
})
const readFailedCheck = readAs(
  Schema.Struct({
    verification: Schema.Struct({ ok: Schema.Literal(false), outcome: Optional.text, hint: Optional.text })
  })
)

/** Holds the address of the webhook that we registered. */
const ownWebhook = "webhook"
const waitSeconds = 30

const currentWebhook = (api: BotApi) => Effect.map(api("getWebhookInfo", {}, WebhookInfo), ({ result }) => result?.url)
const conflict = (message: string) => new ChannelError({ kind: "conflict", message })

const othersWebhook = "Another program has set this Zalo bot's webhook"

/** For a bot that is to poll. Zalo refuses that while there is a webhook, and only our own is removed. */
export const checkPolling = (api: BotApi, store: ChannelStore): Effect.Effect<Array<SetupFinding>, ChannelError> =>
  Effect.zipWith(currentWebhook(api), store.get(ownWebhook), (url, ours) =>
    url && url !== ours
      ? [{ result: "warning", detail: `${othersWebhook}.`, mend: "Call deleteWebhook, or set `webhook.url`." }]
      : []
  )

/** `getUpdates` has no offset: an update that it has given is gone from Zalo. */
export const polling = (api: BotApi, store: ChannelStore): Transport => {
  const backlog = makeBacklog<unknown>()
  const next = api("getUpdates", { timeout: String(waitSeconds) }, Schema.Object, (waitSeconds + 10) * 1000)
  return {
    listen: Effect.fnUntraced(function* (given) {
      const inlet = backlog.before(given)
      const url = yield* currentWebhook(api)
      if (url && url !== (yield* store.get(ownWebhook))) {
        return yield* conflict(`${othersWebhook}; call deleteWebhook to poll`)
      }
      if (url) yield* api("deleteWebhook", {}, Done)
      yield* inlet.deliver([])
      return yield* poll(inlet, () => Effect.map(next, (body) => ({ events: updatesIn(body) })))
    })
  }
}

/** The webhook's secret is made from the token, so there is nothing more to configure. */
export const webhook = (api: BotApi, store: ChannelStore, token: Redacted.Redacted, url: string): Transport => {
  const secret_token = hmacSha256(Redacted.value(token), ["postrider webhook"])
  return {
    listen: Effect.fnUntraced(function* (inlet) {
      yield* store.set(ownWebhook, url, Number.POSITIVE_INFINITY)
      const { result } = yield* api("setWebhook", { url, secret_token }, Registered)
      const failed = readFailedCheck(result)?.verification
      if (failed) {
        const message = `Zalo cannot deliver to the webhook: ${failed.hint ?? failed.outcome}`
        return yield* new ChannelError({ kind: "transient", message })
      }
      while ((yield* currentWebhook(api)) === url) yield* Effect.zipRight(inlet.alive, Effect.sleep("1 minute"))
      return yield* conflict("Another program has changed this Zalo bot's webhook")
    }),
    webhook: {
      verify: ({ headers }) => Effect.succeed(safeEqual(headers["x-bot-api-secret-token"], secret_token)),
      // Zalo's check of a new webhook holds no update, and must still get a 200.
      handle: (request, inlet) => Effect.as(inlet.deliver(updatesIn(parseJson(bodyText(request)))), acknowledged)
    }
  }
}
