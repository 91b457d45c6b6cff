/** All that can come from an agent for a turn to act on. */
import type * as Acp from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import {
  type Content,
  ElicitationParams,
  type Notice,
  PermissionParams,
  type PlanEntry,
  type ToolReport
} from "./Incoming.js"
import { errorCodes, type Request } from "./Rpc.js"

/** What an agent says or does, as against a change in the state of its session. */
export type Output =
  | { readonly type: "content"; readonly content: Content; readonly messageId: string | undefined }
  | { readonly type: "tool_call"; readonly update: ToolReport; readonly isNew: boolean }
  | { readonly type: "plan"; readonly entries: ReadonlyArray<PlanEntry> }
  | { readonly type: "notice"; readonly notice: Notice }
  | { readonly type: "compacted" }
  /** The turn has failed, and its last message is the error. */
  | { readonly type: "failed" }

export interface Reply<Response> {
  /** No other request of any process has this. */
  readonly id: string
  /** Only the first call has any effect. */
  readonly respond: (response: Response) => void
  readonly isAnswered: () => boolean
  readonly answered: Effect.Effect<void>
}

/** Something that the agent waits for. */
export type AgentRequest =
  | ({ readonly type: "permission"; readonly params: PermissionParams } & Reply<Acp.RequestPermissionResponse>)
  | ({ readonly type: "elicitation"; readonly params: ElicitationParams } & Reply<Acp.CreateElicitationResponse>)

export type Heard = Output | AgentRequest

export const isRequest = (heard: Heard): heard is AgentRequest => "respond" in heard

const decodePermission = Schema.decodeUnknownOption(PermissionParams)
const decodeElicitation = Schema.decodeUnknownOption(ElicitationParams)

/** Undefined for a request that the gateway does not serve, which is then refused. */
export const readRequest = ({ method, params, line, answer }: Request, processId: string): AgentRequest | undefined => {
  const latch = Effect.unsafeMakeLatch()
  let isAnswered = false
  const reply: Reply<unknown> = {
    id: `${processId} ${line}`,
    respond: (result) => {
      if (!isAnswered) answer({ result })
      isAnswered = true
      latch.unsafeOpen()
    },
    isAnswered: () => isAnswered,
    answered: latch.await
  }
  const read: Option.Option<AgentRequest> | false =
    method === "session/request_permission"
      ? Option.map(decodePermission(params), (params) => ({ type: "permission", params, ...reply }))
      : method === "elicitation/create" &&
        Option.map(decodeElicitation(params), (params) => ({ type: "elicitation", params, ...reply }))
  if (read && Option.isSome(read)) return read.value
  const error = read
    ? { code: errorCodes.invalidParams, message: "Invalid params" }
    : { code: errorCodes.methodNotFound, message: "Method not found" }
  answer({ error })
  return undefined
}

/** Tells the agent that no answer will come. It does nothing to output, or to a request that has been answered. */
export const dismiss = (heard: Heard): void => {
  if (heard.type === "permission") heard.respond({ outcome: { outcome: "cancelled" } })
  if (heard.type === "elicitation") heard.respond({ action: "cancel" })
}

/** The words in it, if it is text. */
export const textOf = (heard: Heard): string | undefined =>
  heard.type === "content" && heard.content.type === "text" ? heard.content.text : undefined

/** Whether it is worth a turn. The end of an earlier tool call is not, nor is an empty chunk that carries figures. */
export const needsTurn = (heard: Heard): boolean =>
  isRequest(heard) ||
  (heard.type === "tool_call" ? heard.isNew : heard.type === "content" && textOf(heard)?.trim() !== "")
