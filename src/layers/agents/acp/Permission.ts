import type * as Acp from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Emit } from "../../../services/Agent.js"

const maxDetail = 3000

const detailOf = ({ rawInput, locations }: Acp.ToolCallUpdate): string | undefined => {
  const fields = Predicate.isRecord(rawInput)
    ? Object.entries(rawInput)
    : rawInput
      ? [["input", rawInput] as const]
      : []
  const lines = fields.map(([key, value]) => `${key}: ${Predicate.isString(value) ? value : JSON.stringify(value)}`)
  const detail = (lines.length > 0 ? lines : (locations ?? []).map(({ path }) => path)).join("\n")
  if (detail.length <= maxDetail) return detail || undefined
  return `${detail.slice(0, maxDetail)}\n(and ${detail.length - maxDetail} more characters, not shown)`
}

/** Asks in the chat. An answer covers this one call, so a standing grant or refusal is never chosen. */
export const askPermission = (
  { options, toolCall }: Acp.RequestPermissionRequest,
  title: string,
  emit: Emit
): Effect.Effect<Acp.RequestPermissionOutcome> => {
  const choose = (kind: Acp.PermissionOptionKind): Acp.RequestPermissionOutcome => {
    const option = options.find((offered) => offered.kind === kind)
    return option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" }
  }
  if (choose("allow_once").outcome === "cancelled") {
    return Effect.as(Effect.logWarning("The agent offered no way to allow a tool once; refused"), choose("reject_once"))
  }
  return Effect.map(emit({ type: "permission", title, detail: detailOf(toolCall) }), (answer) =>
    choose(answer === "approved" ? "allow_once" : "reject_once")
  )
}
