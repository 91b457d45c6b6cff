import { chmodSync, existsSync, mkdirSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import * as Reactivity from "@effect/experimental/Reactivity"
import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { StoreError } from "../../../schema/Failure.js"
import { type CompleteStore, locked, type StoreService } from "../../../services/Store.js"
import { type Query, queryOn, typed } from "../sql/Driver.js"
import { knownVersion } from "../sql/Migrations.js"
import { makeSqlStore } from "../sql/SqlStore.js"
import { sqlite } from "./Dialect.js"
import { damageMark, deleted, makeFileDriver } from "./FileDriver.js"
import { damageIn, patrol } from "./Patrol.js"

/** Checking every page of a larger file would delay recovery, so that is done beside the running gateway. */
const checkedBytes = 16 * 1024 * 1024

const inMemory = ":memory:"

export const connect = (filename: string): Effect.Effect<Query, StoreError, Scope.Scope> =>
  typed(
    Effect.gen(function* () {
      if (filename !== inMemory && !existsSync(filename)) {
        mkdirSync(dirname(filename), { recursive: true, mode: 0o700 })
        writeFileSync(filename, "", { flag: "a", mode: 0o600 })
      }
      // WAL is switched on later: that is a write, and a file that is refused must stay untouched.
      const client = yield* SqliteClient.make({
        filename,
        disableWAL: true,
        prepareCacheSize: 500,
        prepareCacheTTL: "30 seconds"
      })
      return queryOn(yield* client.reserve, sqlite)
    }).pipe(Effect.provideServiceEffect(Reactivity.Reactivity, Reactivity.make))
  )

/** The log and its index were given the file's mode when it was first read, so they are changed too. */
const makePrivate = (filename: string) => {
  const real = realpathSync(filename)
  for (const path of [real, `${real}-wal`, `${real}-shm`].filter(existsSync)) chmodSync(path, 0o600)
}

const checkPages = (query: Query) =>
  Effect.flatMap(query<[string]>("PRAGMA quick_check(1)"), (rows) =>
    rows[0]?.[0] === "ok" ? Effect.void : new StoreError({ reason: "damaged", message: damageIn(String(rows[0]?.[0])) })
  )

/** The file that a name leads to, or will once it is made. */
export const realPathOf = (filename: string): string => (existsSync(filename) ? realpathSync(filename) : filename)

/** The operating system holds this lock for us and drops it when the process dies, so there is none to wait out. */
export const lock = (filename: string): CompleteStore["lock"] =>
  Effect.gen(function* () {
    const query = yield* connect(`${realPathOf(filename)}.lock`)
    yield* query("PRAGMA busy_timeout = 0")
    yield* Effect.mapError(Effect.zipRight(query("PRAGMA journal_mode = MEMORY"), query("BEGIN EXCLUSIVE")), (error) =>
      error.message.includes("locked") ? locked(filename) : error
    )
  })

/** Opening would make the missing file anew, and SQLite would then mix that up with what the running gateway has open. */
export const refuseIfDeleted: (filename: string) => Effect.Effect<void, StoreError> = Effect.fnUntraced(
  function* (filename) {
    const path = realPathOf(filename)
    const isWhole = existsSync(path) && (existsSync(`${path}-wal`) || !existsSync(`${path}-shm`))
    if (isWhole || !existsSync(`${path}.lock`)) return
    yield* Effect.mapError(Effect.scoped(lock(path)), (error) =>
      error.reason === "locked" ? new StoreError({ reason: "damaged", message: deleted(filename) }) : error
    )
  }
)

/**
 * Old copies of a row stay in the file's free space and in the log. Only writing the file anew removes them all, since
 * `secure_delete` would have had to be on for every write before.
 */
const compact = Effect.fnUntraced(function* (query: Query) {
  // The new file is first built as a temporary one, which may not fit in memory.
  yield* query("PRAGMA temp_store = FILE")
  yield* Effect.ensuring(query("VACUUM"), Effect.ignore(query("PRAGMA temp_store = MEMORY")))
  yield* query("PRAGMA busy_timeout = 5000")
  const [[isBusy] = []] = yield* Effect.ensuring(
    query<[number]>("PRAGMA wal_checkpoint(TRUNCATE)"),
    Effect.ignore(query("PRAGMA busy_timeout = 0"))
  )
  if (isBusy) {
    const message =
      "Another program is reading the store, so erased data is still in its files. Erase again afterwards."
    return yield* new StoreError({ reason: "unavailable", message })
  }
})

export const named =
  (filename: string) =>
  (error: StoreError): StoreError =>
    new StoreError({
      reason: error.reason,
      message:
        error.reason === "damaged"
          ? `${filename} is damaged, or is no Postrider store (${error.message}). It was left untouched: restore a backup, or move it away.`
          : `${filename}: ${error.message}`
    })

const open = (filename: string): Effect.Effect<StoreService, StoreError, Scope.Scope> =>
  Effect.gen(function* () {
    const isFile = filename !== inMemory
    const query = yield* connect(filename)
    const versioned = yield* query("SELECT 1 FROM sqlite_schema WHERE name = 'postrider_version'")
    if (versioned.length > 0) yield* knownVersion(query)
    const isChecked = isFile && (statSync(filename).size <= checkedBytes || existsSync(damageMark(filename)))
    if (isChecked) {
      yield* checkPages(query)
      yield* typed(Effect.sync(() => rmSync(damageMark(filename), { force: true })))
    }
    if (isFile) yield* typed(Effect.sync(() => makePrivate(filename)))

    // Larger pages halve the writes that a busy commit makes. A file that exists keeps its own.
    yield* query("PRAGMA page_size = 8192")
    yield* query("PRAGMA journal_mode = WAL")
    yield* query("PRAGMA synchronous = FULL")
    // On macOS a plain fsync stops at the drive's cache. Other systems ignore this setting.
    yield* query("PRAGMA fullfsync = ON")
    // A many-row statement keeps a journal of its own, which would otherwise go to a temporary file.
    yield* query("PRAGMA temp_store = MEMORY")
    // In KiB. The operating system keeps the other pages.
    yield* query("PRAGMA cache_size = -4000")
    yield* query("PRAGMA wal_autocheckpoint = 2000")
    yield* query(`PRAGMA journal_size_limit = ${32 * 1024 * 1024}`)

    const driver = yield* makeFileDriver(query, isFile ? filename : undefined)
    // Whoever has the lock is the one that acknowledges messages, and so the one that must know of damage.
    const own = Effect.zipRight(lock(filename), patrol(filename, driver, { isChecked }))
    const store = yield* makeSqlStore(driver, isFile ? own : Effect.void)
    return { ...store, compact: Effect.uninterruptible(driver.use(compact)) }
  }).pipe(Effect.mapError(named(filename)))

export const openStore = (filename: string): Effect.Effect<StoreService, StoreError, Scope.Scope> =>
  Effect.zipRight(refuseIfDeleted(filename), open(filename))

/** Reads every page of a store, and fails if one is damaged. */
export const checkFile = (filename: string): Effect.Effect<void, StoreError> =>
  Effect.zipRight(
    refuseIfDeleted(filename),
    Effect.scoped(Effect.flatMap(connect(filename), checkPages)).pipe(Effect.mapError(named(filename)))
  )
