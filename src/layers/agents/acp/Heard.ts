/** All that can come from an agent for a turn to act on. */
import type * as Acp from "@agentclientprotocol/sdk"
import * as Deferred from "effect/Deferred"
import * as Exit from "effect/Exit"

/** What an agent says or does, as against a change in the state of its session. */
export type Output =
  | { readonly type: "content"; readonly content: Acp.ContentBlock; readonly messageId: string | undefined }
  | { readonly type: "tool_call"; readonly update: Acp.ToolCallUpdate; readonly isNew: boolean }
  | { readonly type: "plan"; readonly entries: ReadonlyArray<Acp.PlanEntry> }
  | { readonly type: "notice"; readonly notice: Acp.Notice }
  | { readonly type: "compacted" }
  /** The turn has failed, and its last message is the error. */
  | { readonly type: "failed" }

/** Something that the agent waits for. The first to complete `response` has answered it. */
export type AgentRequest =
  | {
      readonly type: "permission"
      readonly params: Acp.RequestPermissionRequest
      readonly response: Deferred.Deferred<Acp.RequestPermissionResponse>
    }
  | {
      readonly type: "elicitation"
      readonly params: Acp.CreateElicitationRequest
      readonly response: Deferred.Deferred<Acp.CreateElicitationResponse>
    }

export type Heard = Output | AgentRequest

export const isRequest = (heard: Heard): heard is AgentRequest => "response" in heard

/** Tells the agent that no answer will come. It does nothing to output, or to a request that has been answered. */
export const dismiss = (heard: Heard): void => {
  if (heard.type === "permission")
    Deferred.unsafeDone<Acp.RequestPermissionResponse, never>(
      heard.response,
      Exit.succeed({ outcome: { outcome: "cancelled" } })
    )
  if (heard.type === "elicitation")
    Deferred.unsafeDone<Acp.CreateElicitationResponse, never>(heard.response, Exit.succeed({ action: "cancel" }))
}

/** The words in it, if it is text. */
export const textOf = (heard: Heard): string | undefined =>
  heard.type === "content" && heard.content.type === "text" ? heard.content.text : undefined

/** Whether it is worth a turn. The end of an earlier tool call is not, nor is an empty chunk that carries figures. */
export const needsTurn = (heard: Heard): boolean =>
  isRequest(heard) ||
  (heard.type === "tool_call" ? heard.isNew : heard.type === "content" && textOf(heard)?.trim() !== "")
