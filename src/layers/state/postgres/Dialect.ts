import { codeOf, type Dialect } from "../sql/Driver.js"
import { recordColumns } from "../sql/Tables.js"

/** The first half of each advisory lock's key, which keeps ours apart from a host's. */
export const lockFamily = 0x70737472

/** How long the server lets a silent client keep row locks, and how long it gives one statement. */
export const timeouts = { idle_in_transaction_session_timeout: 5000, statement_timeout: 15_000 } as const

/** How long a client waits for a server that says nothing at all. */
export const deadlineMs = 20_000

const numbered = new Map<string, string>()

const placeholders = (text: string): string => {
  let count = 0
  const known = numbered.get(text) ?? text.replaceAll("?", () => `$${++count}`)
  numbered.set(text, known)
  return known
}

const lastPlace = (table: string) => `nextval('${table}_seq_seq')`

// The writes are made for this level: at a stricter one, they would fail where they should wait.
const begin = "BEGIN ISOLATION LEVEL READ COMMITTED"

/**
 * The server's errors that may pass: a lost connection, a deadlock, a lack of resources, a shutdown, a failing disk, a
 * lock that is taken, a standby, and a session that idled. https://www.postgresql.org/docs/current/errcodes-appendix.html
 */
const passing = /^(08(?!P01)|40(?!002)|53|57P|58|55P03|25006|25P03)/

export const postgres: Dialect = {
  begin,
  // "C" sorts by bytes, which is what a range over a prefix needs.
  types: { sequence: "BIGSERIAL PRIMARY KEY", key: 'TEXT COLLATE "C"', integer: "BIGINT", bytes: "BYTEA" },
  lastPlace,
  // A default would use up a place at each update too, and retention counts places.
  recordRows: (table, values) =>
    `(seq, ${recordColumns})
     SELECT coalesce(CASE WHEN revision <> '1' THEN (SELECT seq FROM ${table} WHERE id = v.id) END, ${lastPlace(table)}),
       id, lane, channel, status, shelf::integer, revision::integer, stamp::bigint, updated_at::bigint, data, body
     FROM (VALUES ${values}) v (${recordColumns})`,
  beginMigration: `${begin}; SELECT pg_advisory_xact_lock(${lockFamily}, 0)`,
  shareLock: "FOR SHARE",
  like: "ILIKE",
  anyOf: (places) => {
    const inRegex = (forms: ReadonlyArray<string>) =>
      forms.length > 1 ? `(?:${forms.join("|")})` : forms.join("").replace(/[$()*+.?[\\\]^{|}]/, "\\$&")
    return { operator: "~", pattern: places.map(inRegex).join("") }
  },
  hasLateral: true,
  placeholders,
  // Only an error that the server sent has a severity.
  isRefusal: (error) => error instanceof Error && "severity" in error && !passing.test(codeOf(error)),
  limitLockWaits: "SET LOCAL lock_timeout = 250"
}
