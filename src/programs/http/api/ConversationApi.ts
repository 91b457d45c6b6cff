/** The API's part for pausing, exporting and erasing. */
import * as HttpApiEndpoint from "@effect/platform/HttpApiEndpoint"
import * as HttpApiGroup from "@effect/platform/HttpApiGroup"
import * as OpenApi from "@effect/platform/OpenApi"
import * as Schema from "effect/Schema"
import { Erased, Exported, Subject } from "../../../schema/forgetting/Subject.js"
import { ConversationRef, Pause } from "../../../schema/Pause.js"

const { get, post } = HttpApiEndpoint
const strictly = { parseOptions: { onExcessProperty: "error" } } as const

const Changed = Schema.Struct({ changed: Schema.Boolean })

export const conversationApi = HttpApiGroup.make("conversations")
  .add(
    get("paused", "/paused")
      .addSuccess(Schema.Struct({ items: Schema.Array(Pause) }))
      .annotate(OpenApi.Summary, "List the conversations that are paused, the longest first")
  )
  .add(
    post("pause", "/pause")
      .setPayload(ConversationRef.annotations(strictly))
      .addSuccess(Changed)
      .annotate(OpenApi.Summary, "Hand a conversation to a human")
  )
  .add(
    post("unpause", "/unpause")
      .setPayload(ConversationRef.annotations(strictly))
      .addSuccess(Changed)
      .annotate(OpenApi.Summary, "Hand a conversation back to the agent")
  )
  .add(
    post("export", "/export")
      .setPayload(Subject.annotations(strictly))
      .addSuccess(Exported)
      .annotate(OpenApi.Summary, "Get all that is stored of a person, a chat or a channel")
  )
  .add(
    post("erase", "/erase")
      .setPayload(Subject.annotations(strictly))
      .addSuccess(Erased)
      .annotate(OpenApi.Summary, "Erase all that is stored of a person, a chat or a channel")
  )
