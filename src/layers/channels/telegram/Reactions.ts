/** The bot's own reactions. */

import { type ChannelStore, type MessageSendAdapter, oneReactionAtATime } from "../../../channel-message.js"
import { type BotApi, Done } from "./BotApi.js"
import { idOf } from "./Outbound.js"

export const makeReact = (api: BotApi, store: ChannelStore): NonNullable<MessageSendAdapter["react"]> =>
  oneReactionAtATime(store, ({ target, messageId, emoji, remove }) => {
    // Telegram's list has each emoji without the mark that asks for colour.
    const reaction = remove ? [] : [{ type: "emoji", emoji: emoji.replaceAll("\ufe0f", "") }]
    return api.call("setMessageReaction", { chat_id: idOf(target.id), message_id: idOf(messageId), reaction }, Done)
  })
