import { existsSync } from "node:fs"
import { mkdir, writeFile } from "node:fs/promises"
import { dirname, relative } from "node:path"
import { createInterface } from "node:readline"
import { fileURLToPath } from "node:url"
import * as Command from "@effect/cli/Command"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { stringify } from "yaml"
import { builtInChannels } from "../../layers/channels/Registry.js"
import { describe } from "../../schema/Failure.js"
import { loadChannelType } from "../config/ChannelTypes.js"
import { resolvePath } from "../config/Conform.js"
import { defaultConfigNames } from "../config/Load.js"
import { CommandFailed } from "./ExitCodes.js"
import { type Ask, askAgent, chatInstructions } from "./InitAgent.js"
import { agent, configFile, flag, optionalText } from "./Options.js"

/** The build puts it beside the command. */
const schemaFile = fileURLToPath(new URL("postrider.schema.json", import.meta.url))

/** Answers come from a terminal or a pipe. An empty line, or the end of the input, takes the default. */
const asking = Effect.map(
  Effect.acquireRelease(
    Effect.sync(() => createInterface({ input: process.stdin })),
    (input) => Effect.sync(() => input.close())
  ),
  (input): Ask => {
    const lines = input[Symbol.asyncIterator]()
    return (question, fallback) =>
      Effect.promise(async () => {
        process.stderr.write(`${question}${fallback && ` [${fallback}]`}: `)
        const line = await lines.next()
        if (line.done || !process.stdin.isTTY) process.stderr.write("\n")
        return (line.done ? "" : line.value.trim()) || fallback
      })
  }
)

const takingDefaults: Ask = (_, fallback) => Effect.succeed(fallback)

const isVariable = (value: unknown): value is string => Predicate.isString(value) && /^\$\w+$/.test(value)

/** A platform's least settings. Credentials stay `$NAMES`, and the rest is asked for. */
const askSettings = Effect.fnUntraced(function* (ask: Ask, example: Readonly<Record<string, unknown>>) {
  const settings = { ...example }
  for (const [key, value] of Object.entries(example)) {
    if (Array.isArray(value)) settings[key] = (yield* ask(key, value.join(", "))).split(/[\s,]+/)
    else if (Predicate.isString(value) && !isVariable(value)) settings[key] = yield* ask(key, value)
  }
  return settings
})

const nextSteps = (file: string | undefined, variables: ReadonlyArray<string>, isKnown: boolean) => {
  const run = (words: string) => `  postrider ${words}${file === undefined ? "" : ` --config ${JSON.stringify(file)}`}`
  const pairing = [
    "Then write to the bot. It answers with a code, and this lets you in:",
    run("pairing approve <code>")
  ]
  return [
    "Next:",
    ...variables.map((name) => `  export ${name.slice(1)}=...`),
    run("doctor"),
    run("serve"),
    ...(isKnown ? ["Then write to the bot."] : pairing)
  ].join("\n")
}

const parameters = {
  config: configFile,
  agent,
  platform: optionalText("platform", "The chat platform, such as telegram."),
  user: optionalText("user", "Your own id on that platform. It is let in, and may approve the agent's requests."),
  yes: flag("yes", "Ask nothing, and take the defaults."),
  force: flag("force", "Replace a config that exists.")
}

export const init = Command.make("init", parameters, (options) =>
  Effect.gen(function* () {
    const name = options.config ?? defaultConfigNames.find((found) => existsSync(found)) ?? "postrider.yaml"
    const file = resolvePath(name, process.cwd())
    if (existsSync(file) && !options.force)
      return yield* new CommandFailed({ message: `${file} exists already. To replace it, add --force.` })
    const ask = options.yes ? takingDefaults : yield* asking

    if (options.platform === undefined && !options.yes)
      yield* Console.error(`Platforms: ${Object.keys(builtInChannels).join(", ")}`)
    const typed = options.platform ?? (yield* ask("Which platform", "telegram"))
    const { type, about } = yield* loadChannelType(typed, dirname(file), "platform")
    const settings = yield* askSettings(ask, about.example)
    const user = options.user ?? (yield* ask(`Your user id on ${about.title} (leave it empty to pair later)`, ""))
    const answerer = yield* askAgent(ask, options.agent)

    const access = user === "" ? {} : { allowedUsers: [user], operators: [user] }
    const instructions = answerer.type === "acp" ? { instructions: chatInstructions } : {}
    const channel = { type: typed.toLowerCase() === type ? type : typed, ...settings, ...access, ...instructions }
    const document = { agent: answerer, channels: { [type]: channel } }
    const $schema = relative(dirname(file), schemaFile)
    const text = file.endsWith(".json")
      ? `${JSON.stringify({ $schema, ...document }, undefined, 2)}\n`
      : `# yaml-language-server: $schema=${$schema}\n${stringify(document)}`
    yield* Effect.tryPromise({
      try: () => mkdir(dirname(file), { recursive: true }).then(() => writeFile(file, text)),
      catch: (error) => new CommandFailed({ message: `Cannot write ${file}: ${describe(error)}` })
    })
    const variables = [...Object.values(settings), ...Object.values(answerer.env ?? {})].filter(isVariable)
    return yield* Console.log(`Wrote ${file}\n\n${nextSteps(options.config, variables, user !== "")}`)
  }).pipe(Effect.scoped)
).pipe(Command.withDescription("Ask a few questions and write a config. Secrets stay in the environment."))
