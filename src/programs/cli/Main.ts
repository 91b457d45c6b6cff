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
import { chat } from "./Chat.js"
import { pairing } from "./Pairing.js"
import { serve } from "./Serve.js"
import { state } from "./StateCopy.js"

const postrider = Command.make("postrider").pipe(
  Command.withDescription("Puts AI agents into chat platforms and does not lose their answers."),
  Command.withSubcommands([serve, chat, pairing, state])
)

/** Runs a command line, and gives the exit code: 1 for a failure, 2 for a wrong use. */
export const main = (argv: ReadonlyArray<string>, version: string): Effect.Effect<number> =>
  Command.run(postrider, { name: "Postrider", version })(argv).pipe(
    Effect.as(0),
    Effect.catchAll((error) =>
      ValidationError.isValidationError(error) ? Effect.succeed(2) : Effect.as(Console.error(describe(error)), 1)
    ),
    Effect.catchAllDefect((defect) => Effect.as(Console.error(Cause.pretty(Cause.die(defect))), 1)),
    Effect.provide([NodeFileSystem.layer, NodePath.layer, NodeTerminal.layer, CliConfig.layer({ showBuiltIns: false })])
  )
