import * as Duration from "effect/Duration"
import * as Option from "effect/Option"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { ownCommands } from "./Command.js"
import { Emoji } from "./text/Emoji.js"
import { WordSettings } from "./WordSettings.js"
import type { Words } from "./Words.js"

/** A platform's id. People write them as numbers too. */
export const PlatformId = Schema.transform(
  Schema.Union(Schema.NonEmptyString, Schema.Int).annotations({
    identifier: "PlatformId",
    message: () => ({ message: "Expected an id, as text or a whole number", override: true })
  }),
  Schema.String,
  { decode: String, encode: (id) => id }
)

/** A credential. Declaring a setting with this keeps its value out of every log, error, row, prompt and chat. */
export const Secret = Schema.Redacted(Schema.Trim.pipe(Schema.nonEmptyString()))

/** The path of a file or folder. In a config file it may start with `~`, or be relative to that file. */
export const FilePath = Schema.NonEmptyString.annotations({ identifier: "FilePath", description: "a path" })

/** An http or https address, with no slash at its end. */
export const BaseUrl = Schema.transform(
  Schema.String.pipe(
    Schema.filter((url) => /^https?:\/\//.test(url) && URL.canParse(url), {
      message: () => "Expected an address that starts with http:// or https://",
      jsonSchema: { format: "uri" }
    })
  ),
  Schema.String,
  { decode: (url) => url.replace(/\/+$/, ""), encode: (url) => url }
)

const units: ReadonlyArray<readonly [RegExp, number]> = [
  [/^(ms|millis?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 604_800_000]
]

/** One amount with its unit. */
const parsePart = (part: string): Option.Option<Duration.Duration> => {
  const [, amount, name = ""] = /^(\d+(?:\.\d+)?)\s*([a-z]+)\s*$/.exec(part) ?? []
  const unit = Option.fromNullable(units.find(([names]) => names.test(name)))
  return Option.map(unit, ([, ms]) => Duration.millis(Number(amount) * ms))
}

const parseDuration = (input: string): Option.Option<Duration.Duration> => {
  const parts = input
    .trim()
    .toLowerCase()
    .split(/(?<=[a-z] ?)(?=\d)/)
  return Option.map(Option.all(parts.map(parsePart)), (all) => all.reduce((sum, part) => Duration.sum(sum, part)))
}

const durationHint = 'Expected a length of time with its unit, such as "30 minutes" or "90s"'

/** `30 minutes`, `90s`, `1h30m`. A bare number is refused, since it does not say its unit. */
export const TimeSpan = Schema.transformOrFail(
  Schema.String.annotations({ message: () => durationHint }),
  Schema.DurationFromSelf,
  {
    decode: (input, _, ast) =>
      ParseResult.fromOption(parseDuration(input), () => new ParseResult.Type(ast, input, durationHint)),
    encode: (duration) => ParseResult.succeed(`${Duration.toMillis(duration)} ms`)
  }
)

/** A setting that takes `value` when it is left out or left empty. */
export const withDefault = <A, I>(
  schema: Schema.Schema<A, I>,
  value: NoInfer<A>
): Schema.optionalWith<Schema.Schema<A, I>, { default: () => A; nullable: true }> =>
  Schema.optionalWith(schema, { default: () => value, nullable: true })

export interface ChannelIdentityConfig {
  readonly id?: string
  readonly displayName?: string
  readonly description?: string
}

export interface ChannelMemoryScopeConfig {
  readonly namespace?: string
  readonly mode?: "metadata-only"
}

/** The settings that every channel has, whatever its platform. */
export const ChannelSettings = Schema.Struct({
  senderPolicy: withDefault(Schema.Literal("pairing", "allowlist", "open"), "pairing"),
  allowedUsers: withDefault(Schema.Array(PlatformId), []),
  operators: withDefault(Schema.Array(PlatformId), []),
  groupPolicy: withDefault(Schema.Literal("allowlist", "open", "disabled"), "allowlist"),
  groups: withDefault(
    Schema.Record({
      key: Schema.String,
      value: Schema.NullOr(Schema.Struct({ requireMention: Schema.optional(Schema.Boolean) }))
    }),
    {}
  ),
  groupHistoryLimit: withDefault(Schema.Int.pipe(Schema.between(0, 100)), 0),
  allowBots: withDefault(Schema.Literal(false, true, "mentions"), false),
  sessionScope: withDefault(Schema.Literal("user", "thread", "single"), "user"),
  dispatchMode: withDefault(Schema.Literal("collect", "followup", "steer", "inject"), "collect"),
  streaming: Schema.optional(Schema.Literal("partial", "block", "progress", "native", "off")),
  typing: withDefault(Schema.Boolean, true),
  /** The reaction on a message that has to wait for another's turn. */
  waitingReaction: withDefault(Schema.Union(Emoji, Schema.Literal(false)), "👀"),
  pacing: withDefault(Schema.Boolean, true),
  /** Lets the agent's text notify a whole room or a role. */
  allowMassMentions: withDefault(Schema.Boolean, false),
  onUnknown: withDefault(Schema.Literal("resend", "park"), "resend"),
  turnTimeout: withDefault(TimeSpan, Duration.minutes(30)),
  /** A session that nobody has used for this long is cleared. */
  sessionIdleTimeout: Schema.optional(TimeSpan),
  instructions: Schema.optional(Schema.String),
  /** Which of the gateway's own commands the channel has. All of them if absent. */
  commands: Schema.optional(Schema.Union(Schema.Boolean, Schema.Array(Schema.Literal(...ownCommands)))),
  words: Schema.optional(WordSettings),
  // Read leniently by `deriveIdentity`: a wrong field warns and takes its default.
  identity: Schema.optional(Schema.Unknown),
  memoryScope: Schema.optional(Schema.Unknown)
})
export type ChannelSettings = typeof ChannelSettings.Type

/** `ChannelSettings` as they are written. */
export type ChannelSettingsInput = Omit<typeof ChannelSettings.Encoded, "identity" | "memoryScope" | "words"> & {
  readonly words?: Words
  readonly identity?: ChannelIdentityConfig
  readonly memoryScope?: ChannelMemoryScopeConfig
}
