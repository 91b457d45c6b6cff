/** The bot's reactions, and its command menu. */
import * as Effect from "effect/Effect"
import {
  type ChannelError,
  type ChannelStore,
  firstCharacters,
  type MenuCommand,
  type MessageSendAdapter,
  oneReactionAtATime
} from "../../../channel-message.js"
import { type BotApi, Done } from "./BotApi.js"
import { idOf } from "./Outbound.js"

export const makeReact = (api: BotApi, store: ChannelStore): NonNullable<MessageSendAdapter["react"]> =>
  oneReactionAtATime(store, ({ target, messageId, emoji, remove }) => {
    // Telegram's list has each emoji without the mark that asks for colour.
    const reaction = remove ? [] : [{ type: "emoji", emoji: emoji.replaceAll("\ufe0f", "") }]
    return api.call("setMessageReaction", { chat_id: idOf(target.id), message_id: idOf(messageId), reaction }, Done)
  })

export const setCommands = (api: BotApi, menu: ReadonlyArray<MenuCommand>): Effect.Effect<void, ChannelError> => {
  const commands = menu
    .filter(({ name }) => /^[a-z\d_]{1,32}$/.test(name))
    .slice(0, 100)
    .map(({ name, description }) => ({
      command: name,
      description: firstCharacters(description.trim() || name, 256)
    }))
  return api.call("setMyCommands", { commands }, Done)
}
