/** Buttons: what one carries, and the event that a press becomes. */
import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import type { ChannelError } from "../../../../schema/Failure.js"
import type { Press } from "../../../../schema/InboundEvent.js"
import type { MessageButton } from "../../../../schema/Message.js"
import type { ChannelStore } from "../../../../services/Adapter.js"

/** The fields that make an event a press of a button. With no `command`, the button has expired. */
export const pressOf = (command: string | undefined): Pick<Press, "_tag" | "command"> => ({ _tag: "Press", command })

/** A button carries little, so a longer command is stored, and the button carries a key with this prefix. */
const stored = "button:"

/** What a button is to carry for `command`. A key takes 50 bytes. */
export const buttonData = (
  store: ChannelStore,
  command: string,
  maxBytes: number
): Effect.Effect<string, ChannelError> => {
  if (Buffer.byteLength(command) <= maxBytes && !command.startsWith(stored)) return Effect.succeed(command)
  const key = stored + createHash("sha256").update(command).digest("base64url")
  return Effect.as(store.set(key, command), key)
}

/** The command that a pressed button stands for. Undefined once a stored one has expired. */
export const buttonCommand = (store: ChannelStore, data: string): Effect.Effect<string | undefined, ChannelError> =>
  data.startsWith(stored) ? store.get(data) : Effect.succeed(data)

/**
 * Cuts labels to `maxLength` UTF-16 units, with a mark where there was more. If two would then look alike, all are
 * numbered, as the options in a question's text are.
 */
export const fitLabels = (buttons: ReadonlyArray<MessageButton>, maxLength: number): ReadonlyArray<MessageButton> => {
  const cut = (label: string) =>
    label.length > maxLength ? `${label.slice(0, maxLength - 1).replace(/\p{Surrogate}$/u, "")}…` : label
  const areDistinct = new Set(buttons.map(({ label }) => cut(label))).size === buttons.length
  return buttons.map((button, index) => ({
    ...button,
    label: cut(areDistinct ? button.label : `${index + 1}. ${button.label}`)
  }))
}
