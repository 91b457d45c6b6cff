/** `postrider pause`, `unpause` and `paused`. They work on the store, and a running gateway follows it. */
import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { unknownChannel } from "../../schema/Destination.js"
import { oneLine } from "../../schema/text/Plain.js"
import { allPauses, makePausing, type Pausing } from "../../services/internal/commands/Pausing.js"
import { Inbox } from "../../services/internal/receive/Inbox.js"
import { Ownership } from "../../services/Ownership.js"
import { State } from "../../services/State.js"
import { channelNames } from "../config/Load.js"
import { CommandFailed } from "./ExitCodes.js"
import { config, json, optionalText, withStore } from "./Options.js"
import { localTime, print, table } from "./Output.js"

const conversation = {
  config,
  json,
  channel: Args.text({ name: "channel" }),
  chat: Args.text({ name: "chat" }),
  thread: optionalText("thread", "Only this thread or topic of the chat.")
}

const change = (
  name: keyof Pausing,
  options: Command.Command.ParseConfig<typeof conversation>,
  words: [string, string]
) =>
  withStore(
    options,
    Effect.gen(function* () {
      const { channel, chat, thread } = options
      const pausing = yield* makePausing
      const changed = yield* (yield* State).transact((tx) => pausing[name](tx, { channel, chat, thread }))
      const where = `${thread === undefined ? "" : `thread ${thread} of `}chat ${chat} on ${channel}`
      yield* print(options.json, { changed }, () => oneLine(`${words[changed ? 0 : 1]}: ${where}.`))
    }).pipe(Effect.provide(Layer.provide(Inbox.layer, Ownership.layerGuest)))
  )

export const pause = Command.make("pause", conversation, (options) =>
  Effect.gen(function* () {
    // A pause under a mistyped name would leave the agent answering.
    const mistake = unknownChannel(options.channel, [...(yield* channelNames(options.config)), "console"])
    if (mistake) return yield* new CommandFailed({ message: `Nothing was paused: ${mistake}` })
    return yield* change("pause", options, ["Paused", "Already paused"])
  })
).pipe(
  Command.withDescription("Hand a conversation to a human. Its messages are recorded, and the agent does not answer.")
)

export const unpause = Command.make("unpause", conversation, (options) =>
  change("unpause", options, ["Handed back to the agent", "No pause of its own"])
).pipe(Command.withDescription("Hand a conversation back to the agent, which is then told what was said."))

export const paused = Command.make("paused", { config, json }, (options) =>
  Effect.flatMap(withStore(options, Effect.flatMap(State, allPauses)), (pauses) =>
    print(options.json, pauses, (all) =>
      all.length === 0
        ? "No conversation is paused."
        : table(
            ["CHANNEL", "CHAT", "THREAD", "SINCE"],
            all.map(({ channel, chat, thread, since }) => [channel, chat, thread, localTime(since)])
          )
    )
  )
).pipe(Command.withDescription("List the conversations that are paused."))
