import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { Lifecycle, type Listener } from "../../services/Lifecycle.js"

/**
 * Logs turns and deliveries through the Effect logger, with their ids as annotations and never with message text.
 * Trouble is a warning; the ordinary steps are logged at `level`.
 */
export const layer = ({
  level = "info"
}: {
  readonly level?: "info" | "debug" | "none"
} = {}): Layer.Layer<Lifecycle> => {
  const log = (message: string, isTrouble: boolean, fields: Record<string, unknown>) => {
    const line = isTrouble
      ? Effect.logWarning(message)
      : level === "info"
        ? Effect.logInfo(message)
        : Effect.logDebug(message)
    return Effect.annotateLogs(
      line,
      Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined))
    )
  }
  const isQuiet = level === "none"
  // A failed turn or delivery is logged as trouble where it happens.
  const onTaskLifecycle: Listener["onTaskLifecycle"] = (event) => {
    const { type, channelName, chatId, turnId, attempt } = event
    const reason = type === "cancelled" ? event.reason : type === "failed" ? event.error : undefined
    return log(`turn ${type}`, false, { channel: channelName, chatId, turnId, attempt, reason })
  }
  return Lifecycle.listener({
    name: "The log listener",
    textChunks: false,
    onTaskLifecycle: isQuiet ? undefined : onTaskLifecycle,
    onReceive: ({ type, channelName, chatId, inboxId, reason }) => {
      if (isQuiet && type !== "refused") return
      return log(`message ${type}`, type === "refused", { channel: channelName, chatId, inboxId, reason })
    },
    onDelivery: ({ type, channelName, chatId, intentId, platformMessageIds, failure }) => {
      if (type === "queued" || type === "part_sent") return
      const isTrouble = type === "failed" || type === "parked" || failure?.kind === "auth"
      if (isQuiet && !isTrouble) return
      const reason = failure && `${failure.kind}: ${failure.message}`
      return log(`send ${type}`, isTrouble, {
        channel: channelName,
        chatId,
        intentId,
        messageIds: platformMessageIds.join(",") || undefined,
        reason
      })
    }
  })
}
