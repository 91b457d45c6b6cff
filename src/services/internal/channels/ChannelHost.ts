/** What the gateway lends to an adapter: HTTP, a little storage, and the access rules. */

import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { ChannelSettings } from "../../../schema/Config.js"
import { ChannelError, describe, type StoreError } from "../../../schema/Failure.js"
import type { Access } from "../../Access.js"
import type { ChannelHost, ChannelStore } from "../../Adapter.js"
import { Http } from "../../Http.js"
import { Limits } from "../../Limits.js"
import { State, type StateService } from "../../State.js"
import { days, type Keyspace, keyspace } from "../queue/Keyspace.js"
import { makeRecheck } from "../receive/Recheck.js"
import type { Timers } from "../runtime/Timers.js"
import { linkFile } from "../send/FileLinks.js"

const adapterValues = keyspace("adapter", Schema.String, { ttlMs: days(30) })
const adapterTokens = keyspace("adapter", Schema.String, { ttlMs: days(30), secret: true })

/** A store's failure, on its way through an adapter. */
export class StoreFailed extends ChannelError {
  constructor(readonly original: StoreError) {
    super({ kind: "transient", message: `The store failed: ${original.message}` })
  }
}

/** To an adapter, a store that fails is a passing fault before any platform call. */
export const asChannelError = <A>(effect: Effect.Effect<A, StoreError>): Effect.Effect<A, ChannelError> =>
  Effect.mapError(effect, (error) => new StoreFailed(error))

const channelStore = (state: StateService, space: Keyspace<string>, channel: string): ChannelStore => {
  const at = (key: string) => `${channel}/${key}`
  return {
    get: (key) => asChannelError(state.read(space, at(key))),
    set: (key, value, ttlMs) =>
      asChannelError(state.transact((tx) => Effect.sync(() => tx.write(space, at(key), value, ttlMs)))),
    remove: (key) => asChannelError(state.transact((tx) => Effect.sync(() => tx.remove(space, at(key))))),
    list: (prefix, limit) =>
      Effect.map(asChannelError(state.scan(space, at(prefix), limit)), (found) =>
        found.map(([key, value]) => [key.slice(channel.length + 1), value] as const)
      ),
    setAll: (changes, version, ttlMs) =>
      asChannelError(
        state.transact((tx) =>
          Effect.map(tx.read(space, at(version.key)), (stored) => {
            if (stored !== version.from) return false
            for (const [key, value] of changes) {
              if (value === undefined) tx.remove(space, at(key))
              else tx.write(space, at(key), value, ttlMs)
            }
            tx.write(space, at(version.key), version.to, ttlMs)
            return true
          })
        )
      )
  }
}

export const makeChannelHost: (
  name: string,
  settings: ChannelSettings
) => Effect.Effect<ChannelHost, never, State | Access | Http | Timers> = Effect.fnUntraced(function* (name, settings) {
  const state = yield* State
  const recheck = yield* makeRecheck
  const http = yield* Http
  const limits = yield* Limits
  return {
    name,
    settings,
    // An adapter may keep these functions, and they must still follow the host's `Http`.
    http: { request: (request) => http.request(request), stream: (request, onChunk) => http.stream(request, onChunk) },
    store: channelStore(state, adapterValues, name),
    secrets: channelStore(state, adapterTokens, name),
    linkTo: Effect.fnUntraced(function* (ctx, attachment, webhookUrl) {
      const file = { ...attachment, bytes: yield* ctx.bytes(attachment) }
      const unit = { intentId: ctx.intentId, unitKey: `${ctx.idempotencyKey}/${attachment.blobId}` }
      return yield* asChannelError(linkFile(state, unit, file, { webhookUrl, lifetimeMs: limits.fileLinkMs }))
    }),
    isAllowed: (id) =>
      Effect.mapBoth(recheck(settings, { id: "", channel: name, target: { kind: "direct", id }, sender: { id } }), {
        onSuccess: (verdict) => verdict.kind === "admit",
        onFailure: (error) => new ChannelError({ kind: "transient", message: describe(error) })
      })
  }
})
