/** Inline keyboards. */
import * as Effect from "effect/Effect"
import { buttonData, type ChannelError, type ChannelStore, type MessageButton } from "../../../channel-message.js"

const maxDataBytes = 64

/** The `reply_markup` for `buttons`: side by side if there are few, or else one in each row. */
export const keyboardOf = (
  store: ChannelStore,
  buttons: ReadonlyArray<MessageButton> | undefined
): Effect.Effect<object | undefined, ChannelError> => {
  if (!buttons?.length) return Effect.succeed(undefined)
  const keys = Effect.forEach(buttons, ({ label, command, style }) =>
    Effect.map(buttonData(store, command, maxDataBytes), (data) => ({ text: label, callback_data: data, style }))
  )
  return Effect.map(keys, (row) => ({ inline_keyboard: row.length <= 3 ? [row] : row.map((key) => [key]) }))
}
