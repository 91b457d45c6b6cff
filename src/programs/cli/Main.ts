import * as Cause from "effect/Cause"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { describe } from "../../schema/Failure.js"
import { CommandFailed, exitCodes } from "./ExitCodes.js"
import { serve } from "./Serve.js"

/** Chats wait while a gateway restarts, so the line that a service runs does without the parser and the other commands. */
const run = (argv: ReadonlyArray<string>, version: string): Effect.Effect<number, unknown> => {
  const [command, option, config, ...rest] = argv.slice(2)
  const namesOnlyConfig = (option === "--config" || option === "-c") && config && rest.length === 0
  if (command === "serve" && (option === undefined || namesOnlyConfig)) return serve({ config })
  return Effect.flatMap(
    Effect.promise(() => import("./Commands.js")),
    (commands) => commands.run(argv, version)
  )
}

/** Runs a command line, and gives one of `exitCodes`, or 0. If it is interrupted, `process.exitCode` holds. */
export const main = (argv: ReadonlyArray<string>, version: string): Effect.Effect<number> =>
  run(argv, version).pipe(
    Effect.catchAll((error) => {
      const code = error instanceof CommandFailed ? error.code : undefined
      return Effect.as(Console.error(describe(error)), code ?? exitCodes.failed)
    }),
    Effect.catchAllDefect((defect) => Effect.as(Console.error(Cause.pretty(Cause.die(defect))), exitCodes.failed))
  )
