/** `postrider backup` and `postrider restore`. */
import { existsSync, statSync } from "node:fs"
import { dirname, resolve } from "node:path"
import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as SqliteState from "../../layers/state/SqliteState.js"
import { typed } from "../../layers/state/sql/Driver.js"
import { type PairingEntry, pairingOf, suspendPairings } from "../../services/internal/receive/Pairing.js"
import { holdOldWork } from "../../services/internal/receive/Restored.js"
import { State } from "../../services/State.js"
import { stateLayer } from "../gateway/Storage.js"
import { CommandFailed, exitCodes } from "./ExitCodes.js"
import { config, flag, json, withConfig } from "./Options.js"
import { print } from "./Output.js"

/** The native module loads with these. */
const loadFiles = Effect.promise(async () => ({
  ...(await import("../../layers/state/sqlite/File.js")),
  ...(await import("../../layers/state/sqlite/Backup.js"))
}))

/** Gives the name of a file that is written beside `path`, and that is removed unless it has been moved. */
const draftOf = (path: string) =>
  Effect.flatMap(loadFiles, ({ removeStore }) =>
    Effect.acquireRelease(Effect.succeed(`${path}.${process.pid}.partial`), (draft) =>
      Effect.ignore(Effect.try(() => removeStore(draft)))
    )
  )

const onPostgres =
  "The state is in Postgres. Back it up with pg_dump. To restore it, load the dump, and then run: postrider restore --in-place"

const newFile = Args.withDescription(Args.text({ name: "file" }), "The file to write. It must not exist yet.")

export const backup = Command.make("backup", { config, json, file: newFile }, (options) =>
  withConfig(
    { config: options.config, only: ["state"] },
    Effect.fnUntraced(function* ({ state }) {
      const file = resolve(options.file)
      if (state.type !== "sqlite") return yield* new CommandFailed({ message: onPostgres })
      if (existsSync(file)) return yield* new CommandFailed({ message: `${file} exists already. Name a new file.` })
      if (!existsSync(dirname(file)))
        return yield* new CommandFailed({ message: `There is no folder ${dirname(file)}` })
      const { copyStore, moveStore } = yield* loadFiles
      const draft = yield* draftOf(file)
      yield* copyStore(state.path, draft)
      yield* typed(Effect.sync(() => moveStore(draft, file)))
      return yield* print(
        options.json,
        { file, bytes: statSync(file).size },
        () => `Backed up to ${file}, and checked.`
      )
    }, Effect.scoped)
  )
).pipe(Command.withDescription("Copy the state into a file. The gateway may be running."))

const approvedUsers = Effect.flatMap(State, (state) =>
  Effect.map(pairingOf(state).list, (all) => all.filter(({ status }) => status === "approved"))
)

/** Holds what may be out of date in a restored store. */
const hold = Effect.fnUntraced(function* (staysApproved: (entry: PairingEntry) => boolean) {
  const state = yield* State
  const doubtful = (yield* approvedUsers).filter((entry) => !staysApproved(entry))
  yield* suspendPairings(state, doubtful)
  return { ...(yield* holdOldWork(state)), pairings: doubtful.length }
})

/** The store that is there is replaced only once the backup has been copied, checked and made safe. */
const restoreFile = Effect.fnUntraced(function* (backupFile: string, statePath: string, keepsPairings: boolean) {
  const { copyStore, moveStore, lock, realPathOf } = yield* loadFiles
  const path = realPathOf(statePath)
  yield* lock(path)
  const draft = yield* draftOf(path)
  yield* copyStore(backupFile, draft)

  const hasStore = existsSync(path)
  const present = Effect.provide(approvedUsers, SqliteState.layer({ filename: path }))
  const nameOf = ({ channel, userId }: PairingEntry) => `${channel} ${userId}`
  const stillApproved = new Set((hasStore ? yield* Effect.orElseSucceed(present, () => []) : []).map(nameOf))
  const held = yield* Effect.provide(
    hold((entry) => keepsPairings || stillApproved.has(nameOf(entry))),
    SqliteState.layer({ filename: draft })
  )

  const replaced = `${path}.replaced-${yield* Clock.currentTimeMillis}`
  yield* typed(
    Effect.sync(() => {
      moveStore(path, replaced)
      moveStore(draft, path)
    })
  )
  return { held, replaced: hasStore ? replaced : undefined }
}, Effect.scoped)

const restoreInPlace = Effect.fnUntraced(function* (keepsPairings: boolean) {
  yield* (yield* State).store.lock
  return { held: yield* hold(() => keepsPairings), replaced: undefined }
}, Effect.scoped)

const forPeople = ({ held, replaced }: Effect.Effect.Success<ReturnType<typeof restoreFile>>) =>
  [
    "Restored. What may be out of date is held for you.",
    `Turns held: ${held.inbox}. See: postrider inbox list --status failed`,
    `Messages held: ${held.outbox}. See: postrider outbox list --status failed`,
    `Users to approve again: ${held.pairings}. See: postrider pairing list`,
    ...(replaced ? [`The store that was there is now ${replaced}`] : [])
  ].join("\n")

const restoring = {
  config,
  json,
  inPlace: flag("in-place", "The state has been restored by other means, such as pg_restore. Only hold its old work."),
  keepPairings: flag("keep-pairings", "Let in every user whom the backup has as approved, even one revoked since."),
  file: Args.optional(Args.withDescription(Args.text({ name: "file" }), "A file that postrider backup has written."))
}

export const restore = Command.make("restore", restoring, (options) =>
  withConfig(
    { config: options.config, only: ["state"] },
    Effect.fnUntraced(function* (loaded) {
      const file = Option.getOrUndefined(options.file)
      if (options.inPlace === (file !== undefined))
        return yield* new CommandFailed({ message: "Give either a file or --in-place.", code: exitCodes.wrongUse })
      if (file === undefined) {
        const result = yield* Effect.provide(restoreInPlace(options.keepPairings), stateLayer(loaded))
        return yield* print(options.json, result, forPeople)
      }
      if (loaded.state.type !== "sqlite") return yield* new CommandFailed({ message: onPostgres })
      return yield* print(
        options.json,
        yield* restoreFile(resolve(file), loaded.state.path, options.keepPairings),
        forPeople
      )
    })
  )
).pipe(Command.withDescription("Put a backup in the place of a stopped gateway's state, and hold its old work."))
