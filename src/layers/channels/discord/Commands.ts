/** The gateway's commands as Discord's slash commands. Any others that the application has are left as they are. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import {
  apiPath,
  type ChannelError,
  type ChannelStore,
  firstCharacters,
  type JsonApi,
  type MenuCommand,
  postsNothing,
  readAs
} from "../../../channel-message.js"
import { type Application, type Interaction, InteractionType } from "./Payloads.js"

export interface SlashCommands {
  readonly set: (menu: ReadonlyArray<MenuCommand>) => Effect.Effect<void, ChannelError>
  /** The command as it would have been typed. Undefined for an interaction that is no command of ours. */
  readonly textOf: (interaction: Interaction) => Effect.Effect<string | undefined, ChannelError>
}

/** Every command of ours has just this option, and is known by it. */
const words = { type: 3, name: "text", description: "What follows the command, if anything" }

/** In servers, and in the bot's direct chat. */
const contexts = [0, 1]

const mostCommands = 100

const Registered = Schema.Array(Schema.Record({ key: Schema.String, value: Schema.Unknown }))

const isOurs = readAs(
  Schema.Struct({ options: Schema.Tuple(Schema.Struct({ description: Schema.Literal(words.description) })) })
)

const summary = (commands: ReadonlyArray<{ readonly name?: unknown; readonly description?: unknown }>) =>
  commands
    .map(({ name, description }) => JSON.stringify([name, description]))
    .sort()
    .join()

export const makeSlashCommands = (
  api: JsonApi,
  store: ChannelStore,
  application: Effect.Effect<Application, ChannelError>
): SlashCommands => ({
  set: Effect.fnUntraced(function* (menu) {
    const path = apiPath`/applications/${(yield* application).id}/commands`
    const registered = yield* api(Registered, { method: "GET", path, query: { with_localizations: true } })
    const others = registered.filter((command) => !isOurs(command))
    const ours = menu
      .filter(({ name }) => /^[-_a-z0-9]{1,32}$/.test(name) && !others.some((other) => other.name === name))
      .slice(0, Math.max(0, mostCommands - others.length))
      .map(({ name, description }) => ({
        name,
        description: firstCharacters(description.trim(), 100) || name,
        options: [words],
        contexts
      }))
    yield* store.set("commands", ours.map(({ name }) => name).join(), Number.POSITIVE_INFINITY)
    if (summary(ours) === summary(registered.filter((command) => isOurs(command)))) return
    yield* api(Schema.Unknown, { method: "PUT", path, json: [...others, ...ours] })
  }, postsNothing),

  textOf: ({ type, data: { name, options } }) =>
    type !== InteractionType.command || name === undefined
      ? Effect.succeed(undefined)
      : Effect.map(store.get("commands"), (names) =>
          names?.split(",").includes(name)
            ? [`/${name}`, ...options.map(({ value }) => value).filter(Predicate.isString)].join(" ")
            : undefined
        )
})
