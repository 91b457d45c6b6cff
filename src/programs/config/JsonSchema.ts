import * as JSONSchema from "effect/JSONSchema"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import type { ChannelDefinition } from "../../layers/channels/sdk/Definition.js"
import { ChannelSettings } from "../../schema/Config.js"
import { ChannelEntry, ConfigFile } from "./ConfigFile.js"

const text = Schema.optional(Schema.String)

const commonFields = {
  ...ChannelSettings.fields,
  agent: ChannelEntry.fields.agent,
  identity: Schema.optional(Schema.Struct({ id: text, displayName: text, description: text })),
  memoryScope: Schema.optional(
    Schema.Struct({ namespace: text, mode: Schema.optional(Schema.Literal("metadata-only")) })
  )
}

const variable = { $ref: "#/$defs/Variable" }

/** Any setting may be `$NAME`, whatever its type. A `type` stays fixed, since it chooses the other keys. */
const allowVariables = (node: unknown): unknown => {
  if (Array.isArray(node)) return node.map(allowVariables)
  if (!Predicate.isRecord(node)) return node
  const widen = (setting: unknown, key: string) =>
    key === "type" ? setting : { anyOf: [allowVariables(setting), variable] }
  return Record.map(node, (value, keyword) =>
    keyword === "properties" && Predicate.isRecord(value) ? Record.map(value, widen) : allowVariables(value)
  )
}

/** The JSON Schema of a config file that may use these platforms, for editors to complete and check it. */
export const configJsonSchema = (definitions: ReadonlyArray<ChannelDefinition>): Record<string, unknown> => {
  const $defs: Record<string, JSONSchema.JsonSchema7> = {}
  const convert = (fields: Schema.Struct.Fields) =>
    allowVariables(JSONSchema.fromAST(Schema.Struct(fields).ast, { definitions: $defs }))

  const platforms = definitions.map(({ type, fields }) => ({
    if: { required: ["type"], properties: { type: { const: type } } },
    // oxlint-disable-next-line unicorn/no-thenable -- JSON Schema's keyword
    then: convert({ type: Schema.Literal(type), ...fields, ...commonFields })
  }))
  const channel = {
    type: "object",
    required: ["type"],
    properties: { type: { type: "string", examples: definitions.map(({ type }) => type) } },
    allOf: platforms
  }
  const root = convert(ConfigFile.fields)
  const properties = Predicate.isRecord(root) && Predicate.isRecord(root.properties) ? root.properties : {}
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "Postrider config",
    type: "object",
    properties: { ...properties, channels: { type: ["object", "null"], additionalProperties: channel } },
    additionalProperties: false,
    $defs: { ...$defs, Variable: { type: "string", pattern: "\\$\\{?[A-Za-z_]" } }
  }
}
