/** Matrix has no buttons. The bot reacts to its own message with a number for each, and a tap on one is a press. */
import { fitLabels, type MessageButton } from "../../../channel-message.js"
import { buttonsField, type RoomEvent } from "./Events.js"

// A reaction's emoji is never encrypted, so it is only a number, and what that means is in the message.
const numbers = Array.from("123456789", (digit) => `${digit}\uFE0F\u20E3`).concat("🔟")

/** Some clients leave out the selector that asks for a character's emoji form. */
export const isSameEmoji = (one: string, other: string | undefined): boolean =>
  one.replaceAll("\uFE0F", "") === other?.replaceAll("\uFE0F", "")

export interface NumberedButton extends MessageButton {
  readonly emoji: string
}

/** If there are more buttons than numbers, the text goes without them. */
export const numbered = (buttons: ReadonlyArray<MessageButton> = []): ReadonlyArray<NumberedButton> =>
  buttons.length > numbers.length
    ? []
    : fitLabels(buttons, 60).map((button, index) => ({ ...button, emoji: numbers[index] ?? "" }))

/** The command that this reaction to one of the bot's messages stands for. */
export const commandOf = (message: RoomEvent, emoji: string): string | undefined =>
  message.content[buttonsField]?.[numbers.findIndex((number) => isSameEmoji(number, emoji))]
