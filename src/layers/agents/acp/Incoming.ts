/**
 * What the gateway reads of the messages that an agent sends. As the protocol asks, an optional field that is wrong
 * counts as absent, and so does an item of a list. Other fields are let through unread.
 */
import * as Arr from "effect/Array"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"

const optional = <A, I>(schema: Schema.Schema<A, I>) => {
  const decode = Schema.decodeUnknownOption(schema)
  return Schema.optionalToOptional(Schema.Unknown, Schema.typeSchema(schema), {
    decode: Option.flatMap((value) => decode(value)),
    encode: (value) => value
  })
}

const listOf = <A, I>(schema: Schema.Schema<A, I>) => {
  const decode = Schema.decodeUnknownOption(schema)
  return Schema.transform(Schema.Array(Schema.Unknown), Schema.Array(Schema.typeSchema(schema)), {
    decode: (items) => Arr.filterMap(items, (item) => decode(item)),
    encode: (items) => items
  })
}

const text = optional(Schema.String)
const _meta = optional(Schema.Record({ key: Schema.String, value: Schema.Unknown }))

export const Content = Schema.Union(
  Schema.Struct({ type: Schema.Literal("text"), text: Schema.String }),
  Schema.Struct({ type: Schema.Literal("image", "audio"), data: Schema.String, mimeType: Schema.String }),
  Schema.Struct({ type: Schema.Literal("resource_link"), uri: Schema.String }),
  Schema.Struct({
    type: Schema.Literal("resource"),
    resource: Schema.Union(
      Schema.Struct({ uri: Schema.String, mimeType: text, text: Schema.String }),
      Schema.Struct({ uri: Schema.String, mimeType: text, blob: Schema.String })
    )
  })
)
export type Content = typeof Content.Type

const Diff = Schema.Struct({ type: Schema.Literal("diff"), path: Schema.String, oldText: text, newText: Schema.String })
export type Diff = typeof Diff.Type

/** The first report of a call, or a later one, which has only the fields that have changed. */
export const ToolReport = Schema.Struct({
  toolCallId: Schema.String,
  title: text,
  name: text,
  kind: text,
  status: optional(Schema.Literal("pending", "in_progress", "completed", "failed")),
  content: optional(listOf(Schema.Union(Diff, Schema.Struct({ type: Schema.Literal("content"), content: Content })))),
  locations: optional(listOf(Schema.Struct({ path: Schema.String }))),
  rawInput: Schema.optional(Schema.Unknown),
  _meta
})
export type ToolReport = typeof ToolReport.Type

const Notice = Schema.Struct({ severity: Schema.String, title: Schema.NonEmptyString, description: text })
export type Notice = typeof Notice.Type

const PlanEntry = Schema.Struct({
  content: Schema.String,
  status: Schema.Literal("pending", "in_progress", "completed")
})
export type PlanEntry = typeof PlanEntry.Type

export const Commands = listOf(Schema.Struct({ name: Schema.String, description: Schema.String }))

const Value = Schema.Struct({ value: Schema.String, name: Schema.String })

/** Only an option that is chosen from a list can be a model or a mode. */
const ConfigOptions = listOf(
  Schema.Struct({
    id: Schema.String,
    category: text,
    currentValue: Schema.String,
    options: listOf(Schema.Union(Value, Schema.Struct({ options: listOf(Value) })))
  })
)

/** What a session can be set to, as the answer to `session/new`, `session/resume` or `session/load` has it. */
export const Offers = Schema.Struct({
  modes: optional(
    Schema.Struct({
      currentModeId: Schema.String,
      availableModes: listOf(Schema.Struct({ id: Schema.String, name: Schema.String }))
    })
  ),
  /** It has left the protocol, but Gemini CLI has nothing else. */
  models: optional(
    Schema.Struct({
      currentModelId: Schema.String,
      availableModels: listOf(Schema.Struct({ modelId: Schema.String, name: Schema.String }))
    })
  ),
  configOptions: optional(ConfigOptions)
})
export type Offers = typeof Offers.Type

const update = <const Kinds extends readonly [string, ...Array<string>], Fields extends Schema.Struct.Fields>(
  kinds: Kinds,
  fields: Fields
) => Schema.Struct({ sessionUpdate: Schema.Literal(...kinds), ...fields })

const SessionUpdate = Schema.Union(
  update(["agent_message_chunk"], { content: Content, messageId: text, _meta }),
  update(["user_message_chunk", "agent_thought_chunk"], {}),
  update(["tool_call", "tool_call_update"], ToolReport.fields),
  update(["plan"], { entries: listOf(PlanEntry) }),
  update(["notice"], Notice.fields),
  update(["compaction_update"], { status: Schema.String, error: text }),
  update(["available_commands_update"], { availableCommands: Commands }),
  update(["current_mode_update"], { currentModeId: Schema.String }),
  update(["config_option_update"], { configOptions: ConfigOptions }),
  update(["usage_update"], {
    used: Schema.NonNegative,
    size: Schema.NonNegative,
    cost: optional(Schema.Struct({ amount: Schema.Number, currency: Schema.String }))
  }),
  update(["session_info_update"], { _meta })
)
export type SessionUpdate = typeof SessionUpdate.Type

const decodeUpdate = Schema.decodeUnknownOption(SessionUpdate)

/** As JSON gives it, with no promise about what any field holds. */
type Unread<Key extends string> = { readonly [K in Key]?: unknown } | null | undefined

/** Nearly every update is a piece of text, and looking at that by hand takes a tenth of the time. */
const isPlainChunk = (value: unknown): value is SessionUpdate => {
  const chunk: Unread<"sessionUpdate" | "content" | "messageId" | "_meta"> = value ?? undefined
  if (chunk?.sessionUpdate === "agent_thought_chunk") return true
  const content: Unread<"type" | "text"> = chunk?.content ?? undefined
  const isText = content?.type === "text" && typeof content.text === "string"
  return (
    isText &&
    chunk?.sessionUpdate === "agent_message_chunk" &&
    !chunk._meta &&
    typeof (chunk.messageId ?? "") === "string"
  )
}

/** Undefined for an update that is wrong, or of a kind that the gateway has no use for. */
export const readUpdate = (value: unknown): SessionUpdate | undefined =>
  isPlainChunk(value) ? value : Option.getOrUndefined(decodeUpdate(value))

export const PermissionParams = Schema.Struct({
  toolCall: ToolReport,
  options: Schema.Array(Schema.Struct({ optionId: Schema.String, kind: Schema.String }))
})
export type PermissionParams = typeof PermissionParams.Type

/** `Form.ts` reads the fields themselves. */
export const Form = Schema.Struct({
  description: text,
  properties: optional(
    Schema.Record({ key: Schema.String, value: Schema.Record({ key: Schema.String, value: Schema.Unknown }) })
  ),
  required: optional(Schema.Array(Schema.String))
})
export type Form = typeof Form.Type

export const ElicitationParams = Schema.Struct({
  mode: Schema.String,
  message: Schema.String,
  requestedSchema: optional(Form),
  url: text
})
export type ElicitationParams = typeof ElicitationParams.Type
