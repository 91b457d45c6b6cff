/** The bot's device: the library's state machine on stored keys, and its requests to the homeserver. */
import type { OlmMachine, OutgoingRequest } from "@matrix-org/matrix-sdk-crypto-wasm"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ApiRequest,
  apiPath,
  ChannelError,
  type ChannelStore,
  type JsonApi,
  postsNothing,
  unlessRefused
} from "../../../../channel-message.js"
import { openDatabase } from "./IndexedDb.js"
import { type Login, loadKeyStore } from "./KeyStore.js"
import { callLibrary, type Library } from "./Library.js"

export interface Device extends Login {
  readonly library: Library
  /** The public key that the device signs with. */
  readonly fingerprint: string
  /**
   * Uses the machine, and commits all that this has changed before it gives the result. That is the only way to the
   * machine, so nothing can leave, and no cursor can move, on the strength of a key that a crash would lose.
   */
  readonly step: <A>(use: (machine: OlmMachine) => Promise<A>) => Effect.Effect<A, ChannelError>
  /** Makes one of the machine's requests, and gives it the answer. */
  readonly request: (request: OutgoingRequest) => Effect.Effect<void, ChannelError>
  /** Makes the requests that the machine has queued: to publish its keys, and to read other users'. */
  readonly flush: Effect.Effect<void, ChannelError>
  /** Reads these users' devices afresh. */
  readonly queryKeys: (users: ReadonlyArray<string>) => Effect.Effect<void, ChannelError>
  /** False once a commit has failed, or another process has used the keys. They must then be loaded again. */
  readonly isCurrent: Effect.Effect<boolean, ChannelError>
  readonly close: Effect.Effect<void>
}

const routeOf = ({ RequestType }: Library, request: OutgoingRequest): ApiRequest | undefined => {
  if (request.type === RequestType.ToDevice && "txn_id" in request)
    return { method: "PUT", path: apiPath`/client/v3/sendToDevice/${request.event_type}/${request.txn_id}` }
  const path = new Map([
    [RequestType.KeysUpload, "upload"],
    [RequestType.KeysQuery, "query"],
    [RequestType.KeysClaim, "claim"],
    [RequestType.SignatureUpload, "signatures/upload"]
  ]).get(request.type)
  return path === undefined ? undefined : { path: `/client/v3/keys/${path}` }
}

const closed = () => new ChannelError({ kind: "transient", message: "The device's keys are being loaded again" })

/** Loads a device's keys, or makes them. New keys are stored by the first step. */
export const openDevice: (
  library: Library,
  api: JsonApi,
  secrets: ChannelStore,
  login: Login
) => Effect.Effect<Device, ChannelError> = Effect.fnUntraced(function* (library, api, secrets, login) {
  const { OlmMachine, UserId, DeviceId } = library
  const { contents, save, isCurrent } = yield* loadKeyStore(secrets, login)
  const database = yield* openDatabase(contents, () =>
    OlmMachine.initialize(new UserId(login.userId), new DeviceId(login.deviceId), "postrider")
  )
  const oneStep = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const oneFlush = (yield* Effect.makeSemaphore(1)).withPermits(1)
  let isOpen = true

  const close = Effect.sync(() => {
    if (isOpen) database.opened.close()
    isOpen = false
  })

  // A machine that is ahead of the store must not be used again.
  const commit = callLibrary(database.changes).pipe(
    Effect.flatMap((rows) => save(database.layout, rows)),
    Effect.onError(() => close)
  )

  const step: Device["step"] = (use) =>
    Effect.gen(function* () {
      if (!isOpen) return yield* closed()
      const result = yield* Effect.either(callLibrary(() => use(database.opened)))
      yield* commit
      return yield* result
    }).pipe(Effect.uninterruptible, oneStep)

  const request: Device["request"] = Effect.fnUntraced(function* (request) {
    const { id, type, body } = request
    // The others belong to key backups and to verifying by emoji, neither of which is ever begun.
    const route = routeOf(library, request)
    if (route === undefined) return
    const answer = yield* postsNothing(api(Schema.Unknown, { ...route, json: JSON.parse(body) }))
    if (id !== undefined) yield* step((machine) => machine.markRequestAsSent(id, type, JSON.stringify(answer)))
  })

  return {
    ...login,
    library,
    fingerprint: database.opened.identityKeys.ed25519.toBase64(),
    step,
    request,
    flush: oneFlush(
      Effect.flatMap(
        step((machine) => machine.outgoingRequests()),
        Effect.forEach((each) => unlessRefused(request(each), "exchange keys"), { discard: true })
      )
    ),
    queryKeys: (users) =>
      Effect.flatMap(
        step(async (machine) => machine.queryKeysForUsers(users.map((user) => new UserId(user)))),
        request
      ),
    isCurrent: oneStep(Effect.suspend(() => (isOpen ? isCurrent : Effect.succeed(false)))),
    close: oneStep(close)
  }
})
