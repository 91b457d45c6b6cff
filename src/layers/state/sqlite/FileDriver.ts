/** The store's one connection to a file of its own, and what keeps a commit from going where it would not last. */
import { realpathSync, statSync, writeFileSync } from "node:fs"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { StoreError } from "../../../schema/Failure.js"
import { type Driver, type Query, typed } from "../sql/Driver.js"
import { refuseStatements } from "../sql/HostStatements.js"
import { sqlite } from "./Dialect.js"

const isBusy = (error: unknown): error is StoreError =>
  error instanceof StoreError && error.message === "database is locked"

const whileBusy = Schedule.exponential(1).pipe(Schedule.union(Schedule.spaced(25)), Schedule.upTo("5 seconds"))

const inodeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.ino

/** SQLite goes on writing to a file that has lost its name, and all of that is gone when the process ends. */
const makeIsInPlace = (filename: string) => {
  const real = realpathSync(filename)
  const files = [real, `${real}-wal`].map((path) => ({ path, inode: inodeOf(path) }))
  return () => files.every(({ path, inode }) => inodeOf(path) === inode)
}

export const deleted = (filename: string): string =>
  `${filename} or its log has been deleted or replaced under the running gateway, which takes nothing more. Run postrider stop, and then restore a backup or start anew.`

/** While this file exists, a store of any size is checked before it opens. So a restart does not forget damage. */
export const damageMark = (filename: string): string => `${filename}.damaged`

/** `filename` is undefined for a database in memory. */
export const makeFileDriver: (query: Query, filename: string | undefined) => Effect.Effect<Driver, StoreError> =
  Effect.fnUntraced(function* (query, filename) {
    // The log is made by the first read.
    yield* query("SELECT count(*) FROM sqlite_schema")
    const isInPlace = filename === undefined ? () => true : yield* typed(Effect.sync(() => makeIsInPlace(filename)))
    // SQLite's own wait for another process's lock would hold the whole thread.
    yield* query("PRAGMA busy_timeout = 0")
    const mutex = Effect.unsafeMakeSemaphore(1).withPermits(1)
    let damage: string | undefined

    const refusal = () => {
      if (damage) return `${filename} is damaged (${damage}), so it takes nothing more. Restore a backup.`
      return filename === undefined || isInPlace() ? undefined : deleted(filename)
    }

    const noteDamage = (message: string) =>
      Effect.try(() => {
        damage ??= message
        if (filename !== undefined) writeFileSync(damageMark(filename), "")
      }).pipe(Effect.ignore)

    return {
      dialect: { ...sqlite, changes: "SELECT changes()" },
      ambient: Effect.succeed(undefined),
      use: (body) => {
        const attempt = mutex(Effect.suspend(() => body(query, refuseStatements)))
        return Effect.catchAll(attempt, (error) => {
          if (error instanceof StoreError && error.reason === "damaged")
            return Effect.zipRight(noteDamage(error.message), Effect.fail(error))
          if (!isBusy(error)) return Effect.fail(error)
          // Nothing has been written yet, and reads go on meanwhile. Another process does not follow a test's clock.
          return Effect.withClock(Effect.retry(attempt, { while: isBusy, schedule: whileBusy }), Clock.make())
        })
      },
      beforeCommit: Effect.flatMap(typed(Effect.sync(refusal)), (message) =>
        message === undefined ? Effect.void : new StoreError({ reason: "unavailable", message })
      )
    } satisfies Driver
  })
