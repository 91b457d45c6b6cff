/** All that a post shows, as words and files. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import {
  apiPath,
  attachmentKind,
  inWords,
  type JsonApi,
  type MessagePiece,
  type MessageReceiveAdapter,
  Optional,
  orIfMissing,
  quoteOfPieces,
  readAs
} from "../../../channel-message.js"
import { Post, postById } from "./Api.js"

/** The cards that bots, webhooks and plugins put under a post, often in place of any text. */
const readCards = readAs(
  Schema.Array(
    Schema.Struct({
      pretext: Optional.text,
      author_name: Optional.text,
      title: Optional.text,
      title_link: Optional.text,
      text: Optional.text,
      fields: Optional.list(Schema.Struct({ title: Optional.text, value: Schema.Unknown })),
      image_url: Optional.text,
      footer: Optional.text
    })
  )
)

const cardsOf = ({ props }: Post) =>
  (readCards(props?.attachments) ?? []).flatMap(({ fields = [], ...card }) => {
    const named = fields.map(({ title, value }) =>
      [title, Predicate.isString(value) || Predicate.isNumber(value) ? `${value}` : ""].filter(Boolean).join(": ")
    )
    const shown = [
      card.pretext,
      card.author_name,
      card.title,
      card.title_link,
      card.text,
      ...named,
      card.image_url,
      card.footer
    ]
    return shown.some(Boolean) ? [inWords("Card", ...shown)] : []
  })

const filesOf = ({ metadata }: Post): ReadonlyArray<MessagePiece> =>
  (metadata?.files ?? []).map(({ id: ref, name, size, mime_type: mimeType }) => ({
    file: { kind: attachmentKind(mimeType), name, mimeType, size, ref }
  }))

/** `typed` is the post's message, less whatever the caller has taken off it. */
export const piecesOf = (post: Post, typed: string = post.message): ReadonlyArray<MessagePiece> =>
  // Such a post has no content until its reader reveals it, which starts its timer.
  post.type === "burn_on_read"
    ? [{ unreadable: "a burn-on-read message" }]
    : [...[typed, ...cardsOf(post)].map((text) => ({ text })), ...filesOf(post)]

const readLinkedPost = readAs(Schema.Struct({ type: Schema.Literal("permalink"), data: Schema.Struct({ post: Post }) }))

/** A forward is a link to a post. The server adds that post if we may read its channel. */
export const forwardedIn = ({ metadata }: Post): ReadonlyArray<Post> =>
  (metadata?.embeds ?? []).flatMap((embed) => readLinkedPost(embed)?.data.post ?? [])

const User = Schema.Struct({ username: Schema.String })

export const makeFetchQuote = (api: JsonApi): NonNullable<MessageReceiveAdapter<unknown>["fetchQuote"]> =>
  Effect.fnUntraced(function* ({ target }, { id }) {
    const post = yield* orIfMissing(postById(api, id), undefined)
    if (post?.channel_id !== target.id) return undefined
    const senderName = yield* api(User, { method: "GET", path: apiPath`/users/${post.user_id}` }).pipe(
      Effect.match({ onSuccess: ({ username }) => username, onFailure: () => post.user_id })
    )
    return quoteOfPieces(piecesOf(post), senderName)
  })
