/** Feishu's reactions are pictures of its own, each with a name. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  apiPath,
  ChannelError,
  emojiTable,
  type JsonApi,
  type MessageSendAdapter,
  Optional
} from "../../../channel-message.js"

/** Those that have a close match in Unicode. */
export const reactions = emojiTable(
  Object.entries({
    THUMBSUP: "👍",
    ThumbsDown: "👎",
    OK: "👌",
    THANKS: "🙏",
    APPLAUSE: "👏",
    MUSCLE: "💪",
    WAVE: "👋",
    GLANCE: "👀",
    THINKING: "🤔",
    OneSecond: "⏳",
    CheckMark: "✅",
    CrossMark: "❌",
    HEART: "❤️",
    HEARTBROKEN: "💔",
    SMILE: "😀",
    LOL: "😂",
    WOW: "😮",
    CRY: "😢",
    SOB: "😭",
    ANGRY: "😠",
    PARTY: "🎉",
    Fire: "🔥",
    Hundred: "💯",
    Pin: "📌",
    Alarm: "⏰",
    Trophy: "🏆"
  })
)

const Reaction = Schema.Struct({ reaction_id: Schema.String, operator: Schema.Struct({ operator_id: Schema.String }) })
const Listed = Schema.Struct({ data: Schema.Struct({ items: Optional.list(Reaction) }) })

/** A reaction is removed by its id, which the list gives. The list names a bot by its app's id. */
export const makeReact = (call: JsonApi, appId: string): NonNullable<MessageSendAdapter["react"]> =>
  Effect.fnUntraced(function* ({ messageId, emoji: character, remove }) {
    const emoji_type = reactions.nameOf(character)
    if (emoji_type === undefined) {
      return yield* new ChannelError({ kind: "invalid_payload", message: `Feishu has no reaction like ${character}` })
    }
    const path = apiPath`/im/v1/messages/${messageId}/reactions`
    if (!remove) return yield* call(Schema.Void, { path, json: { reaction_type: { emoji_type } } })
    const { data } = yield* call(Listed, { method: "GET", path, query: { reaction_type: emoji_type, page_size: 50 } })
    const ours = data.items?.find(({ operator }) => operator.operator_id === appId)
    if (ours) yield* call(Schema.Void, { method: "DELETE", path: path + apiPath`/${ours.reaction_id}` })
  })
