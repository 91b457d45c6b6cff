/** The part of the HTTP API that lists and clears sessions. */
import * as HttpApiEndpoint from "@effect/platform/HttpApiEndpoint"
import * as HttpApiGroup from "@effect/platform/HttpApiGroup"
import * as OpenApi from "@effect/platform/OpenApi"
import * as Schema from "effect/Schema"
import { MessageTarget } from "../../../schema/Message.js"
import { SessionInfo } from "../../../schema/SessionInfo.js"
import { Usage } from "../../../schema/Usage.js"

const { get, post } = HttpApiEndpoint
const text = Schema.optional(Schema.String)

export const SessionView = Schema.Struct({
  sessionKey: Schema.String,
  /** Where it was last spoken to. */
  channel: Schema.String,
  target: MessageTarget,
  /** The agent's name in the config, or `default`. */
  agent: Schema.String,
  /** The agent's own session. It has none after it was cleared. */
  sessionId: text,
  title: text,
  model: text,
  mode: text,
  context: SessionInfo.fields.context,
  /** What its turns have used since it was last cleared. */
  usage: Schema.optional(Usage),
  /** Its conversation has been handed to a human. */
  paused: Schema.Boolean,
  /** When it was last used, which may be up to a day too early. */
  at: Schema.Number
}).annotations({ identifier: "SessionView" })
export type SessionView = typeof SessionView.Type

export const sessionApi = HttpApiGroup.make("sessions")
  .add(
    get("list", "/sessions")
      .setUrlParams(Schema.Struct({ channel: text, search: text }))
      .addSuccess(Schema.Struct({ items: Schema.Array(SessionView), total: Schema.Number }))
      .annotate(OpenApi.Summary, "List the 100 sessions that were used last")
  )
  .add(
    post("clear", "/sessions/clear")
      .setPayload(Schema.Struct({ sessionKey: Schema.String }))
      .annotate(OpenApi.Summary, "Cancel a session's work, and have its next message start a new one")
  )
