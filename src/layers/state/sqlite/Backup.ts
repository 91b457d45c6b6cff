/** Copies of a store's file. */
import { closeSync, existsSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import { StoreError } from "../../../schema/Failure.js"
import { typed } from "../sql/Driver.js"
import { checkFile, connect, named, refuseIfDeleted } from "./File.js"

/** The log and its index belong to the file, and must never meet another under its name. */
const withCompanions = (filename: string) => [filename, `${filename}-wal`, `${filename}-shm`]

export const removeStore = (filename: string): void =>
  withCompanions(filename).forEach((path) => rmSync(path, { force: true }))

export const moveStore = (from: string, to: string): void => {
  for (const path of withCompanions(from).filter(existsSync)) renameSync(path, to + path.slice(from.length))
}

const syncToDisk = (path: string) => {
  const file = openSync(path, "r+")
  try {
    fsyncSync(file)
  } finally {
    closeSync(file)
  }
}

/**
 * Writes a store as it is at one moment into a file that only its owner can read, and checks every page of that. Others
 * go on writing meanwhile. Whatever `draft` held is lost.
 */
export const copyStore: (filename: string, draft: string) => Effect.Effect<void, StoreError> = Effect.fnUntraced(
  function* (filename, draft) {
    yield* refuseIfDeleted(filename)
    if (!existsSync(filename))
      return yield* new StoreError({ reason: "unavailable", message: `There is no file ${filename}` })
    yield* typed(
      Effect.sync(() => {
        removeStore(draft)
        writeFileSync(draft, "", { mode: 0o600, flag: "wx" })
      })
    )
    yield* Effect.gen(function* () {
      const query = yield* connect(filename)
      if ((yield* query("SELECT 1 FROM sqlite_schema WHERE name = 'postrider_version'")).length === 0)
        return yield* new StoreError({ reason: "unsafe", message: "This is no Postrider store" })
      return yield* query("VACUUM INTO ?", [draft])
    }).pipe(Effect.scoped, Effect.mapError(named(filename)))
    yield* checkFile(draft)
    return yield* typed(Effect.sync(() => syncToDisk(draft)))
  }
)
