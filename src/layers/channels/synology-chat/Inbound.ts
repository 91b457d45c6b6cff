/** Chat's outgoing requests. The token in the form is all that vouches for them. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  acknowledged,
  bodyText,
  formBody,
  type InboundEvent,
  type InboundMessage,
  type MessageReceiveAdapter,
  Optional,
  PlatformId,
  pressOf,
  readAs,
  safeEqual,
  type WebhookRequest
} from "../../../channel-message.js"
import { type SynologyChatSettings, webhooksOf } from "./Settings.js"

const Post = Schema.Struct({
  post_id: Schema.NonEmptyString,
  user_id: Schema.NonEmptyString,
  username: Optional.text,
  text: Optional.text,
  timestamp: Optional.text,
  channel_name: Optional.text,
  trigger_word: Optional.text
})

const Press = Schema.Struct({
  payload: Schema.parseJson(
    Schema.Struct({
      post_id: PlatformId,
      user: Schema.Struct({ user_id: PlatformId, username: Optional.text }),
      actions: Schema.NonEmptyArray(Schema.Struct({ value: Schema.String }))
    })
  )
})

const readPressToken = readAs(Schema.parseJson(Schema.Struct({ token: Schema.String })))

/** The token decides where a request comes from, so one channel's token cannot speak in another chat. */
const sourceOf = (settings: SynologyChatSettings, request: WebhookRequest) => {
  const form = new URLSearchParams(bodyText(request))
  const botToken = Redacted.value(settings.token)
  if (form.has("payload")) {
    return safeEqual(readPressToken(form.get("payload"))?.token, botToken) ? { isPress: true } : undefined
  }
  if (safeEqual(form.get("token"), botToken)) return {}
  const channelId = form.get("channel_id") ?? ""
  const outgoing = webhooksOf(settings, channelId)?.outgoing
  return outgoing && safeEqual(form.get("token"), Redacted.value(outgoing)) ? { channelId } : undefined
}

const fromPost = (post: typeof Post.Type, channelId: string | undefined): InboundMessage => {
  const { text = "", trigger_word: trigger = "" } = post
  const isTriggered = channelId !== undefined && trigger !== ""
  const rest = isTriggered && text.startsWith(trigger) ? text.slice(trigger.length).replace(/^[\s,:]+/, "") : ""
  return {
    id: post.post_id,
    target:
      channelId === undefined
        ? { kind: "direct", id: post.user_id }
        : { kind: "group", id: channelId, label: post.channel_name },
    sender: { id: post.user_id, name: post.username },
    body: text === "" ? undefined : { text: rest || text },
    mentioned: isTriggered,
    timestamp: Number(post.timestamp) || undefined
  }
}

const fromPress = ({ payload: { post_id, user, actions } }: typeof Press.Type): InboundEvent => ({
  id: post_id,
  eventId: `press:${post_id}:${actions[0].value}`,
  target: { kind: "direct", id: user.user_id },
  sender: { id: user.user_id, name: user.username },
  ...pressOf(actions[0].value)
})

/** Events are translated as they come, so the token goes no further than `verify`. */
export const makeInbound = (settings: SynologyChatSettings): MessageReceiveAdapter<InboundEvent> => ({
  normalize: Effect.succeed,
  webhook: {
    verify: (request) => Effect.sync(() => sourceOf(settings, request) !== undefined),
    explainRefusal: (request) => {
      const channelId = new URLSearchParams(bodyText(request)).get("channel_id")
      return channelId && !webhooksOf(settings, channelId)?.outgoing
        ? "It names a channel that has no `outgoing` token under `webhooks`. Direct chats need a bot, not a webhook."
        : undefined
    },
    handle: Effect.fnUntraced(function* (request, inlet) {
      const source = sourceOf(settings, request)
      const message = source?.isPress
        ? fromPress(yield* formBody(Press, request))
        : fromPost(yield* formBody(Post, request), source?.channelId)
      yield* inlet.deliver([message])
      return acknowledged
    })
  }
})
