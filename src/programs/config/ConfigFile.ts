import * as Duration from "effect/Duration"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import { parseAddress } from "../../layers/state/postgres/Address.js"
import { BaseUrl, FilePath, Secret, TimeSpan, withDefault } from "../../schema/Config.js"
import { DestinationSettings } from "../../schema/Destination.js"
import { HookSet } from "../../schema/Hook.js"
import { RouteTable } from "../../schema/Route.js"
import { ScheduleSettings } from "../../schema/scheduling/Schedule.js"
import { WordSettings } from "../../schema/WordSettings.js"
import { defaultLimits, type LimitValues } from "../../services/Limits.js"

const EchoSettings = Schema.Struct({
  type: Schema.Literal("echo"),
  delayMs: withDefault(Schema.Int.pipe(Schema.between(0, 86_400_000)), 0),
  gradual: Schema.optional(Schema.Boolean)
})

const Text = Schema.Trim.pipe(Schema.nonEmptyString())
const TextByName = Schema.Record({ key: Schema.String, value: Schema.String })

const programFields = {
  command: Text,
  args: withDefault(Schema.Array(Schema.String), []),
  env: withDefault(TextByName, {})
}

/** The keys are those of other MCP clients, so that a server's entry can be copied from its own manual. */
const McpServerSettings = Schema.Union(
  Schema.Struct({ type: Schema.optional(Schema.Literal("stdio")), ...programFields }),
  Schema.Struct({
    type: withDefault(Schema.Literal("http", "sse"), "http"),
    url: BaseUrl.from,
    headers: withDefault(TextByName, {})
  })
)
export type McpServerSettings = typeof McpServerSettings.Type

const McpServers = Schema.Record({ key: Schema.String, value: McpServerSettings }).pipe(
  Schema.filter((servers) => !("postrider" in servers) || 'the name "postrider" is taken by the message tool', {
    jsonSchema: {}
  })
)

const AcpSettings = Schema.Struct({
  type: Schema.Literal("acp"),
  ...programFields,
  cwd: Schema.optional(FilePath),
  model: Schema.optional(Text),
  mode: Schema.optional(Text),
  mcpServers: Schema.optional(McpServers),
  keepFor: Schema.optional(TimeSpan)
})

/** The `agent` of the config, or of one channel. */
export const AgentSettings = Schema.Union(AcpSettings, EchoSettings)
export type AgentSettings = typeof AgentSettings.Type

const Count = Schema.Int.pipe(Schema.nonNegative())
const Size = Schema.Int.pipe(Schema.positive())

const TranscriberSettings = Schema.Union(
  Schema.Struct({
    type: Schema.Literal("openai"),
    url: BaseUrl,
    apiKey: Schema.optional(Secret),
    model: Schema.optional(Text),
    language: Schema.optional(Text),
    timeout: Schema.optional(TimeSpan)
  }),
  Schema.Struct({
    type: Schema.Literal("command"),
    ...programFields,
    timeout: Schema.optional(TimeSpan),
    concurrency: Schema.optional(Size)
  })
)

const Millis = Schema.transform(TimeSpan, Schema.Number, { decode: Duration.toMillis, encode: Duration.millis })

// Every other limit would stop all work at zero.
const mayBeZero: ReadonlyArray<string> = [
  "attachments",
  "botTurns",
  "pairingRequests",
  "reconciliations",
  "reminders",
  "resends"
]

const writtenAs = (limit: string) => limit.replace(/Ms$/, "")

const LimitSettings = Schema.Struct(
  Record.mapEntries(defaultLimits, (_, limit) => {
    const schema = limit.endsWith("Ms") ? Millis : mayBeZero.includes(limit) ? Count : Size
    return [writtenAs(limit), Schema.optional(Schema.make<number, number | string>(schema.ast))]
  })
)

/** `Limits`, with what the config's `limits` changes. */
export const limitsOf = (written: typeof LimitSettings.Type): LimitValues =>
  Record.map(defaultLimits, (value, limit) => written[writtenAs(limit)] ?? value)

const defaultHttp = { host: "127.0.0.1", port: 7433 }

/** What opens the console, the API and the metrics. It has to fit in a header. */
export const GatewayToken = Schema.Redacted(
  Schema.Trim.pipe(
    Schema.pattern(/^[!-~]{16,512}$/, { message: () => "Expected 16 to 512 ASCII characters, with no space" })
  )
)

const HttpSettings = Schema.Struct({
  host: withDefault(Schema.NonEmptyString, defaultHttp.host),
  port: withDefault(Schema.Int.pipe(Schema.between(0, 65_535)), defaultHttp.port),
  token: Schema.optional(GatewayToken)
})

const StateAddress = Schema.Trim.pipe(
  Schema.filter(
    (state) => (/^postgres(ql)?:/.test(state) ? parseAddress(state) !== null : /^(?!.*:\/\/)[^:]/.test(state)),
    {
      message: () => "Expected the path of a SQLite file, or a postgres:// address with its password percent-encoded",
      jsonSchema: {}
    }
  )
)

const Lease = Millis.pipe(
  Schema.filter((ms) => ms >= 2000 && ms <= 600_000, { message: () => "Expected 2s to 10m", jsonSchema: {} })
)

/** `cluster: true`, or its settings. */
const ClusterSettings = Schema.Union(Schema.Boolean, Schema.Struct({ lease: Schema.optional(Lease) }))

const MessageToolSettings = Schema.Struct({
  enabled: withDefault(Schema.Boolean, true),
  destinations: withDefault(Schema.Record({ key: Schema.String, value: DestinationSettings }), {})
})

/** What the loader reads of a channel. The rest of its keys are its platform's. Its `agent` may be a name. */
export const ChannelEntry = Schema.Struct(
  { type: Schema.NonEmptyString, agent: Schema.optional(Schema.Union(AgentSettings, Schema.NonEmptyString)) },
  { key: Schema.String, value: Schema.Unknown }
)

/** The config file. */
export const ConfigFile = Schema.Struct({
  $schema: Schema.optional(Schema.String),
  state: withDefault(StateAddress, "~/.postrider/state.db"),
  cluster: withDefault(ClusterSettings, false),
  http: withDefault(HttpSettings, defaultHttp),
  tracing: withDefault(Schema.Struct({ endpoint: Schema.optional(BaseUrl) }), {}),
  agent: withDefault(AgentSettings, { type: "echo", delayMs: 0 }),
  agents: withDefault(Schema.Record({ key: Schema.String, value: AgentSettings }), {}),
  ...RouteTable.fields,
  transcriber: Schema.optional(TranscriberSettings),
  messageTool: withDefault(MessageToolSettings, { enabled: true, destinations: {} }),
  schedules: withDefault(Schema.Record({ key: Schema.String, value: ScheduleSettings }), {}),
  hooks: withDefault(HookSet, {}),
  alerts: withDefault(Schema.Union(Schema.Boolean, DestinationSettings), true),
  words: Schema.optional(WordSettings),
  limits: withDefault(LimitSettings, {}),
  channels: withDefault(Schema.Record({ key: Schema.String, value: Schema.Unknown }), {})
})
export type ConfigFile = typeof ConfigFile.Type
