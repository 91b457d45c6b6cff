/** Checks people's numbers against the bot's own list, since a webhook is reported to number them differently. */

import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  ChannelError,
  type MessageActor,
  type MessageReceiveAdapter,
  Optional,
  PlatformId,
  readAs,
  rememberedFor,
  type SetupFinding
} from "../../../channel-message.js"

const readUsers = readAs(
  Schema.Struct({
    users: Schema.Array(Schema.Struct({ user_id: PlatformId, username: Optional.text, nickname: Optional.text }))
  })
)

/** A name is never taken for a number, since people can change theirs. It only serves to suggest one. */
export const unknownAmong = (ids: ReadonlyArray<string>, list: unknown): ReadonlyArray<SetupFinding> => {
  const users = readUsers(list)?.users
  return ids.flatMap((id) => {
    if (users === undefined || id === "*" || users.some(({ user_id }) => user_id === id)) return []
    const meant = users.find(({ username }) => username === id)?.user_id
    const mend = meant ? `Write their number, ${meant}.` : "Use the number that the bot hears in their direct chat."
    return {
      result: "warning",
      detail: `\`allowedUsers\` has ${id}, which is not the number of a user of the bot.`,
      mend
    }
  })
}

/** Whether the list has this name, and only under other numbers. A webhook may give either of a person's two names. */
const isAnothersNumber = ({ id, name }: MessageActor, list: unknown): boolean => {
  const named =
    readUsers(list)?.users.filter((user) => name && (user.username === name || user.nickname === name)) ?? []
  return named.length > 0 && named.every(({ user_id }) => user_id !== id)
}

const listLastsMs = 5 * 60_000

/**
 * Drops a direct message whose answer would go to somebody else. Chat never repeats a request, so a message passes if
 * the list cannot be had at once.
 */
export const dropMisnumbered = (
  userList: Effect.Effect<unknown, ChannelError>
): NonNullable<MessageReceiveAdapter<unknown>["preflight"]> => {
  const currentList = Effect.orElseSucceed(Effect.timeout(userList, "2 seconds"), () => undefined)
  const recentList = rememberedFor(listLastsMs, () => currentList)
  return Effect.fnUntraced(function* ({ target, sender }) {
    if (target.kind !== "direct" || sender === undefined) return { kind: "continue" }
    // A name may have changed hands since the list was read.
    if (!isAnothersNumber(sender, yield* recentList("users")) || !isAnothersNumber(sender, yield* currentList))
      return { kind: "continue" }
    yield* Effect.logWarning(
      `Synology Chat gave the number ${sender.id} for someone whom the bot knows by another, so their message was not answered. Take direct chats through the bot's own outgoing URL.`
    )
    return { kind: "drop" }
  })
}
