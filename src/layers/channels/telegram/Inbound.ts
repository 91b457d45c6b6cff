/** The two ways in which updates arrive. Telegram allows one at a time. */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  acknowledged,
  ChannelError,
  type ChannelStore,
  conforms,
  hmacSha256,
  jsonBody,
  jsonResponse,
  type MessageReceiveAdapter,
  Optional,
  type PollPosition,
  poll,
  safeEqual
} from "../../../channel-message.js"
import { type BotApi, Done } from "./BotApi.js"
import { readPress } from "./Normalize.js"
import type { TelegramSettings } from "./Settings.js"
import { updateKinds as allowed_updates, Update } from "./Update.js"

type Transport = Pick<MessageReceiveAdapter<Update>, "listen" | "webhook">

const Updates = Schema.declare(conforms(Schema.Struct({ result: Schema.Array(Update) })))
const WebhookInfo = Schema.Struct({
  result: Schema.Struct({
    url: Schema.String,
    pending_update_count: Schema.Number,
    last_error_date: Optional.number,
    last_error_message: Optional.text
  })
})

/** Holds the address of the webhook that we registered. */
const ownWebhook = "webhook"

/** Our own webhook is left over from an earlier config. Any other belongs to a program that may still need it. */
export const hasAnothersWebhook = (api: BotApi, store: ChannelStore): Effect.Effect<boolean, ChannelError> =>
  Effect.zipWith(
    api.call("getWebhookInfo", {}, WebhookInfo),
    store.get(ownWebhook),
    ({ result: { url } }, ours) => url !== "" && url !== ours
  )

/** A pressed button spins until it gets this. */
const pressAnswer = ({ callback_query }: Update) => {
  const press = callback_query === undefined ? undefined : readPress(callback_query)
  return press && { callback_query_id: press.id }
}

export const polling = (api: BotApi, store: ChannelStore, { pollTimeout }: TelegramSettings): Transport => {
  const waitSeconds = Math.max(1, Math.round(Duration.toSeconds(pollTimeout)))
  const timeoutMs = (waitSeconds + Math.min(10, 2 * waitSeconds)) * 1000

  // An offset deletes every lower id, and after an idle week ids may go down. So it is sent only to confirm the batch
  // just stored; without one Telegram starts at the first unconfirmed update, and the inbox drops any repeats.
  const getUpdates = ({ cursor, previous }: PollPosition) => {
    const offset = previous === "events" ? Number(cursor) : undefined
    const timeout = previous === "none" ? 0 : waitSeconds
    return api.call("getUpdates", { offset, timeout, allowed_updates }, Updates, { timeoutMs })
  }

  const leaveWebhook = Effect.gen(function* () {
    if (!(yield* hasAnothersWebhook(api, store))) return yield* api.call("deleteWebhook", {}, Done)
    return yield* new ChannelError({
      kind: "conflict",
      message: "Telegram answered 409 Conflict: another program has set this bot's webhook; call deleteWebhook to poll"
    })
  })

  const fetch = Effect.fnUntraced(function* (position: PollPosition) {
    const { result: events } = yield* Effect.catchIf(
      getUpdates(position),
      (error) => error.kind === "conflict" && /webhook/i.test(error.message),
      () => Effect.zipRight(leaveWebhook, getUpdates(position))
    )
    for (const answer of events.map(pressAnswer)) {
      if (answer) yield* Effect.forkScoped(Effect.ignore(api.call("answerCallbackQuery", answer, Done)))
    }
    const last = events.at(-1)
    return { events, cursor: last && String(last.update_id + 1) }
  })

  return { listen: (inlet) => poll(inlet, fetch) }
}

export const webhook = (
  api: BotApi,
  store: ChannelStore,
  token: TelegramSettings["token"],
  { url, secret }: NonNullable<TelegramSettings["webhook"]>
): Transport => {
  const secret_token = secret ? Redacted.value(secret) : hmacSha256(Redacted.value(token), ["postrider webhook"])

  /** Fails if Telegram has failed to reach us since `seenErrorAt`, and updates are piling up. */
  const check = Effect.fnUntraced(function* (seenErrorAt: number | undefined) {
    const { result } = yield* api.call("getWebhookInfo", {}, WebhookInfo)
    if (result.url !== url) {
      return yield* new ChannelError({ kind: "conflict", message: "Another program has changed this bot's webhook" })
    }
    if (result.pending_update_count > 0 && (result.last_error_date ?? seenErrorAt) !== seenErrorAt) {
      const message = `Telegram cannot deliver to the webhook: ${result.last_error_message}`
      return yield* new ChannelError({ kind: "transient", message })
    }
    return result.last_error_date
  })

  return {
    listen: Effect.fnUntraced(function* (inlet) {
      yield* store.set(ownWebhook, url, Number.POSITIVE_INFINITY)
      yield* api.call("setWebhook", { url, secret_token, allowed_updates }, Done)
      let seenErrorAt: number | undefined
      while (true) {
        seenErrorAt = yield* check(seenErrorAt)
        yield* inlet.alive
        yield* Effect.sleep("1 minute")
      }
    }),
    webhook: {
      verify: ({ headers }) => Effect.succeed(safeEqual(headers["x-telegram-bot-api-secret-token"], secret_token)),
      handle: Effect.fnUntraced(function* (request, inlet) {
        const update = yield* jsonBody(Update, request)
        yield* inlet.deliver([update])
        const answer = pressAnswer(update)
        return answer ? jsonResponse({ method: "answerCallbackQuery", ...answer }) : acknowledged
      })
    }
  }
}
