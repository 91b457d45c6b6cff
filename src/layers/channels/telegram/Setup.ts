/** What `doctor` can learn about the bot from Telegram. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  ChannelError,
  type ChannelHost,
  type ChannelSettings,
  Optional,
  type SetupFinding,
  unlessRefused
} from "../../../channel-message.js"
import type { BotApi } from "./BotApi.js"
import { hasAnothersWebhook } from "./Inbound.js"
import { idOf } from "./Outbound.js"
import type { TelegramSettings } from "./Settings.js"

const Me = Schema.Struct({ result: Schema.Struct({ id: Schema.Number, can_read_all_group_messages: Optional.flag }) })
const Member = Schema.Struct({ result: Schema.Struct({ status: Schema.String }) })

const mostGroups = 20

/** In privacy mode, which a new bot is in, it hears mentions only where it is an administrator. */
const checkPrivacy = Effect.fnUntraced(function* (api: BotApi, { groups }: ChannelSettings) {
  const listed = Object.keys(groups)
    .filter((id) => /^-\d+$/.test(id))
    .slice(0, mostGroups)
  if (listed.length === 0) return []
  const { id: user_id, can_read_all_group_messages } = (yield* api.call("getMe", {}, Me)).result
  if (can_read_all_group_messages !== false) return []
  const isNoAdministrator = (id: string) =>
    Effect.map(
      unlessRefused(api.call("getChatMember", { chat_id: idOf(id), user_id }, Member), `read the group ${id}`),
      (member) => member?.result.status !== "administrator"
    )
  return (yield* Effect.filter(listed, isNoAdministrator)).map(
    (id): SetupFinding => ({
      result: "warning",
      detail: `The bot is in privacy mode, so in the group ${id} it hears little but commands and replies`,
      mend: "Make it an administrator there, or turn privacy off with /setprivacy and add it to the group again"
    })
  )
})

const blockedPolling: SetupFinding = {
  result: "warning",
  detail: "Another program has set this bot's webhook, and Telegram refuses polling while it has one",
  mend: "Call deleteWebhook, or set `webhook.url`"
}

export const checkSetup: (
  api: BotApi,
  host: ChannelHost,
  settings: TelegramSettings
) => Effect.Effect<ReadonlyArray<SetupFinding>, ChannelError> = Effect.fnUntraced(function* (api, host, { webhook }) {
  const isBlocked = webhook === undefined && (yield* hasAnothersWebhook(api, host.store))
  return [...(isBlocked ? [blockedPolling] : []), ...(yield* checkPrivacy(api, host.settings))]
})
