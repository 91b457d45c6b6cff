/** From the server's events to ours. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type Account,
  contentOfPieces,
  decodeOrigin,
  type InboundEvent,
  type InboundMessage,
  type MessageOrigin,
  type MessageReceiveAdapter,
  namedInText,
  Optional,
  readAs,
  readOrFail,
  roomOrThread,
  withoutAddress
} from "../../../channel-message.js"
import { emojiOfName } from "../sdk/message/EmojiNames.js"
import { Post, Prop } from "./Api.js"
import { pressIn } from "./Buttons.js"
import { forwardedIn, piecesOf } from "./Content.js"
import type { Heard } from "./Listener.js"

/** The socket gives a post as JSON text, and history as an object. */
const AboutPost = Schema.Struct({
  post: Schema.Union(Schema.parseJson(Post), Post),
  channel_type: Optional.text,
  sender_name: Optional.text
})
const readPost = readOrFail(AboutPost, "The post")

const readReaction = readOrFail(
  Schema.Struct({
    reaction: Schema.parseJson(
      Schema.Struct({ user_id: Schema.String, post_id: Schema.String, emoji_name: Schema.String })
    ),
    channel_type: Optional.text
  }),
  "The reaction"
)

/** Only the user who was removed is told the channel's id. */
const readRemoval = readOrFail(Schema.Struct({ channel_id: Optional.text }), "The removal")

const messageOf = (
  { post, channel_type, sender_name }: typeof AboutPost.Type,
  { id: self, name: username = self }: Account,
  replyInThread: boolean
): InboundMessage => {
  const { id, message, user_id } = post
  const props = post.props ?? {}
  const chat = { id: post.channel_id, isDirect: channel_type === "D" }
  const target = roomOrThread(chat, post.root_id || undefined, replyInThread ? id : undefined)
  // A webhook posts under its creator's id, and must not borrow that person's standing.
  const isWebhook = props.from_webhook === "true"
  const forwards = forwardedIn(post).map((each) => ({ pieces: piecesOf(each), senderName: each.user_id }))
  return {
    id,
    target,
    sender: {
      id: isWebhook ? `webhook:${user_id}` : user_id,
      name: sender_name?.replace(/^@/, ""),
      isBot: isWebhook || props.from_bot === "true" || Prop.key in props,
      isSelf: user_id === self
    },
    timestamp: post.create_at,
    ...contentOfPieces(piecesOf(post, withoutAddress(message, [`@${username}`], target)), forwards),
    mentioned: namedInText(message, username).isNamed
  }
}

const tryPost = readAs(AboutPost)

export const originIn = ({ data }: Heard): MessageOrigin | undefined =>
  decodeOrigin(tryPost(data)?.post.props?.[Prop.origin])

export const normalize = (replyInThread: boolean): MessageReceiveAdapter<Heard>["normalize"] =>
  Effect.fnUntraced(function* ({ event, data, broadcast, eventId = "" }, account) {
    if (event === "press") return yield* pressIn(data)
    if (event === "user_removed") {
      const { channel_id: id } = yield* readRemoval(data)
      return id ? { _tag: "BotRemoved", eventId, target: { kind: "channel", id } } : undefined
    }
    if (event.startsWith("reaction_")) {
      const { reaction, channel_type } = yield* readReaction(data)
      const target = roomOrThread({ id: broadcast?.channel_id ?? "", isDirect: channel_type === "D" }, undefined)
      const sender = { id: reaction.user_id, isSelf: reaction.user_id === account.id }
      const emoji = [emojiOfName(reaction.emoji_name)]
      const change = event === "reaction_added" ? { added: emoji } : { removed: emoji }
      return { _tag: "Reaction", id: reaction.post_id, eventId, target, sender, ...change } satisfies InboundEvent
    }

    const about = yield* readPost(data)
    const { id, type, edit_at } = about.post
    if (type.startsWith("system_")) return undefined
    const message = messageOf(about, account, replyInThread)
    if (event === "posted") return message
    if (event === "post_deleted") return { _tag: "Deletion", id, target: message.target }
    // Pinning a post also counts as editing it, but leaves this time as it was.
    return edit_at ? { ...message, _tag: "Edit", eventId: `${id}:${edit_at}` } : undefined
  })
