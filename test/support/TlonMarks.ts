/** What Tlon's marks read from JSON. A key that is missing or of the wrong shape refuses the poke. */
import { valid } from "@urbit/aura"
import { Schema as S } from "effect"

const Ship = S.String.pipe(S.filter((text) => valid("p", text)))
const Time = S.String.pipe(S.filter((text) => valid("ud", text)))
const WritId = S.String.pipe(S.filter((text) => S.is(S.Tuple(Ship, Time))(text.split("/"))))

const Inline: S.Schema<unknown> = S.suspend(() =>
  S.make(
    S.Union(
      S.String,
      ...["bold", "italics", "strike", "blockquote"].map((key) => S.Struct({ [key]: S.Array(Inline) })),
      ...["inline-code", "code"].map((key) => S.Struct({ [key]: S.String })),
      S.Struct({ break: S.Null }),
      S.Struct({ ship: Ship }),
      S.Struct({ sect: S.NullOr(S.String) }),
      S.Struct({ link: S.Struct({ href: S.String, content: S.String }) })
    ).ast
  )
)
const Image = S.Struct({ image: S.Struct({ src: S.String, alt: S.String, width: S.Int, height: S.Int }) })
const content = S.Array(S.Union(S.Struct({ inline: S.Array(Inline) }), S.Struct({ block: Image })))
const Reply = S.Struct({ content, author: Ship, sent: S.Int, blob: S.Null })
const Essay = S.Struct({ ...Reply.fields, kind: S.Literal("/chat"), meta: S.Null })

const DirectAction = S.Struct({
  ship: Ship,
  diff: S.Struct({
    id: WritId,
    delta: S.Union(
      S.Struct({ add: S.Struct({ essay: Essay, time: S.Null }) }),
      S.Struct({
        reply: S.Struct({
          id: WritId,
          meta: S.Null,
          delta: S.Struct({ add: S.Struct({ "reply-essay": Reply, time: S.Null }) })
        })
      })
    )
  })
})

const ChannelAction = S.Struct({
  channel: S.Struct({
    nest: S.String,
    action: S.Struct({
      post: S.Union(
        S.Struct({ add: Essay }),
        S.Struct({ reply: S.Struct({ id: Time, action: S.Struct({ add: Reply }) }) })
      )
    })
  })
})

const DirectReact = S.Union(
  S.Struct({ "add-react": S.Struct({ author: Ship, react: S.String }) }),
  S.Struct({ "del-react": Ship })
)
const DirectReaction = S.Struct({
  ship: Ship,
  diff: S.Struct({
    id: WritId,
    delta: S.Union(DirectReact, S.Struct({ reply: S.Struct({ id: WritId, meta: S.Null, delta: DirectReact }) }))
  })
})

const ChannelReact = S.Union(
  S.Struct({ "add-react": S.Struct({ id: Time, ship: Ship, react: S.String }) }),
  S.Struct({ "del-react": S.Struct({ id: Time, ship: Ship }) })
)
const ChannelReaction = S.Struct({
  channel: S.Struct({
    nest: S.String,
    action: S.Struct({ post: S.Union(ChannelReact, S.Struct({ reply: S.Struct({ id: Time, action: ChannelReact }) })) })
  })
})

/** The reaction that a poke sets or removes, if it is such a poke. */
export const readReaction = (mark: string, json: unknown) => {
  if (mark === "chat-dm-action-2" && S.is(DirectReaction)(json)) {
    const { id, delta } = "reply" in json.diff.delta ? json.diff.delta.reply : { ...json.diff, delta: json.diff.delta }
    const parent = "reply" in json.diff.delta ? json.diff.id : undefined
    return { chat: json.ship, id, parent, react: "add-react" in delta ? delta["add-react"].react : undefined }
  }
  if (mark !== "channel-action-2" || !S.is(ChannelReaction)(json)) return undefined
  const { post } = json.channel.action
  const { id: parent, action } = "reply" in post ? post.reply : { id: undefined, action: post }
  const { id, react } = "add-react" in action ? action["add-react"] : { ...action["del-react"], react: undefined }
  return { chat: json.channel.nest, id, parent, react }
}

const strictly = { onExcessProperty: "error" } as const

/** The post that a poke adds. It throws as the ship would crash. */
export const readPoke = (app: string, mark: string, json: unknown) => {
  if (app === "chat" && mark === "chat-dm-action-2") {
    const { ship: chat, diff } = S.decodeUnknownSync(DirectAction, strictly)(json)
    if ("add" in diff.delta) return { chat, id: diff.id, essay: diff.delta.add.essay }
    const { id, delta } = diff.delta.reply
    return { chat, id, parent: diff.id, essay: delta.add["reply-essay"] }
  }
  if (app !== "channels" || mark !== "channel-action-2") throw new Error("bad-mark")
  const { nest: chat, action } = S.decodeUnknownSync(ChannelAction, strictly)(json).channel
  const { post } = action
  return "add" in post ? { chat, essay: post.add } : { chat, parent: post.reply.id, essay: post.reply.action.add }
}
