/** What can keep a channel from encrypting, and what `doctor` says about it. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { type ChannelError, type JsonApi, postsNothing, type SetupFinding } from "../../../../channel-message.js"
import { byId } from "../Events.js"
import type { Signer } from "./CrossSigning.js"
import { type Login, storedVersion } from "./KeyStore.js"
import { loadLibrary } from "./Library.js"

/** An application service's token has no device. */
export interface WhoAmI {
  readonly userId: string
  readonly deviceId: string | undefined
}

export const noDevice = "The access token belongs to no device"
export const foreignKeys = (deviceId: string): string =>
  `The keys of device ${deviceId} are another client's, or in another store`
export const lostKeys = (deviceId: string): string => `The homeserver does not have the keys of device ${deviceId}`
export const logInAgain = "Log in again without a device_id, and use the new access token."

const DeviceKeys = Schema.Struct({ keys: byId(Schema.String), signatures: byId(Schema.Object) })
const Published = Schema.Struct({
  device_keys: byId(Schema.Record({ key: Schema.String, value: DeviceKeys })),
  self_signing_keys: byId(DeviceKeys)
})

export interface PublishedKeys {
  /** Undefined if the device has published no keys. */
  readonly fingerprint: string | undefined
  readonly hasIdentity: boolean
  readonly isSigned: boolean
}

/** What the homeserver shows other users of this device. */
export const publishedKeys = (api: JsonApi, { userId, deviceId }: Login): Effect.Effect<PublishedKeys, ChannelError> =>
  Effect.map(
    postsNothing(api(Published, { path: "/client/v3/keys/query", json: { device_keys: { [userId]: [] } } })),
    ({ device_keys, self_signing_keys }) => {
      const device = device_keys?.[userId]?.[deviceId]
      const [signingKey] = Object.keys(self_signing_keys?.[userId]?.keys ?? {})
      return {
        fingerprint: device?.keys?.[`ed25519:${deviceId}`],
        hasIdentity: signingKey !== undefined,
        isSigned: signingKey !== undefined && signingKey in (device?.signatures?.[userId] ?? {})
      }
    }
  )

const warning = (detail: string, mend: string): ReadonlyArray<SetupFinding> => [{ result: "warning", detail, mend }]

/** It only reads, and never opens the device, since a gateway may be using that. */
export const checkEncryption: (signer: Signer, me: WhoAmI) => Effect.Effect<ReadonlyArray<SetupFinding>, ChannelError> =
  Effect.fnUntraced(function* ({ api, secrets, recoveryKey }, { userId, deviceId }) {
    const unusable = "The bot can neither read nor write in encrypted rooms"
    if (deviceId === undefined) return warning(`${unusable}. ${noDevice}`, logInAgain)
    const hasKeys = (yield* storedVersion(secrets, { userId, deviceId })) !== undefined
    const library = yield* Effect.either(loadLibrary)
    if (Either.isLeft(library)) {
      const mend = library.left.message
      return hasKeys
        ? [{ result: "failed", detail: "The bot has encryption keys, and cannot listen without their library", mend }]
        : warning(unusable, mend)
    }
    const { fingerprint, hasIdentity, isSigned } = yield* publishedKeys(api, { userId, deviceId })
    if (fingerprint !== undefined && !hasKeys) return warning(`${unusable}. ${foreignKeys(deviceId)}`, logInAgain)
    if (fingerprint === undefined && hasKeys) return warning(`${unusable}. ${lostKeys(deviceId)}`, logInAgain)
    if (isSigned || !hasKeys) return []
    return warning(
      `The device ${deviceId} is not cross-signed, so clients warn of it, and some give it no keys`,
      hasIdentity && !recoveryKey
        ? "Set recoveryKey to the account's recovery key."
        : "Restart the gateway. Its log says why it could not sign the device."
    )
  })
