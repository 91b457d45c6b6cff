/**
 * A broadcast's file is stored once, and not with each copy. No intent owns it, so housekeeping removes it when none
 * that could still be sent names it.
 */
import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import type { OutboundAttachment } from "../../../schema/Message.js"
import type { StateService } from "../../State.js"
import type { Stage, StoreService } from "../../Store.js"
import { everything, keyspace, minutes } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"

/** For each file, when it was last stored. */
const sharedFiles = keyspace("shared-file", Schema.Number)

/** A broadcast relies on its file for this long before it stores it again. Housekeeping leaves it for twice as long. */
const reliedOnMs = minutes(10)

const prefix = "shared/"

/** A file is known by its very bytes object, which passes through a host's filters unless they change the file. */
const known = new WeakMap<Uint8Array, { readonly id: string; storedAt: number }>()

/** The same file, which the messages that are given this result will share. */
export const shared = (file: OutboundAttachment): OutboundAttachment => {
  if (!("bytes" in file) || !(file.bytes instanceof Uint8Array)) return file
  const bytes = file.bytes.subarray()
  known.set(bytes, { id: prefix + randomUUID(), storedAt: Number.NEGATIVE_INFINITY })
  return { ...file, bytes }
}

export const sharedIdOf = (bytes: Uint8Array): string | undefined => known.get(bytes)?.id

/** Stores a shared file, unless an earlier copy has. False if these bytes are not shared. */
export const storeIfShared = (tx: Transaction, bytes: Uint8Array): boolean => {
  const file = known.get(bytes)
  if (file && tx.now - file.storedAt > reliedOnMs) {
    tx.add({ op: "blob", id: file.id, owner: file.id, bytes })
    tx.write(sharedFiles, file.id, tx.now)
    tx.onCommit(() => (file.storedAt = tx.now))
  }
  return file !== undefined
}

type Read = ReturnType<StoreService["blob"]>

/** Gives a reader of files. Sends that overlap share one reading of a shared file, for as long as any of them holds it. */
export const makeReadFile = (store: StoreService): StoreService["blob"] => {
  const oneAtATime = Effect.unsafeMakeSemaphore(1).withPermits(1)
  const held = new Map<string, WeakRef<Uint8Array>>()
  const readShared = (id: string): Read =>
    Effect.suspend(() => {
      for (const [other, bytes] of held) if (bytes.deref() === undefined) held.delete(other)
      const bytes = held.get(id)?.deref()
      return bytes
        ? Effect.succeed(bytes)
        : Effect.tap(store.blob(id), (read) => read && held.set(id, new WeakRef(read)))
    })
  return (id) => (id.startsWith(prefix) ? oneAtATime(readShared(id)) : store.blob(id))
}

const isNamedAt = (
  state: StateService,
  id: string,
  stage: Stage,
  before?: number
): Effect.Effect<boolean, StoreError> =>
  Effect.flatMap(state.store.list("outbox", { stage, search: id, before, limit: 1 }), ({ items, next }) =>
    items.length > 0 || next === undefined ? Effect.succeed(items.length > 0) : isNamedAt(state, id, stage, next)
  )

/** The queue is looked at again last, since a retry may have put an intent back into it. */
const stagesThatNeedFiles: ReadonlyArray<Stage> = ["queued", "failed", "parked", "queued"]

export const dropUnusedFiles: (state: StateService, now: number) => Effect.Effect<void, StoreError> = Effect.fnUntraced(
  function* (state, now) {
    for (const [id, storedAt] of yield* state.scan(sharedFiles, "", everything)) {
      if (now - storedAt < 2 * reliedOnMs) continue
      if (yield* Effect.exists(stagesThatNeedFiles, (stage) => isNamedAt(state, id, stage))) continue
      yield* state.transact((tx) =>
        Effect.sync(() => {
          tx.remove(sharedFiles, id)
          tx.add({ op: "dropBlobs", owner: id })
        })
      )
    }
  }
)
