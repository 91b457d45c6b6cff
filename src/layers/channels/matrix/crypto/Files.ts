/** A file in an encrypted room has a key of its own, which travels inside its message. */
import * as Effect from "effect/Effect"
import { ChannelError } from "../../../../channel-message.js"
import type { Library } from "./Library.js"

/** The bytes to upload, and the fields that go beside their address. */
export const encryptFile = ({ Attachment }: Library, bytes: Uint8Array): { body: Uint8Array; keys: object } => {
  const sealed = Attachment.encrypt(bytes)
  const file = { body: sealed.encryptedData, keys: JSON.parse(sealed.mediaEncryptionInfo ?? "") }
  sealed.free()
  return file
}

export const decryptFile = (
  { Attachment, EncryptedAttachment }: Library,
  bytes: Uint8Array,
  keys: object
): Effect.Effect<Uint8Array, ChannelError> =>
  Effect.try({
    try: () => {
      const sealed = new EncryptedAttachment(bytes, JSON.stringify(keys))
      try {
        return Attachment.decrypt(sealed)
      } finally {
        sealed.free()
      }
    },
    catch: () => new ChannelError({ kind: "invalid_payload", message: "The file does not match its key" })
  })
