/** Reads what a client has put away under a recovery key: https://spec.matrix.org/latest/client-server-api/#storage */
import { createDecipheriv, createHmac, hkdfSync } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { apiPath, type ChannelError, type JsonApi, Secret } from "../../../../channel-message.js"

const base58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"

/** A recovery key spells the bytes 8B 01, then the key, then a byte of parity. */
const keyIn = (recoveryKey: Redacted.Redacted): Buffer | undefined => {
  const digits = Array.from(Redacted.value(recoveryKey).replace(/\s/g, ""), (letter) => base58.indexOf(letter))
  const bytes = Buffer.from(digits.reduce((sum, digit) => sum * 58n + BigInt(digit), 0n).toString(16), "hex")
  const isSound = bytes.length === 35 && bytes.readUInt16BE() === 0x8b01 && bytes.reduce((a, b) => a ^ b) === 0
  return isSound ? bytes.subarray(2, 34) : undefined
}

export const RecoveryKey: Schema.Schema<Redacted.Redacted, typeof Secret.Encoded> = Secret.pipe(
  Schema.filter((key) => keyIn(key) !== undefined || "must be a recovery key: twelve groups of four characters")
)

const Sealed = Schema.Struct({
  encrypted: Schema.Record({
    key: Schema.String,
    value: Schema.Struct({ iv: Schema.String, ciphertext: Schema.String, mac: Schema.String })
  })
})

/** The secret of that name, or undefined if this key does not open it. */
export const readSecret: (
  api: JsonApi,
  userId: string,
  recoveryKey: Redacted.Redacted,
  name: string
) => Effect.Effect<string | undefined, ChannelError> = Effect.fnUntraced(function* (api, userId, recoveryKey, name) {
  const { encrypted } = yield* api(Sealed, {
    method: "GET",
    path: apiPath`/client/v3/user/${userId}/account_data/${name}`
  })
  const keys = Buffer.from(hkdfSync("sha256", keyIn(recoveryKey) ?? "", Buffer.alloc(32), name, 64))
  const macOf = (ciphertext: string) => createHmac("sha256", keys.subarray(32)).update(ciphertext, "base64").digest()
  const ours = Object.values(encrypted).find(({ ciphertext, mac }) =>
    macOf(ciphertext).equals(Buffer.from(mac, "base64"))
  )
  if (ours === undefined) return undefined
  const cipher = createDecipheriv("aes-256-ctr", keys.subarray(0, 32), Buffer.from(ours.iv, "base64"))
  return cipher.update(ours.ciphertext, "base64", "utf8") + cipher.final("utf8")
})
