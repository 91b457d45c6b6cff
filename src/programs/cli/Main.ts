import * as Cause from "effect/Cause"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { describe } from "../../schema/Failure.js"
import { CommandFailed, exitCodes } from "./ExitCodes.js"
import { type ServeOptions, serve } from "./Serve.js"

/**
 * The options of `serve`, alone or with `--config FILE`. Any other line, and any doubtful one, is left to the parser.
 * Chats wait while a gateway restarts, and loading the parser would make that longer: docs/performance.md has the figure.
 */
export const plainServe = ([command, ...options]: ReadonlyArray<string>): ServeOptions | undefined => {
  if (command !== "serve") return undefined
  if (options.length === 0) return {}
  const [name, config = ""] = options
  const namesOnlyConfig = options.length === 2 && (name === "--config" || name === "-c") && /^[^-]/.test(config)
  return namesOnlyConfig ? { config: { file: config } } : undefined
}

const run = (argv: ReadonlyArray<string>, version: string): Effect.Effect<number, unknown> => {
  const options = plainServe(argv.slice(2))
  if (options) return serve(options)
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
