/** Files travel through a CDN, each encrypted under a key of its own. */
import { createCipheriv, createDecipheriv, hash, randomBytes } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  ChannelError,
  downloadPublic,
  type HttpService,
  type MessageAttachment,
  Optional,
  postsNothing,
  readAs,
  refusalOf
} from "../../../channel-message.js"
import type { Session } from "./Login.js"

/** Where a file is on the CDN, and its key. An inbound attachment's `ref` is this, as JSON. */
export const CdnFile = Schema.Struct({
  encrypt_query_param: Optional.text,
  full_url: Optional.text,
  aes_key: Optional.text
})
const readRef = readAs(Schema.parseJson(CdnFile))
const Slot = Schema.Struct({ upload_param: Optional.text, upload_full_url: Optional.text })

const cipher = "aes-128-ecb"
const blockBytes = 16
const refused = (message: string) => new ChannelError({ kind: "invalid_payload", message })

/** A key is the base64 of its bytes, or of its hex digits. */
const decrypt = (sealed: Uint8Array, encodedKey: string): Uint8Array => {
  const key = Buffer.from(encodedKey, "base64")
  const decipher = createDecipheriv(cipher, key.length === blockBytes ? key : Buffer.from(String(key), "hex"), null)
  return Buffer.concat([decipher.update(sealed), decipher.final()])
}

export interface Media {
  readonly download: (file: MessageAttachment, maxBytes: number) => Effect.Effect<Uint8Array, ChannelError>
  /** Gives the item with which a message shows the file. */
  readonly upload: (userId: string, file: MessageAttachment, bytes: Uint8Array) => Effect.Effect<object, ChannelError>
}

export const makeMedia = (session: Session, http: HttpService, root: string): Media => {
  const cdn = (path: string, query: Record<string, string>) =>
    `${root}/${path}?${new URLSearchParams(query).toString()}`
  return {
    download: Effect.fnUntraced(function* ({ ref }, maxBytes) {
      const { full_url, encrypt_query_param = "", aes_key } = readRef(ref) ?? {}
      const url = full_url || cdn("download", { encrypted_query_param: encrypt_query_param })
      const sealed = yield* downloadPublic(http, url, maxBytes + blockBytes, root)
      const bytes = yield* Effect.try({
        try: () => (aes_key ? decrypt(sealed, aes_key) : sealed),
        catch: () => refused("The file cannot be decrypted with the key that came with it")
      })
      return bytes.length > maxBytes ? yield* refused(`The file is larger than ${maxBytes} bytes`) : bytes
    }),

    upload: Effect.fnUntraced(function* (userId, { kind, name = "file" }, bytes) {
      const key = randomBytes(blockBytes)
      const encipher = createCipheriv(cipher, key, null)
      const body = Buffer.concat([encipher.update(bytes), encipher.final()])
      const [aeskey, filekey] = [key.toString("hex"), randomBytes(16).toString("hex")]
      const { upload_full_url, upload_param = "" } = yield* session.call(Slot, "getuploadurl", {
        filekey,
        aeskey,
        media_type: kind === "image" ? 1 : kind === "video" ? 2 : 3,
        to_user_id: userId,
        rawsize: bytes.length,
        rawfilemd5: hash("md5", bytes),
        filesize: body.length,
        no_need_thumb: true
      })
      const url = upload_full_url || cdn("upload", { encrypted_query_param: upload_param, filekey })
      const headers = { "content-type": "application/octet-stream" }
      const publicOnly = !url.startsWith(`${root}/`)
      const response = yield* http.request({ method: "POST", url, headers, body, publicOnly, timeoutMs: 120_000 })
      const encrypt_query_param = response.headers["x-encrypted-param"]
      if (!encrypt_query_param) {
        const why = response.headers["x-error-message"]?.slice(0, 200) ?? "it named no file"
        return yield* refusalOf(response, `WeChat's CDN answered ${response.status}: ${why}`)
      }

      const media = { encrypt_query_param, aes_key: btoa(aeskey), encrypt_type: 1 }
      if (kind === "image") return { type: 2, image_item: { media, mid_size: body.length } }
      if (kind === "video") return { type: 5, video_item: { media, video_size: body.length } }
      return { type: 4, file_item: { media, file_name: name, len: String(bytes.length) } }
    }, postsNothing)
  }
}
