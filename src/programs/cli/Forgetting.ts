/** `postrider export` and `postrider erase`. */
import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { Erased, Subject } from "../../schema/forgetting/Subject.js"
import { idsIn } from "../../schema/Route.js"
import { oneLine } from "../../schema/text/Plain.js"
import { Conversations } from "../../services/Conversations.js"
import { exportData } from "../../services/internal/forgetting/Export.js"
import { byChannel } from "../../services/internal/forgetting/People.js"
import { Ownership } from "../../services/Ownership.js"
import { State } from "../../services/State.js"
import { answeringLayer } from "../gateway/Answering.js"
import { foundation } from "../gateway/Gateway.js"
import { keptAgents } from "../gateway/Keepers.js"
import { runningGateway } from "../http/GatewayFiles.js"
import { CommandFailed, exitCodes } from "./ExitCodes.js"
import { callGateway } from "./GatewayCall.js"
import { type ConfigSource, config, flag, json, optionalText, withConfig, withStore } from "./Options.js"
import { print, withProgress } from "./Output.js"

const whose = {
  config,
  channel: Args.text({ name: "channel" }).pipe(Args.optional, Args.map(Option.getOrUndefined)),
  person: optionalText("person", "A person, by their id on the platform. With no channel, by their name under people."),
  chat: optionalText("chat", "A chat, with all of its threads."),
  all: flag("all", "The whole channel.")
}

const subjectIn = ({ channel, person, chat, all }: Command.Command.ParseConfig<typeof whose>) =>
  Effect.mapError(
    Schema.decode(Subject)({ channel, person, chat, all: all || undefined }),
    () =>
      new CommandFailed({
        message: "Give a channel and just one of --person, --chat and --all, or else --person with a name.",
        code: exitCodes.wrongUse
      })
  )

export const exportCommand = Command.make("export", { ...whose, json }, (options) =>
  Effect.gen(function* () {
    const subject = yield* subjectIn(options)
    // The people can be checked only against the channels, so a name takes the whole config.
    const known = subject.channel === undefined ? yield* withConfig(options, Effect.succeed) : { people: {} }
    const routes = { idsOf: (name: string) => Effect.succeed(idsIn(known, name)) }
    const exported = Effect.flatMap(State, (state) =>
      Effect.flatMap(byChannel(state, routes, [subject]), (parts) => exportData(state, parts))
    )
    yield* Console.log(JSON.stringify(yield* withStore(options, exported), undefined, 2))
  })
).pipe(Command.withDescription("Print all that is stored of a person, a chat or a channel, as JSON."))

const eraseHere = (source: ConfigSource, subject: Subject) =>
  withConfig({ config: source }, (loaded) =>
    Effect.provide(
      Conversations.erase(subject),
      Conversations.layer.pipe(
        Layer.provide(answeringLayer({ ...loaded, keepersIn: undefined })),
        Layer.provide(Ownership.layerGuest),
        Layer.provide(foundation(loaded))
      )
    )
  )

const eraseTimeoutMs = 300_000

/** A gateway that runs has the agent, and can watch its turns end. So it does the erasing, if it can be reached. */
const eraseAnywhere = Effect.fnUntraced(function* (source: ConfigSource, subject: Subject) {
  const loaded = yield* withConfig({ config: source, only: ["state", "http"] }, Effect.succeed)
  const gateway = yield* runningGateway(loaded)
  if (gateway === undefined) {
    // An agent that works on would keep its session, and write it out again after it had been deleted.
    const [kept] = yield* keptAgents(loaded.state)
    if (kept === undefined) return yield* eraseHere(source, subject)
    const message = `Nothing was erased: the agent "${kept.agent}" is still running with no gateway. Start the gateway, or run \`postrider stop\`, and then run this again.`
    return yield* new CommandFailed({ message })
  }
  return yield* Effect.mapError(
    callGateway(gateway, "/api/erase", Erased, subject, eraseTimeoutMs),
    (why) => new CommandFailed({ message: `The gateway has not confirmed the erasure: ${why}\nRun this again.` })
  )
})

const narrate = ({ inbox, outbox, entries, agentSessions }: Erased) => {
  if (inbox + outbox + entries === 0) return "Nothing was stored under that name or id."
  const kept = agentSessions.filter(({ deleted }) => !deleted)
  return [
    `Erased: ${inbox} from the inbox, ${outbox} from the outbox, and ${entries} other values.`,
    `Agent sessions deleted: ${agentSessions.length - kept.length} of ${agentSessions.length}.`,
    ...kept.map(({ sessionId, reason }) => oneLine(`Not deleted: ${sessionId} (${reason})`))
  ].join("\n")
}

export const erase = Command.make("erase", { ...whose, json }, (options) =>
  subjectIn(options).pipe(
    Effect.flatMap((subject) => eraseAnywhere(options.config, subject)),
    withProgress(() => "Erasing"),
    Effect.flatMap((erased) => print(options.json, erased, narrate))
  )
).pipe(Command.withDescription("Erase all that is stored of a person, a chat or a channel. It cannot be undone."))
