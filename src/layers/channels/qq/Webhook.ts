/** Events by webhook, signed with an Ed25519 key that both sides derive from the app's secret. */
import { createPrivateKey, createPublicKey, sign, verify } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  bodyText,
  jsonBody,
  jsonResponse,
  type MessageReceiveAdapter,
  readAs,
  type WebhookRequest
} from "../../../channel-message.js"

/** What goes before a 32-byte seed to make it a PKCS #8 key (RFC 8410). */
const pkcs8Prefix = Buffer.from("302e020100300506032b657004220420", "hex")

// Anyone may have a challenge signed, with the key that vouches for events. So it must never be able to hold one.
const Challenge = Schema.Struct({
  op: Schema.Literal(13),
  d: Schema.Struct({
    plain_token: Schema.String.pipe(Schema.pattern(/^[\w+/=-]{1,128}$/)),
    event_ts: Schema.String.pipe(Schema.pattern(/^\d{1,20}$/))
  })
})
const readChallenge = readAs(Schema.parseJson(Challenge))

export const webhook = (appSecret: string): NonNullable<MessageReceiveAdapter<unknown>["webhook"]> => {
  const seed = Buffer.alloc(32, appSecret)
  const key = createPrivateKey({ key: Buffer.concat([pkcs8Prefix, seed]), format: "der", type: "pkcs8" })
  const publicKey = createPublicKey(key)
  const isSigned = ({ headers, body }: WebhookRequest) => {
    const signed = Buffer.concat([Buffer.from(headers["x-signature-timestamp"] ?? ""), body])
    return verify(null, signed, publicKey, Buffer.from(headers["x-signature-ed25519"] ?? "", "hex"))
  }
  return {
    verify: (request) => Effect.sync(() => isSigned(request) || readChallenge(bodyText(request)) !== undefined),
    handle: Effect.fnUntraced(function* (request, inlet) {
      const challenge = readChallenge(bodyText(request))?.d
      if (challenge) {
        const { plain_token, event_ts } = challenge
        return jsonResponse({
          plain_token,
          signature: sign(null, Buffer.from(event_ts + plain_token), key).toString("hex")
        })
      }
      yield* inlet.deliver([yield* jsonBody(Schema.Object, request)])
      return jsonResponse({ op: 12, d: 0 })
    })
  }
}
