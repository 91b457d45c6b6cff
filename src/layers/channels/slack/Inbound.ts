/** The two ways in which Slack sends events: Socket Mode, and the Events API. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  acknowledged,
  bodyText,
  ChannelError,
  type History,
  hmacSha256,
  type Inlet,
  isRecent,
  type MessageReceiveAdapter,
  makeWatermark,
  Optional,
  openSocket,
  parseJson,
  readAs,
  readEach,
  safeEqual,
  textResponse,
  type WebhookRequest,
  type WebhookResponse
} from "../../../channel-message.js"
import type { SlackApi } from "./Api.js"
import type { Place } from "./History.js"
import type { Heard } from "./Payloads.js"
import { heardIn } from "./Wrapper.js"

export type Transport = Pick<MessageReceiveAdapter<Heard>, "listen" | "webhook">

const readEnvelopes = readEach(
  Schema.parseJson(
    Schema.Struct({
      type: Schema.String,
      envelope_id: Optional.text,
      reason: Optional.text,
      payload: Optional.anything
    })
  ),
  "a frame of Slack's"
)
const readChallenge = readAs(Schema.Struct({ type: Schema.Literal("url_verification"), challenge: Schema.String }))

const Address = Schema.Struct({ url: Schema.String })

/** https://docs.slack.dev/apis/events-api/using-socket-mode */
export const socketMode = (appApi: SlackApi, history: History<Place, Heard>): Transport => ({
  listen: Effect.fnUntraced(function* (inlet: Inlet<Heard>) {
    const socket = yield* openSocket(yield* appApi("apps.connections.open", {}, Address))
    const watermark = makeWatermark(history)
    const read = Effect.gen(function* () {
      while (true) {
        const envelopes = yield* readEnvelopes(yield* socket.nextBatch)
        const events = envelopes.flatMap(({ payload }) => heardIn(payload))
        if (events.length > 0) yield* watermark.deliver(inlet, events)
        for (const { envelope_id } of envelopes) if (envelope_id) yield* socket.sendJson({ envelope_id })
        const disconnect = envelopes.find(({ type }) => type === "disconnect")
        if (disconnect === undefined) continue
        const isOff = disconnect.reason === "link_disabled"
        const message = isOff ? "Socket Mode is turned off for this Slack app" : "Slack asked for a new connection"
        return yield* new ChannelError({ kind: isOff ? "permission" : "transient", scope: "account", message })
      }
    })
    // Side by side, since history can take minutes and Slack wants each event acknowledged within three seconds.
    yield* Effect.all([read, watermark.catchUp(inlet)], { concurrency: 2 })
  })
})

/** https://docs.slack.dev/authentication/verifying-requests-from-slack */
export const signatureOf = (signingSecret: string, signedAt: string, body: Uint8Array): string =>
  `v0=${hmacSha256(signingSecret, [`v0:${signedAt}:`, body])}`

export const isSigned = (signingSecret: string, { headers, body }: WebhookRequest): Effect.Effect<boolean> => {
  const signedAt = headers["x-slack-request-timestamp"] ?? ""
  const signature = signatureOf(signingSecret, signedAt, body)
  return safeEqual(headers["x-slack-signature"], signature) ? isRecent(Number(signedAt) * 1000) : Effect.succeed(false)
}

/** An event is JSON, a press is JSON in a form, and a slash command is the form itself. */
export const payloadOf = (request: WebhookRequest): unknown => {
  const body = bodyText(request)
  if (!request.headers["content-type"]?.startsWith("application/x-www-form-urlencoded")) return parseJson(body)
  const form = Object.fromEntries(new URLSearchParams(body))
  return form.payload === undefined ? form : parseJson(form.payload)
}

/** The answer to the request with which Slack tries out an address, if this is one. */
export const answerToChallenge = (payload: unknown): WebhookResponse | undefined => {
  const challenge = readChallenge(payload)?.challenge
  return challenge === undefined ? undefined : textResponse(challenge)
}

export const eventsApi = (signingSecret: string, history: History<Place, Heard>): Transport => {
  const watermark = makeWatermark(history)
  return {
    // Slack gives up on an event after about five minutes, so a start still has a gap to fill.
    listen: (inlet) => Effect.zipRight(watermark.catchUp(inlet), Effect.never),
    webhook: {
      verify: (request) => isSigned(signingSecret, request),
      handle: (request, inlet) => {
        const payload = payloadOf(request)
        const answer = answerToChallenge(payload)
        return answer ? Effect.succeed(answer) : Effect.as(watermark.deliver(inlet, heardIn(payload)), acknowledged)
      }
    }
  }
}
