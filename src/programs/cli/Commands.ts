/** The whole command line: every command, with help and completions. */
import * as CliConfig from "@effect/cli/CliConfig"
import * as Command from "@effect/cli/Command"
import * as ValidationError from "@effect/cli/ValidationError"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import * as NodeTerminal from "@effect/platform-node/NodeTerminal"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { backup, restore } from "./Backup.js"
import { chat } from "./Chat.js"
import { doctor } from "./doctor/Doctor.js"
import { CommandFailed, exitCodes } from "./ExitCodes.js"
import { erase, exportCommand } from "./Forgetting.js"
import { inbox } from "./Inbox.js"
import { init } from "./Init.js"
import { agent, config, flag } from "./Options.js"
import { outbox } from "./Outbox.js"
import { pairing } from "./Pairing.js"
import { pause, paused, unpause } from "./Pausing.js"
import { arrange } from "./parsing/Arguments.js"
import { questions } from "./Questions.js"
import { reload } from "./Reload.js"
import { send } from "./Send.js"
import * as Serve from "./Serve.js"
import { state } from "./State.js"
import { status } from "./Status.js"
import { stop } from "./Stop.js"
import { usage } from "./Usage.js"

const verbose = flag("verbose", "Log every message, turn and send, and not only trouble.")

const serve = Command.withDescription(
  Command.make("serve", { config, agent, verbose }, Serve.serve),
  "Run the gateway and its console until it is stopped."
)

export const postrider = Command.make("postrider").pipe(
  Command.withDescription("Puts AI agents into chat platforms and does not lose their answers."),
  Command.withSubcommands([
    serve,
    init,
    doctor,
    chat,
    send,
    reload,
    stop,
    status,
    outbox,
    inbox,
    questions,
    usage,
    pairing,
    pause,
    unpause,
    paused,
    exportCommand,
    erase,
    backup,
    restore,
    state
  ])
)

/** For these a signal is the usual way to end. Any other command that it stops has not done its work. */
const runUntilStopped: ReadonlyArray<string | undefined> = ["serve", "chat"]

/** Runs a command line, and gives 0, or the exit code of a mistake in it that has been explained already. */
export const run: (argv: ReadonlyArray<string>, version: string) => Effect.Effect<number, unknown> = Effect.fnUntraced(
  function* (argv, version) {
    const arranged = yield* Effect.mapError(
      arrange(postrider, argv.slice(2)),
      (message) => new CommandFailed({ message, code: exitCodes.wrongUse })
    )
    if ("help" in arranged) return yield* Effect.as(Console.log(arranged.help), 0)
    if (!runUntilStopped.includes(arranged.words[0])) process.exitCode = exitCodes.interrupted
    yield* Command.run(postrider, { name: "Postrider", version })([...argv.slice(0, 2), ...arranged.words])
    return 0
  },
  Effect.catchIf(ValidationError.isValidationError, () => Effect.succeed(exitCodes.wrongUse)),
  Effect.provide([NodeFileSystem.layer, NodePath.layer, NodeTerminal.layer, CliConfig.layer({ showBuiltIns: false })])
)
