/** What a gateway leaves with the keeper, so that the next one can go on where it was. */
import type * as Acp from "@agentclientprotocol/sdk"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { Commands, Offers } from "../Incoming.js"

const Handshake = Schema.declare((about): about is Acp.InitializeResponse =>
  Predicate.hasProperty(about, "protocolVersion")
)

export const processNote = "process"

export const ProcessNote = Schema.Struct({
  id: Schema.String,
  about: Handshake,
  cwd: Schema.optional(Schema.String),
  /** Changes with any setting that only a new process would obey. */
  settings: Schema.String
})
export type ProcessNote = typeof ProcessNote.Type

const Settings = Schema.Struct({ model: Schema.optional(Schema.String), mode: Schema.optional(Schema.String) })

export const sessionNote = (sessionId: string): string => `session ${sessionId}`

/** A session as it was before any of its lines that the keeper holds. */
export const SessionNote = Schema.Struct({
  id: Schema.String,
  key: Schema.String,
  callerId: Schema.String,
  wasPrompted: Schema.optional(Schema.Boolean),
  requested: Settings,
  defaults: Settings,
  ...Offers.fields,
  commands: Schema.optional(Commands),
  context: Schema.optional(Schema.Struct({ used: Schema.Number, size: Schema.Number })),
  cost: Schema.optional(Schema.Number)
})
export type SessionNote = typeof SessionNote.Type

export const TurnNote = Schema.Struct({
  turnId: Schema.String,
  kind: Schema.Literal("prompt", "command", "follow_up"),
  /** The id of its prompt, if it has one. */
  requestId: Schema.optional(Schema.Number),
  /** Once it has ended, its last line. Later lines of its session are not part of it. */
  lastLine: Schema.optional(Schema.Number),
  /** It was too large for its lines to be kept. */
  isLost: Schema.optional(Schema.Boolean)
})
export type TurnNote = typeof TurnNote.Type
