/**
 * Files for the platforms that take no uploads, and fetch an address instead. Each is copied in the store, because its
 * intent's own copy goes when the send ends. So any node can serve it, also after a restart.
 */
import { hash, randomBytes } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import type { MessageAttachment } from "../../../schema/Message.js"
import { safeFileName } from "../../../schema/text/FileName.js"
import type { StateService } from "../../State.js"
import { keyspace } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"

/** A file that a link leads to. */
export interface LinkedFile {
  readonly name: string
  readonly mimeType?: string | undefined
  readonly bytes: Uint8Array
}

/** These have no expiry of the store's, which would remove an entry and leave its file behind. */
export const links = keyspace(
  "file_link",
  Schema.Struct({
    name: Schema.String,
    mimeType: Schema.optional(Schema.String),
    intentId: Schema.optional(Schema.String)
  })
)
/** The token that each unit was given. A platform's idempotency key covers a repeat only if it is the same request. */
const tokens = keyspace("file_link_token", Schema.String, { secret: true })

/** A token is the time at which it ends, and then 256 random bits. */
const timeDigits = 15
const linkPath = /\/files\/(\d{15}[\da-f]{64})\/[^/]+$/

const endOf = (tokenOrKey: string): number => Number(tokenOrKey.slice(0, timeDigits))
/** Keys sort by their end, and do not give the token away. */
const keyOf = (token: string): string => `${token.slice(0, timeDigits)}/${hash("sha256", token)}`
const blobOf = (key: string): string => `file_link/${key}`

/** The token in a link's path, if it is one. */
export const tokenIn = (path: string): string | undefined => linkPath.exec(path)?.[1]

/** Stores a unit's file for `lifetimeMs`, and gives its address below `webhookUrl`. */
export const linkFile = (
  state: StateService,
  { intentId, unitKey }: { readonly intentId: string; readonly unitKey: string },
  file: Pick<MessageAttachment, "kind" | "name" | "mimeType"> & Pick<LinkedFile, "bytes">,
  { webhookUrl, lifetimeMs }: { readonly webhookUrl: string; readonly lifetimeMs: number }
): Effect.Effect<string, StoreError> => {
  const name = safeFileName(file.name, file.kind)
  const stored = state.transact(
    Effect.fnUntraced(function* (tx) {
      const earlier = yield* tx.read(tokens, unitKey)
      if (earlier !== undefined) return earlier
      const token = String(Math.ceil(tx.now + lifetimeMs)).padStart(timeDigits, "0") + randomBytes(32).toString("hex")
      const key = keyOf(token)
      // A much later try gets a new link, rather than one that is about to end.
      tx.write(tokens, unitKey, token, lifetimeMs / 2)
      tx.write(links, key, { name, mimeType: file.mimeType, intentId })
      tx.add({ op: "blob", id: blobOf(key), owner: blobOf(key), bytes: file.bytes })
      return token
    })
  )
  return Effect.map(stored, (token) => {
    const url = new URL(webhookUrl)
    url.pathname = `${url.pathname.replace(/\/$/, "")}/files/${token}/${name}`
    return url.href
  })
}

/** The file that a token stands for, unless its time is up. */
export const linkedFile: (state: StateService, token: string) => Effect.Effect<LinkedFile | undefined, StoreError> =
  Effect.fnUntraced(function* (state, token) {
    if (endOf(token) <= (yield* Clock.currentTimeMillis)) return undefined
    const key = keyOf(token)
    const link = yield* state.read(links, key)
    const bytes = link && (yield* state.store.blob(blobOf(key)))
    return link && bytes && { name: link.name, mimeType: link.mimeType, bytes }
  })

/** Removes a link and its file. */
export const dropLink = (tx: Transaction, key: string): void => {
  tx.remove(links, key)
  tx.add({ op: "dropBlobs", owner: blobOf(key) })
}

/** Removes the files whose links have ended. */
export const dropEndedLinks: (state: StateService, now: number) => Effect.Effect<void, StoreError> = Effect.fnUntraced(
  function* (state, now) {
    while (true) {
      const ended = (yield* state.scan(links, "", 100)).filter(([key]) => endOf(key) <= now)
      if (ended.length === 0) return
      yield* state.transact((tx) => Effect.sync(() => ended.forEach(([key]) => dropLink(tx, key))))
    }
  }
)
