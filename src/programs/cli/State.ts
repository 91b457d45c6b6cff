import { existsSync } from "node:fs"
import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Clock from "effect/Clock"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import type { Progress } from "../../layers/state/Copy.js"
import { parseAddress } from "../../layers/state/postgres/Address.js"
import { oneLine } from "../../schema/text/Plain.js"
import { findDamaged, removeDamaged } from "../../services/internal/queue/Damage.js"
import { State } from "../../services/State.js"
import { CommandFailed } from "./ExitCodes.js"
import { config, json, withConfig, withStore } from "./Options.js"
import { print, table } from "./Output.js"

const from = Options.text("from").pipe(
  Options.withDescription("The SQLite file. The default is the state of the config."),
  Options.optional
)

const to = Options.redacted("to").pipe(
  Options.withDescription(
    "The postgres:// address of a database with no state yet. The default is the state of the config."
  ),
  Options.optional
)

/** A line at the end of each step, and one a second on the way. */
const makeProgress = (): Progress => {
  let shownAt = 0
  return ({ step, table, rows, of }) =>
    Effect.flatMap(Clock.currentTimeMillis, (now) => {
      if (rows < of && now - shownAt < 1000) return Effect.void
      shownAt = now
      return Console.error(`${table}: ${step} ${rows} of ${of}`)
    })
}

const copy = Command.make("copy", { config, json, from, to }, (options) =>
  withConfig(
    options,
    Effect.fnUntraced(function* ({ state }) {
      const file = Option.getOrElse(options.from, () => (state.type === "sqlite" ? state.path : undefined))
      const url = Option.getOrElse(options.to, () => (state.type === "postgres" ? state.url : undefined))
      const refuse = (message: string) => new CommandFailed({ message })
      if (file === undefined) return yield* refuse("Say which SQLite file to copy: --from <file>")
      if (!existsSync(file)) return yield* refuse(`There is no file ${file}`)
      if (url === undefined || parseAddress(Redacted.value(url)) === null)
        return yield* refuse(
          "Say where to copy it, with the password percent-encoded: --to postgres://user@host/database"
        )

      const { copyState } = yield* Effect.promise(() => import("../../layers/state/Copy.js"))
      const copied = yield* copyState(file, { url }, makeProgress())
      const counts = table(
        ["TABLE", "ROWS"],
        copied.map(({ table, rows }) => [table, String(rows)])
      )
      const next = "Copied and verified. Start the gateway with that address as its state, and never again on the file."
      return yield* print(options.json, copied, () => `${counts}\n\n${next}`)
    })
  )
).pipe(Command.withDescription("Copy a stopped gateway's SQLite state into Postgres, and verify the copy."))

const removeDamagedCommand = Command.make("remove-damaged", { config, json }, (options) =>
  withStore(
    options,
    Effect.gen(function* () {
      const state = yield* State
      const damaged = yield* findDamaged(state)
      // It is printed first, since nothing else will be left of these records.
      yield* print(
        options.json,
        damaged,
        (all) =>
          all.map(({ table, id, text }) => oneLine(`${table} ${id}: ${text}`)).join("\n") || "No record is damaged."
      )
      yield* removeDamaged(state, damaged)
      if (damaged.length > 0) yield* Console.error(`${damaged.length} removed.`)
    })
  )
).pipe(Command.withDescription("Print the unfinished and failed records that cannot be read, and remove them."))

export const state = Command.make("state").pipe(
  Command.withDescription("Move or mend the gateway's state."),
  Command.withSubcommands([copy, removeDamagedCommand])
)
