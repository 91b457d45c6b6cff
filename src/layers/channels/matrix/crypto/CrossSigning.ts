/** Signs the device with its account's identity. Clients warn of an unsigned device, and some give it no keys. */
import * as Effect from "effect/Effect"
import type * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  apiPath,
  ChannelError,
  type ChannelStore,
  type JsonApi,
  parseJson,
  readAs
} from "../../../../channel-message.js"
import type { Device } from "./Device.js"
import { readSecret } from "./SecretStorage.js"

export interface Signer {
  readonly api: JsonApi
  readonly secrets: ChannelStore
  readonly recoveryKey: Redacted.Redacted | undefined
}

/** The identity's private keys, in the order in which the library takes them. */
const seedNames = ["master", "self_signing", "user_signing"]
const readSeeds = readAs(Schema.Array(Schema.String))

/** The identity is stored apart from the device too, so that the device of a later access token can be signed. */
const identityKey = ({ userId }: Device) => apiPath`identity/${userId}`

/** An account's first identity needs no password. https://spec.matrix.org/latest/client-server-api/#cross-signing */
const createIdentity = Effect.fnUntraced(function* (device: Device, { api, secrets }: Signer) {
  const { uploadSigningKeysRequest } = yield* device.step((machine) => machine.bootstrapCrossSigning(false))
  const keys = yield* device.step((machine) => machine.exportCrossSigningKeys())
  const seeds = [keys?.masterKey, keys?.self_signing_key, keys?.userSigningKey]
  yield* secrets.set(identityKey(device), JSON.stringify(seeds), Number.POSITIVE_INFINITY)
  const json = JSON.parse(uploadSigningKeysRequest.body)
  yield* api(Schema.Unknown, { path: "/client/v3/keys/device_signing/upload", json })
})

/** Gives the machine the keys of the identity that the account has, from our store or else by the recovery key. */
const recoverIdentity = Effect.fnUntraced(function* (device: Device, { api, secrets, recoveryKey }: Signer) {
  const adopt = ([master, selfSigning, userSigning]: ReadonlyArray<string | undefined>) =>
    device.step((machine) =>
      // It refuses keys that are not those of the published identity.
      machine.importCrossSigningKeys(master, selfSigning, userSigning).then(
        ({ hasSelfSigning }) => hasSelfSigning,
        () => false
      )
    )
  if (yield* adopt(readSeeds(parseJson((yield* secrets.get(identityKey(device))) ?? "")) ?? [])) return
  const recovered = recoveryKey
    ? yield* Effect.forEach(seedNames, (name) => readSecret(api, device.userId, recoveryKey, `m.cross_signing.${name}`))
    : []
  if (yield* adopt(recovered)) return
  const message = recoveryKey
    ? "recoveryKey does not open the account's identity"
    : "Another client made the account's identity. Set recoveryKey to the account's recovery key"
  return yield* new ChannelError({ kind: "permission", message })
})

/** Does nothing to a device that is signed. It never replaces an identity, which people may have verified. */
export const crossSign: (device: Device, signer: Signer, hasIdentity: boolean) => Effect.Effect<void, ChannelError> =
  Effect.fnUntraced(function* (device, signer, hasIdentity) {
    const { UserId, DeviceId } = device.library
    const itself = device.step((machine) => machine.getDevice(new UserId(device.userId), new DeviceId(device.deviceId)))
    yield* device.queryKeys([device.userId])
    if (hasIdentity && (yield* itself)?.isCrossSignedByOwner()) return
    yield* hasIdentity ? recoverIdentity(device, signer) : createIdentity(device, signer)
    const own = yield* itself
    if (own) yield* device.request(yield* device.step(() => own.verify()))
    yield* device.queryKeys([device.userId])
  })
