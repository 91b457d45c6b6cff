/** Events by webhook, encrypted and signed with the app's Encrypt Key. */
import { createDecipheriv, createHash, hash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import {
  bodyText,
  ChannelError,
  jsonResponse,
  type MessageReceiveAdapter,
  parseJson,
  readAs,
  safeEqual,
  type WebhookRequest
} from "../../../channel-message.js"

const readSealed = readAs(Schema.parseJson(Schema.Struct({ encrypt: Schema.Uint8ArrayFromBase64 })))
const readChallenge = readAs(
  Schema.parseJson(Schema.Struct({ type: Schema.Literal("url_verification"), challenge: Schema.String }))
)

const decrypt = Option.liftThrowable((encryptKey: string, sealed: Uint8Array) => {
  const decipher = createDecipheriv("aes-256-cbc", hash("sha256", encryptKey, "buffer"), sealed.subarray(0, 16))
  return String(Buffer.concat([decipher.update(sealed.subarray(16)), decipher.final()]))
})

export const webhook = (encryptKey: string): NonNullable<MessageReceiveAdapter<unknown>["webhook"]> => {
  const opened = (request: WebhookRequest) => {
    const sealed = readSealed(bodyText(request))?.encrypt
    return sealed && Option.getOrUndefined(decrypt(encryptKey, sealed))
  }
  const isSigned = ({ headers, body }: WebhookRequest) => {
    const salt = `${headers["x-lark-request-timestamp"]}${headers["x-lark-request-nonce"]}${encryptKey}`
    return safeEqual(headers["x-lark-signature"], createHash("sha256").update(salt).update(body).digest("hex"))
  }
  return {
    // Feishu does not sign the challenge with which it checks the address. Nothing else may come unsigned.
    verify: (request) => Effect.sync(() => isSigned(request) || readChallenge(opened(request)) !== undefined),
    explainRefusal: ({ headers }) =>
      headers["x-lark-signature"] ? undefined : "It is unsigned. Give the app an Encrypt Key in Feishu's console.",
    handle: (request, inlet) => {
      const json = opened(request)
      if (json === undefined) {
        return new ChannelError({ kind: "invalid_payload", message: "The event is not encrypted with `encryptKey`" })
      }
      const challenge = readChallenge(json)?.challenge
      return Effect.as(
        challenge === undefined ? inlet.deliver([parseJson(json)]) : Effect.void,
        jsonResponse({ challenge })
      )
    }
  }
}
