/** End-to-end encryption as the rest of the adapter sees it. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { ChannelError, parseJson, postsNothing, readAs } from "../../../../channel-message.js"
import type { SyncResponse } from "../Events.js"
import { crossSign, type Signer } from "./CrossSigning.js"
import { type Decrypt, makeDecrypt } from "./Decrypt.js"
import { type Device, openDevice } from "./Device.js"
import { type Encrypt, makeEncrypt } from "./Encrypt.js"
import { storedVersion } from "./KeyStore.js"
import { type Library, loadLibrary } from "./Library.js"
import { foreignKeys, logInAgain, lostKeys, noDevice, publishedKeys, type WhoAmI } from "./Setup.js"

export interface Encryption {
  readonly library: Library
  readonly encrypt: Encrypt
  readonly decrypt: Decrypt
  /**
   * Stores the keys that a sync has brought, which the homeserver forgets once it is sent that sync's cursor. It gives
   * the ids of the sessions that they open.
   */
  readonly takeKeys: (sync: SyncResponse) => Effect.Effect<ReadonlySet<string>, ChannelError>
}

/** Encryption that is ready to use, or else why this channel has none. The first use publishes the device's keys. */
export type MaybeEncryption = Effect.Effect<Either.Either<Encryption, string>, ChannelError>

const readRoomKey = readAs(Schema.Struct({ content: Schema.Struct({ session_id: Schema.String }) }))

const takeKeys = Effect.fnUntraced(function* ({ library, step, flush }: Device, sync: SyncResponse) {
  const { to_device, device_lists, device_one_time_keys_count = {}, device_unused_fallback_key_types } = sync
  const ids = (users: ReadonlyArray<string> = []) => users.map((user) => new library.UserId(user))
  const received = yield* step((machine) =>
    machine.receiveSyncChanges(
      JSON.stringify(to_device?.events ?? []),
      new library.DeviceLists(ids(device_lists?.changed), ids(device_lists?.left)),
      new Map(Object.entries(device_one_time_keys_count)),
      device_unused_fallback_key_types && new Set(device_unused_fallback_key_types)
    )
  )
  // The machine asks again after the next sync.
  yield* Effect.catchAll(flush, (error) => Effect.logWarning(`Could not exchange keys. ${error.message}`))
  return new Set(received.flatMap(({ rawEvent }) => readRoomKey(parseJson(rawEvent))?.content.session_id ?? []))
})

/** Publishes and signs the device. If people cannot be shown its keys, it gives the reason. */
const publish = Effect.fnUntraced(function* (device: Device, signer: Signer) {
  const { fingerprint, hasIdentity } = yield* publishedKeys(signer.api, device)
  if (fingerprint !== undefined && fingerprint !== device.fingerprint) return foreignKeys(device.deviceId)
  yield* device.flush
  // Logging out removes a device's keys from the homeserver, and the library publishes them only once.
  if (fingerprint === undefined && (yield* publishedKeys(signer.api, device)).fingerprint === undefined)
    return lostKeys(device.deviceId)
  // A homeserver that wants a password for this answers 401, which says nothing about the token.
  yield* Effect.catchIf(
    postsNothing(crossSign(device, signer, hasIdentity)),
    ({ kind }) => kind !== "transient" && kind !== "rate_limit",
    (error) => Effect.logWarning(`The Matrix device ${device.deviceId} is not cross-signed. ${error.message}`)
  )
  return undefined
})

export const makeEncryption: (
  signer: Signer,
  whoAmI: Effect.Effect<WhoAmI, ChannelError>
) => Effect.Effect<MaybeEncryption, never, Scope.Scope> = Effect.fnUntraced(function* (signer, whoAmI) {
  const { api, secrets } = signer
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  let device: Device | undefined
  let known: Either.Either<Encryption, string> | undefined
  const close = Effect.suspend(() => device?.close ?? Effect.void)
  yield* Effect.addFinalizer(() => close)

  const open: MaybeEncryption = Effect.gen(function* () {
    const { userId, deviceId } = yield* postsNothing(whoAmI)
    if (deviceId === undefined) return Either.left(`${noDevice}. ${logInAgain}`)
    const library = yield* Effect.either(loadLibrary)
    if (Either.isLeft(library)) {
      const { message } = library.left
      if ((yield* storedVersion(secrets, { userId, deviceId })) === undefined) return Either.left(message)
      // People still send this device their keys, and a sync without the library would throw those away.
      return yield* new ChannelError({ kind: "permission", message: `This bot has encryption keys. ${message}` })
    }
    const opened = yield* openDevice(library.right, api, secrets, { userId, deviceId })
    device = opened
    const whyNoEncryption = yield* publish(opened, signer)
    if (whyNoEncryption) return Either.left(`${whyNoEncryption}. ${logInAgain}`)
    return Either.right({
      library: library.right,
      encrypt: makeEncrypt(opened, api),
      decrypt: makeDecrypt(opened),
      takeKeys: (sync) => takeKeys(opened, sync)
    })
  })

  return oneAtATime(
    Effect.gen(function* () {
      if (known && (Either.isLeft(known) || (device && (yield* device.isCurrent)))) return known
      known = undefined
      yield* close
      known = yield* open
      return known
    })
  )
})
