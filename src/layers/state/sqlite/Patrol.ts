/** Looks for damage in the pages that a running gateway has had no reason to read. */
import { execFile } from "node:child_process"
import { createRequire } from "node:module"
import { promisify } from "node:util"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { describe, StoreError } from "../../../schema/Failure.js"
import type { Driver } from "../sql/Driver.js"

/** It prints `ok`, or the first damage. Any other fault makes it fail. */
const script = `
const [sqlite, filename] = process.argv.slice(1)
try {
  console.log(new (require(sqlite))(filename, { readonly: true }).pragma("quick_check(1)", { simple: true }))
} catch (error) {
  if (!/CORRUPT|NOTADB/.test(error.code)) throw error
  console.log(error.message)
}`

/** A check's report, without the line that only names the database. */
export const damageIn = (report: string): string => report.replace(/^\*\*\*.*\n/, "").trim()

/** The check holds its thread until it ends. A process can be stopped in the middle of that, and a worker thread cannot. */
const checkInProcess = (filename: string) =>
  Effect.tryPromise({
    try: (signal) => {
      const sqlite = createRequire(import.meta.url).resolve("better-sqlite3")
      return promisify(execFile)(process.execPath, ["-e", script, "--", sqlite, filename], { signal, env: {} })
    },
    catch: describe
  }).pipe(Effect.map(({ stdout }) => damageIn(stdout)))

/** Checks every page once a day while the scope lasts, and at once unless the file `isChecked`. */
export const patrol = (
  filename: string,
  driver: Driver,
  { isChecked }: { readonly isChecked: boolean }
): Effect.Effect<void, never, Scope.Scope> => {
  /** A driver that has met damage takes no more commits. */
  const closeStore = (message: string) =>
    Effect.zipRight(
      Effect.ignore(driver.use(() => new StoreError({ reason: "damaged", message }))),
      Effect.logError(`${filename} is damaged: ${message}`)
    )
  const check = Effect.matchEffect(checkInProcess(filename), {
    onSuccess: (result) => (result === "ok" ? Effect.void : closeStore(result)),
    onFailure: (why) => Effect.logWarning(`The pages of ${filename} could not be checked: ${why}`)
  })
  // A disk does not age with a test's clock.
  const daily = Effect.withClock(Effect.forever(Effect.delay(check, "1 day")), Clock.make())
  return Effect.asVoid(Effect.forkScoped(Effect.interruptible(isChecked ? daily : Effect.zipRight(check, daily))))
}
