/** Inline keyboards. A button carries 64 bytes, so a longer command is stored, and the button carries its key. */
import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import type { ChannelError, ChannelStore, MessageButton } from "../../../channel-message.js"

const maxDataBytes = 64
const stored = "button:"

const dataOf = (store: ChannelStore, command: string): Effect.Effect<string, ChannelError> => {
  if (Buffer.byteLength(command) <= maxDataBytes && !command.startsWith(stored)) return Effect.succeed(command)
  const key = stored + createHash("sha256").update(command).digest("base64url")
  return Effect.as(store.set(key, command), key)
}

/** The `reply_markup` for `buttons`: side by side if there are few, or else one in each row. */
export const keyboardOf = (
  store: ChannelStore,
  buttons: ReadonlyArray<MessageButton> | undefined
): Effect.Effect<object | undefined, ChannelError> => {
  if (!buttons?.length) return Effect.succeed(undefined)
  const keys = Effect.forEach(buttons, ({ label, command, style }) =>
    Effect.map(dataOf(store, command), (data) => ({ text: label, callback_data: data, style }))
  )
  return Effect.map(keys, (row) => ({ inline_keyboard: row.length <= 3 ? [row] : row.map((key) => [key]) }))
}

/** The command that a pressed button stands for. Undefined once a stored one has expired. */
export const commandOf = (store: ChannelStore, data: string): Effect.Effect<string | undefined, ChannelError> =>
  data.startsWith(stored) ? store.get(data) : Effect.succeed(data)
