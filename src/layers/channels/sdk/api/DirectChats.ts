import * as Effect from "effect/Effect"
import type { ChannelError } from "../../../../schema/Failure.js"
import type { ChannelHost, MessageSendAdapter, UnitContext } from "../../../../services/Adapter.js"
import { postsNothing } from "./Refusal.js"

/** How to know a user's id that the channel's settings do not list. */
export interface UnlistedUsers {
  /** For a platform whose ids say what they are. */
  readonly isUserId?: (id: string) => boolean
  /** For any other: whether a call was refused because its chat does not exist. The id is then tried as a user's. */
  readonly isUnknownChat?: (error: ChannelError) => boolean
}

/**
 * For a platform on which a direct chat has an id of its own. Someone who has never written to the bot is addressed
 * by their user id, and this makes each call go to the chat that `chatWith` gives for that user.
 */
export const reachingUsers = (
  { settings }: Pick<ChannelHost, "settings">,
  chatWith: (userId: string) => Effect.Effect<string, ChannelError>,
  sender: MessageSendAdapter,
  { isUserId, isUnknownChat = () => false }: UnlistedUsers = {}
): MessageSendAdapter => {
  const chats = new Map<string, string>()

  const redirect = Effect.fnUntraced(function* (ctx: UnitContext) {
    const { target } = ctx.message
    const id = chats.get(target.id) ?? (yield* postsNothing(chatWith(target.id)))
    chats.set(target.id, id)
    return { ...ctx, message: { ...ctx.message, target: { ...target, id } } }
  })

  const redirected =
    <Rest extends Array<unknown>, A>(call: (ctx: UnitContext, ...rest: Rest) => Effect.Effect<A, ChannelError>) =>
    (ctx: UnitContext, ...rest: Rest) => {
      const { kind, id } = ctx.message.target
      if (kind !== "direct") return call(ctx, ...rest)
      const callIn = (inChat: UnitContext) => call(inChat, ...rest)
      if (chats.has(id) || settings.operators.includes(id) || isUserId?.(id))
        return Effect.flatMap(redirect(ctx), callIn)
      return Effect.catchIf(call(ctx, ...rest), isUnknownChat, (noChat) =>
        redirect(ctx).pipe(
          Effect.mapError((error) => (error.kind === "invalid_payload" ? noChat : error)),
          Effect.flatMap(callIn)
        )
      )
    }

  return {
    ...sender,
    send: redirected(sender.send),
    ...(sender.edit && { edit: redirected(sender.edit) }),
    ...(sender.delete && { delete: redirected(sender.delete) }),
    ...(sender.reconcileUnknownSend && { reconcileUnknownSend: redirected(sender.reconcileUnknownSend) })
  }
}
