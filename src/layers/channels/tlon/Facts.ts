/** What a fact on `/v4` of the `chat` or the `channels` app says has happened to a post. */
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import { Optional, readAs } from "../../../channel-message.js"
import { canonical, Essay, type Post } from "./Posts.js"

type Place = Omit<Post, "essay">

/** Each ship has one reaction at most. A channel gives all of a post's, and a direct chat only the one that changed. */
export interface Reacts {
  readonly kind: "reacts"
  readonly byShip: Readonly<Record<string, string | undefined>>
  readonly isWhole: boolean
}
type What = { readonly kind: "add" | "edit"; readonly essay: unknown } | { readonly kind: "delete" } | Reacts
export type Change = Place & What

const Author = Schema.Union(Schema.String, Schema.Struct({ ship: Schema.String }))
const shipOf = (author: typeof Author.Type) => (Predicate.isString(author) ? author : author.ship)
const React = Schema.Union(Schema.String, Schema.Struct({ any: Schema.String }))
const emojiOf = (react: typeof React.Type) => (Predicate.isString(react) ? react : `:${react.any}:`)

const Delta = Schema.Struct({
  add: Optional.struct({ essay: Optional.anything, "reply-essay": Optional.anything }),
  del: Schema.optional(Schema.Null),
  "add-react": Optional.struct({ author: Author, react: React }),
  "del-react": Optional.of(Author)
})
const readDirect = readAs(
  Schema.Struct({
    whom: Schema.String,
    id: Schema.String,
    response: Schema.Struct({
      ...Delta.fields,
      reply: Optional.struct({ id: Schema.String, delta: Delta })
    })
  })
)

const inDelta = ({ add, del, "add-react": added, "del-react": removed }: typeof Delta.Type): What | undefined => {
  if (add) return { kind: "add", essay: add.essay ?? add["reply-essay"] }
  if (del === null) return { kind: "delete" }
  const author = added?.author ?? removed
  if (author === undefined) return undefined
  return { kind: "reacts", byShip: { [shipOf(author)]: added && emojiOf(added.react) }, isWhole: false }
}

const Update = Schema.Struct({
  set: Optional.struct({
    type: Optional.text,
    revision: Optional.text,
    essay: Optional.anything,
    "reply-essay": Optional.anything
  }),
  essay: Optional.anything,
  reacts: Optional.of(Schema.Record({ key: Schema.String, value: Schema.Unknown }))
})
const readChannel = readAs(
  Schema.Struct({
    nest: Schema.String,
    response: Schema.Struct({
      post: Schema.Struct({
        id: Schema.String,
        "r-post": Schema.Struct({
          ...Update.fields,
          reply: Optional.struct({ id: Schema.String, "r-reply": Update })
        })
      })
    })
  })
)

/** A bot's reaction has another shape, and is left out. */
const readReact = readAs(React)

const inUpdate = ({ set, essay, reacts }: typeof Update.Type): What | undefined => {
  if (set?.type === "tombstone") return { kind: "delete" }
  if (set) return { kind: set.revision === "0" ? "add" : "edit", essay: set.essay ?? set["reply-essay"] }
  if (essay) return { kind: "edit", essay }
  if (reacts === undefined) return undefined
  const byShip = Record.map(Record.map(reacts, readReact), (react) => react && emojiOf(react))
  return { kind: "reacts", byShip, isWhole: true }
}

const placed = (what: What | undefined, chat: string, id: string, replyId: string | undefined): Change | undefined =>
  what && { ...what, chat, id: canonical(replyId ?? id), threadId: replyId && canonical(id) }

export const changeIn = (fact: unknown): Change | undefined => {
  const direct = readDirect(fact)
  if (direct) {
    const { whom, id, response } = direct
    return placed(inDelta(response.reply?.delta ?? response), whom, id, response.reply?.id)
  }
  const channel = readChannel(fact)
  if (!channel) return undefined
  const { id, "r-post": update } = channel.response.post
  return placed(inUpdate(update.reply?.["r-reply"] ?? update), channel.nest, id, update.reply?.id)
}

const readEssay = readAs(Essay)

/** The new post that a fact tells of, if it does. */
export const postIn = (fact: unknown): Post | undefined => {
  const change = changeIn(fact)
  const essay = change?.kind === "add" ? readEssay(change.essay) : undefined
  return change && essay && { ...change, essay }
}
