import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ChannelMessage } from "../schema/Message.js"

/** A slash command of the host's own. It skips the session's queue. After a crash it may run again. */
export interface ChatCommand {
  /** In lower case, without the slash. The built-in names cannot be taken. */
  readonly name: string
  readonly description: string
  /** Text that it returns is the reply. It has a minute. */
  readonly run: (input: {
    readonly args: string
    readonly message: ChannelMessage
    readonly sessionKey: string
  }) => Effect.Effect<string | void, unknown>
}

export class Commands extends Context.Reference<Commands>()("postrider/Commands", {
  defaultValue: (): ReadonlyArray<ChatCommand> => []
}) {
  static readonly layer = (commands: ReadonlyArray<ChatCommand>): Layer.Layer<never> =>
    Layer.succeed(Commands, commands)
}
