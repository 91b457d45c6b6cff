import * as Schema from "effect/Schema"

/** A picture with its modifiers, several that are joined into one, a flag, or a keycap. */
const oneEmoji =
  /^(?:\p{Extended_Pictographic}[\p{Emoji_Modifier}\ufe0f]?(?:\u200d\p{Extended_Pictographic}[\p{Emoji_Modifier}\ufe0f]?){0,4}|\p{Regional_Indicator}{2}|[\d#*]\ufe0f?\u20e3)$/u

/** Some platforms take any text as a reaction, which would then have passed none of the filters on what is said. */
export const isEmoji = (text: string): boolean => oneEmoji.test(text)

export const Emoji = Schema.String.pipe(
  Schema.filter(isEmoji, { message: () => "Expected one emoji, such as 👀", jsonSchema: {} })
)
