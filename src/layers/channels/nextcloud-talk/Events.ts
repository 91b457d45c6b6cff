/** From a webhook, or a message of the history, to an event. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type InboundEvent,
  type KnownChats,
  type MessageReceiveAdapter,
  PlatformId,
  readAs
} from "../../../channel-message.js"
import { type ChatMessage, fromHook, Named, senderOf, toMessage } from "./Chat.js"
import type { NextcloudTalkSettings } from "./Settings.js"

/** Talk gives its events no id. It calls a webhook once, so the random text of the call's signature serves as one. */
export type TalkEvent = ChatMessage | { readonly hook: unknown; readonly eventId: string }

const Like = Schema.Struct({
  type: Schema.Literal("Like"),
  actor: Named,
  object: Schema.Struct({ id: PlatformId }),
  target: Named,
  content: Schema.String
})
const readLike = readAs(Like)
const readUndo = readAs(Schema.Struct({ type: Schema.Literal("Undo"), actor: Named, object: Like }))
const readLeave = readAs(Schema.Struct({ type: Schema.Literal("Leave"), object: Named }))

const reactionIn = (hook: unknown, eventId: string): InboundEvent | undefined => {
  const undo = readUndo(hook)
  const like = undo?.object ?? readLike(hook)
  if (like === undefined) return undefined
  const { id, name } = (undo ?? like).actor
  return {
    _tag: "Reaction",
    id: like.object.id,
    eventId,
    target: { kind: "group", id: like.target.id },
    sender: senderOf(id, name),
    [undo ? "removed" : "added"]: [like.content]
  }
}

/** With a login, it also keeps the list of the conversations whose history is read after a stop. */
export const normalize = (
  { name, login }: NextcloudTalkSettings,
  rooms: KnownChats
): MessageReceiveAdapter<TalkEvent>["normalize"] =>
  Effect.fnUntraced(function* (event) {
    if (!("hook" in event)) return toMessage(event, name, true)
    const { hook, eventId } = event
    const message = yield* fromHook(hook)
    if (message && login) yield* rooms.note(message.room)
    if (message) return toMessage(message, name, login !== undefined)
    const left = readLeave(hook)?.object
    if (left === undefined) return reactionIn(hook, eventId)
    yield* rooms.forget(left.id)
    return { _tag: "BotRemoved", eventId, target: { kind: "group", id: left.id } } as const
  })
