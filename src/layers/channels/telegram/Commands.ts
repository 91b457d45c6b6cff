/** The gateway's commands as the bot's command menu. */
import * as Effect from "effect/Effect"
import { type ChannelError, firstCharacters, type MenuCommand } from "../../../channel-message.js"
import { type BotApi, Done } from "./BotApi.js"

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
