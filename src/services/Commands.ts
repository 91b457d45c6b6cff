import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { isReserved, parseCommand } from "../schema/Command.js"
import type { ChannelMessage } from "../schema/Message.js"
import { addTo, oncePerGraph } from "./internal/host/Composition.js"
import { captureServices } from "./internal/host/HostCode.js"

/** A slash command of the host's own. It skips the session's queue. After a crash it may run again. */
export interface ChatCommand<R = never> {
  /** In lower case, without the slash. It may replace `/start`, `/model` and their like, but not `/cancel`, `/approve` or `/help`. */
  readonly name: string
  readonly description: string
  /** Text that it returns is the reply. It has a minute. */
  readonly run: (input: {
    readonly args: string
    readonly message: ChannelMessage
    readonly sessionKey: string
  }) => Effect.Effect<string | void, unknown, R>
}

/** The services that any of these commands needs. */
export type ServicesOf<Command extends ChatCommand<unknown>> = Effect.Effect.Context<ReturnType<Command["run"]>>

function layer<Command extends ChatCommand<unknown>>(
  commands: ReadonlyArray<Command>
): Layer.Layer<never, never, ServicesOf<Command>>
function layer<R>(commands: ReadonlyArray<ChatCommand<R>>): Layer.Layer<never, never, R> {
  const add = Effect.fnUntraced(function* (known: Array<ChatCommand>) {
    const withServices = yield* captureServices<R>()
    for (const command of commands) {
      const { name } = command
      if (parseCommand(`/${name}`)?.name === name && !isReserved(name))
        known.push({ ...command, run: (input) => withServices(command.run(input)) })
      else
        yield* Effect.logWarning(
          `The command /${name} will never run: its name is built in, or not one lower-case word`
        )
    }
  })
  return addTo("Commands.layer", Commands, sharedCommands, add)
}

/** The host's own slash commands. */
export class Commands extends Context.Reference<Commands>()("postrider/Commands", {
  defaultValue: (): Array<ChatCommand> => []
}) {
  /** Adds commands, which may need services. They add up, wherever they are provided. */
  static readonly layer: typeof layer = layer
}

/**
 * The one list of commands that a graph of layers shares.
 * @internal
 */
export const sharedCommands: Layer.Layer<Commands> = oncePerGraph(Commands, (outer) => [...outer])
