/** Keeps a platform's command menu the same as the gateway's own list. */
import * as Effect from "effect/Effect"
import { commandMenu } from "../../../schema/Command.js"
import { mayWorkLater } from "../../../schema/Failure.js"
import type { ChatCommand } from "../../Commands.js"
import type { OpenChannel } from "../channels/OpenChannels.js"

/** It looks again every minute, since a call may have failed, and a layer that is built later may add commands. */
export const keepCommandMenu = (channel: OpenChannel, hostCommands: ReadonlyArray<ChatCommand>): Effect.Effect<void> =>
  Effect.gen(function* () {
    const setCommands = channel.adapter.receive?.((receive) => receive.setCommands)
    if (setCommands === undefined) return
    // Commands are only ever added, so their number tells whether the menu is up to date.
    let offered: number | undefined
    while (true) {
      const count = hostCommands.length
      if (count !== offered) {
        const result = yield* Effect.either(
          channel.call(() => setCommands(commandMenu(hostCommands, channel.settings)))
        )
        if (result._tag === "Right" || !mayWorkLater(result.left)) offered = count
        if (result._tag === "Left" && !mayWorkLater(result.left))
          yield* Effect.logWarning(`${channel.name} has no command menu: ${result.left.message}`)
      }
      yield* Effect.sleep("1 minute")
    }
  })
