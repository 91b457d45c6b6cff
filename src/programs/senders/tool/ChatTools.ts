/** What the tools for the conversation itself do: react to a message, and read what was said. */
import * as Effect from "effect/Effect"
import type { WatchedTurn } from "../../../layers/agents/acp/Listen.js"
import type { HistoryEntry } from "../../../schema/History.js"
import { shortened } from "../../../schema/text/Plain.js"
import { CallRefused } from "./Callers.js"
import type { InputOf } from "./Definitions.js"

/** A page of long messages must not fill the model's context. */
const longestText = 4000

export const setReaction = ({ chat }: WatchedTurn, { emoji, message_id, remove }: InputOf<"set_reaction">) =>
  Effect.as(chat.react(emoji, { messageId: message_id, remove }), remove ? "Removed." : "Reacted.")

/** Each message is one line of JSON, so that no text in it can pass for another message or another speaker. */
const lineOf = ({ id, speaker, text, files, at }: HistoryEntry) =>
  JSON.stringify({
    id,
    at: new Date(at),
    ...(speaker === undefined ? { yours: true } : { from: speaker }),
    text: shortened(text, longestText),
    files: files.length > 0 ? files : undefined
  })

export const readHistory = Effect.fnUntraced(function* ({ chat }: WatchedTurn, input: InputOf<"read_history">) {
  const before = input.before === undefined ? undefined : Date.parse(input.before)
  if (Number.isNaN(before)) return yield* new CallRefused({ message: "before must be the `at` of a message." })
  const entries = yield* chat.history({ limit: input.limit, before })
  return entries.map(lineOf).join("\n") || "There are no such messages."
})
