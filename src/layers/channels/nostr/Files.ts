/** A file message (kind 15) has the address of an encrypted file, and its key. */
import { subtle } from "node:crypto"
import * as Effect from "effect/Effect"
import {
  attachmentKind,
  ChannelError,
  type ChannelHost,
  downloadPublic,
  type MessageAttachment
} from "../../../channel-message.js"
import { type Rumor, tagged } from "./Keys.js"

export interface Files {
  /** Undefined if the file is encrypted in a way that we do not know. */
  readonly attachmentOf: (rumor: Rumor) => Effect.Effect<MessageAttachment | undefined, ChannelError>
  readonly download: (attachment: MessageAttachment, maxBytes: number) => Effect.Effect<Uint8Array, ChannelError>
}

const keyLastsMs = 7 * 86_400_000
/** AES-GCM's authentication tag, which follows the ciphertext. */
const tagBytes = 16
const isHex = (text: string) => /^(?:[\da-f]{2}){8,32}$/i.test(text)

const decrypt = (sealed: Uint8Array, key: string, nonce: string) =>
  Effect.tryPromise({
    try: async () => {
      const secret = await subtle.importKey("raw", Buffer.from(key, "hex"), "AES-GCM", false, ["decrypt"])
      return new Uint8Array(
        await subtle.decrypt({ name: "AES-GCM", iv: Buffer.from(nonce, "hex") }, secret, Buffer.from(sealed))
      )
    },
    catch: () => new ChannelError({ kind: "invalid_payload", message: "The file does not open with its key" })
  })

/** Relays often keep files as well, so a file may have a private address if it is on one of the configured `relays`. */
export const makeFiles = ({ http, secrets }: ChannelHost, relays: ReadonlyArray<string>): Files => {
  const ownHosts = relays.map((url) => new URL(url.replace(/^ws/, "http")).origin)
  return {
    attachmentOf: Effect.fnUntraced(function* (rumor) {
      const first = (name: string) => tagged(rumor, name)[0]
      const [key = "", nonce = ""] = [first("decryption-key"), first("decryption-nonce")]
      const url = URL.parse(rumor.content)?.href
      if (first("encryption-algorithm") !== "aes-gcm" || !isHex(key) || !isHex(nonce) || !url) return undefined
      const [ref, mimeType] = [`file/${rumor.id}`, first("file-type")]
      yield* secrets.set(ref, [key, nonce, url].join(" "), keyLastsMs)
      return { kind: attachmentKind(mimeType), mimeType, name: first("name"), ref }
    }),
    download: Effect.fnUntraced(function* ({ ref = "" }, maxBytes) {
      const [key, nonce, url] = (yield* secrets.get(ref))?.split(" ") ?? []
      if (!key || !nonce || !url)
        return yield* new ChannelError({ kind: "not_found", message: "The file's key has expired" })
      const root = ownHosts.find((origin) => url.startsWith(`${origin}/`))
      return yield* decrypt(yield* downloadPublic(http, url, maxBytes + tagBytes, root), key, nonce)
    })
  }
}
