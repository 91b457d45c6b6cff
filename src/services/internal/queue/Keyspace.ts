import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { KeyspaceName } from "../../../schema/Keyspaces.js"
import type { EntryRow } from "../../Store.js"

/** A family of small keyed values in the store: cursors, sessions, approvals. */
export interface Keyspace<A> {
  readonly name: string
  /** Its values are kept in the table that nothing prints. */
  readonly secret: boolean
  /** How long a value lasts after it is written. For ever if absent. */
  readonly ttlMs: number | undefined
  readonly decode: (text: string) => A
}

/** `name` must be listed in `schema/Keyspaces.ts`, which says whose its entries are, so that they can be erased. */
export const keyspace = <A>(
  name: KeyspaceName,
  schema: Schema.Schema<A>,
  options: { readonly ttlMs?: number; readonly secret?: boolean } = {}
): Keyspace<A> => {
  const decode = Schema.decodeUnknownSync(schema)
  return { name, secret: options.secret ?? false, ttlMs: options.ttlMs, decode: (text) => decode(JSON.parse(text)) }
}

/** A limit that nothing reaches, and that any database takes. */
export const everything = 2 ** 31 - 1

export const minutes = (count: number): number => count * 60_000
export const days = (count: number): number => count * 86_400_000

/**
 * A value that cannot be read counts as absent, and its next write replaces it. To fail instead would fail every
 * message that needs it, for good. The value may be a token, so the log does not say what is wrong with it.
 */
export const entryValue = <A>(
  space: Keyspace<A>,
  row: EntryRow | undefined,
  now: number
): Effect.Effect<A | undefined> => {
  if (row === undefined || (row.expiresAt !== undefined && row.expiresAt <= now)) return Effect.succeed(undefined)
  try {
    return Effect.succeed(space.decode(row.value))
  } catch {
    const name = space.secret ? "token" : `${space.name} entry ${row.key}`
    return Effect.as(Effect.logError(`A stored ${name} is damaged, and counts as absent`), undefined)
  }
}
