/** The bot's reactions, and its command menu. */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type { ChannelError, ChannelStore, MenuCommand, MessageSendAdapter } from "../../../channel-message.js"
import { type BotApi, Done } from "./BotApi.js"
import { idOf } from "./Outbound.js"

/** A bot has one reaction on a message, which the next replaces. So a removal must not take away a later one. */
export const makeReact = (api: BotApi, store: ChannelStore): NonNullable<MessageSendAdapter["react"]> =>
  Effect.fnUntraced(function* ({ target, messageId, emoji: given, remove }) {
    // Telegram's list has each emoji without the mark that asks for colour.
    const emoji = given.replaceAll("\ufe0f", "")
    const key = `reaction/${target.id}/${messageId}`
    if (remove && ((yield* store.get(key)) ?? emoji) !== emoji) return
    const reaction = remove ? [] : [{ type: "emoji", emoji }]
    yield* api.call("setMessageReaction", { chat_id: idOf(target.id), message_id: idOf(messageId), reaction }, Done)
    if (!remove) yield* store.set(key, emoji, Duration.toMillis("2 days"))
  })

export const setCommands = (api: BotApi, menu: ReadonlyArray<MenuCommand>): Effect.Effect<void, ChannelError> => {
  const commands = menu
    .filter(({ name }) => /^[a-z\d_]{1,32}$/.test(name))
    .slice(0, 100)
    .map(({ name, description }) => ({
      command: name,
      description: Array.from(description.trim() || name)
        .slice(0, 256)
        .join("")
    }))
  return api.call("setMyCommands", { commands }, Done)
}
