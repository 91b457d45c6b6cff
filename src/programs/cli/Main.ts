import * as CliConfig from "@effect/cli/CliConfig"
import * as Command from "@effect/cli/Command"
import * as ValidationError from "@effect/cli/ValidationError"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import * as NodeTerminal from "@effect/platform-node/NodeTerminal"
import * as Cause from "effect/Cause"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { describe } from "../../schema/Failure.js"
import { arrange } from "./Arguments.js"
import { CommandFailed, exitCodes } from "./Output.js"
import { serve } from "./Serve.js"

const root = Command.withDescription(
  Command.make("postrider"),
  "Puts AI agents into chat platforms and does not lose their answers."
)

/** For these a signal is the usual way to end. Any other command that it stops has not done its work. */
const runUntilStopped: ReadonlyArray<string | undefined> = ["serve", "chat"]

const run = Effect.fnUntraced(function* (argv: ReadonlyArray<string>, version: string) {
  const words = argv.slice(2)
  const others = words[0] === "serve" ? [] : (yield* Effect.promise(() => import("./Commands.js"))).commands
  const postrider = Command.withSubcommands(root, [serve, ...others])
  const arranged = yield* Effect.mapError(
    arrange(postrider, words),
    (message) => new CommandFailed({ message, code: exitCodes.wrongUse })
  )
  if ("help" in arranged) return yield* Console.log(arranged.help)
  if (!runUntilStopped.includes(arranged.words[0])) process.exitCode = exitCodes.interrupted
  return yield* Command.run(postrider, { name: "Postrider", version })([...argv.slice(0, 2), ...arranged.words])
})

/** Runs a command line, and gives one of `exitCodes`, or 0. If it is interrupted, `process.exitCode` holds. */
export const main = (argv: ReadonlyArray<string>, version: string): Effect.Effect<number> =>
  run(argv, version).pipe(
    Effect.as(0),
    Effect.catchAll((error) => {
      if (ValidationError.isValidationError(error)) return Effect.succeed(exitCodes.wrongUse)
      const code = error instanceof CommandFailed ? error.code : undefined
      return Effect.as(Console.error(describe(error)), code ?? exitCodes.failed)
    }),
    Effect.catchAllDefect((defect) => Effect.as(Console.error(Cause.pretty(Cause.die(defect))), exitCodes.failed)),
    Effect.provide([NodeFileSystem.layer, NodePath.layer, NodeTerminal.layer, CliConfig.layer({ showBuiltIns: false })])
  )
