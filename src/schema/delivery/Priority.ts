/** Who goes first when a platform's rate cannot serve everyone. */
import type { DurableSendIntent } from "../Intent.js"

/** In order. `preview` is the first of an answer, and `extra` is a further one, typing, or a sign that a message waits. */
export const priorities = ["urgent", "answer", "preview", "extra", "bulk"] as const
export type Priority = (typeof priorities)[number]

export const goesBefore = (a: Priority, b: Priority): boolean => priorities.indexOf(a) < priorities.indexOf(b)

/** A message is bulk unless it is part of a conversation, in which somebody is waiting for it. */
export const priorityOf = ({ message: { relation }, answersCommand, liveState }: DurableSendIntent): Priority => {
  if (answersCommand) return "urgent"
  if (relation?.kind === "reply" || relation?.kind === "followup") return "answer"
  if (relation?.kind === "system" && relation.reason === "approval") return "urgent"
  if (relation?.kind === "system" && relation.reason === "error") return "answer"
  return liveState || relation?.reason === "message_tool" ? "answer" : "bulk"
}

export const isBroadcast = (intent: DurableSendIntent): boolean =>
  intent.message.relation?.kind === "broadcast" && priorityOf(intent) === "bulk"
