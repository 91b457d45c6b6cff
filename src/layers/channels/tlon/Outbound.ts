import { randomBytes } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  ChannelError,
  type ChannelStore,
  type MessageRenderAdapter,
  type MessageSendAdapter,
  type MessageTarget,
  makeCorrelator,
  type OwnReaction,
  oneReactionAtATime,
  type Reconciliation,
  type RenderedMessageUnit,
  readAs
} from "../../../channel-message.js"
import { postIn } from "./Facts.js"
import { threadKey } from "./Inbound.js"
import { authorOf, isNest, isShip, type Post, postsSince } from "./Posts.js"
import type { Action, Answer, Ship } from "./Ship.js"
import { storyOf } from "./Story.js"
import { idAt } from "./Time.js"

/** `id` is a direct message's own, which a ship takes only once. A channel's host gives its own, and keeps `sent`. */
const Stamp = Schema.Struct({ sent: Schema.Number, id: Schema.String })
type Stamp = typeof Stamp.Type
const readStamp = readAs(Stamp)

/** Gives each unit a millisecond of its own, the same on every try. */
export const makeStamper = (): NonNullable<MessageRenderAdapter["prepare"]> => {
  let sent = 0
  return () =>
    Effect.map(Clock.currentTimeMillis, (now): Stamp => {
      sent = Math.max(Math.floor(now), sent + 1)
      // Another process may use the same millisecond, and the ship would drop the second message unseen.
      return { sent, id: idAt(sent, randomBytes(6).readUIntBE(0, 6)) }
    })
}

const invalid = (message: string) => new ChannelError({ kind: "invalid_payload", message })

const stampOf = ({ payload }: RenderedMessageUnit): Effect.Effect<Stamp, ChannelError> => {
  const stamp = readStamp(payload.native)
  return stamp ? Effect.succeed(stamp) : invalid("The unit has no time stamp")
}

const inChannel = (nest: string, post: object): Action => ({
  action: "poke",
  app: "channels",
  mark: "channel-action-2",
  json: { channel: { nest, action: { post } } }
})

const inDirect = (ship: string, id: string, threadId: string | undefined, delta: object): Action => {
  const diff = threadId ? { id: threadId, delta: { reply: { id, meta: null, delta } } } : { id, delta }
  return { action: "poke", app: "chat", mark: "chat-dm-action-2", json: { ship, diff } }
}

const pokeFor = (target: MessageTarget, author: string, stamp: Stamp, content: ReadonlyArray<object>): Action => {
  const { id: chat, threadId } = target
  const reply = { content, author, sent: stamp.sent, blob: null }
  const essay = { ...reply, kind: "/chat", meta: null }
  if (isNest(chat))
    return inChannel(chat, threadId ? { reply: { id: threadId, action: { add: reply } } } : { add: essay })
  const add = threadId ? { "reply-essay": reply, time: null } : { essay, time: null }
  return inDirect(chat, `${author}/${stamp.id}`, threadId, { add })
}

const reactionPoke = ({ target, messageId: id, emoji: react, remove }: OwnReaction, ship: string): Action => {
  const threadId = target.threadId === id ? undefined : target.threadId
  if (!isNest(target.id)) {
    return inDirect(target.id, id, threadId, remove ? { "del-react": ship } : { "add-react": { author: ship, react } })
  }
  const action = remove ? { "del-react": { id, ship } } : { "add-react": { id, ship, react } }
  return inChannel(target.id, threadId ? { reply: { id: threadId, action } } : action)
}

/** Opens an Eyre channel with a poke among its actions, and waits for the answer in which `select` finds something. */
const exchange = <A>(
  ship: Ship,
  target: MessageTarget,
  actions: ReadonlyArray<Action>,
  withinMs: number,
  select: (answer: Answer) => A | undefined
): Effect.Effect<A, ChannelError> =>
  Effect.gen(function* () {
    const channel = yield* ship.open(actions)
    const outcomes = yield* makeCorrelator<Effect.Effect<A, ChannelError>>(`The host of ${target.id}`)
    const settle = (answer: Answer) => {
      if (answer.response === "poke" && answer.err !== undefined) {
        const message = `The ship refused it. Has it joined ${target.id}? ${answer.err.slice(0, 300)}`
        return outcomes.answer("poke", new ChannelError({ kind: "permission", message }))
      }
      const found = select(answer)
      return found === undefined ? Effect.void : outcomes.answer("poke", Effect.succeed(found))
    }
    const watch = channel
      .read((answers) => Effect.forEach(answers, settle, { discard: true }))
      .pipe(
        Effect.match({ onSuccess: () => "The ship hung up", onFailure: ({ message }) => message }),
        Effect.flatMap((message) => new ChannelError({ kind: "unknown", message }))
      )
    return yield* Effect.flatten(outcomes.request("poke", watch, withinMs))
  }).pipe(Effect.scoped)

const isOurs = (post: Post, target: MessageTarget, self: string, { sent }: Stamp): boolean =>
  post.chat === target.id && authorOf(post) === self && post.essay.sent === sent

/** How far the clock of a channel's host may be behind ours. */
const skewMs = 10 * 60_000

/**
 * The ship acknowledges a poke before the channel's host has seen it, and says nothing if the host refuses. So a post
 * is sent only once it has come back, on an Eyre channel that each send opens for itself.
 */
export const makeSender = (ship: Ship, store: ChannelStore, confirmWithinMs: number): MessageSendAdapter => ({
  isKeyed: ({ message }) => isShip(message.target.id),

  send: Effect.fnUntraced(function* ({ message: { target } }, unit) {
    if (!isShip(target.id) && !isNest(target.id)) {
      return yield* invalid(`${JSON.stringify(target.id)} is neither a ship (~sampel-palnet) nor a chat/~host/name`)
    }
    const [self, stamp] = [yield* ship.name, yield* stampOf(unit)]
    const poke = pokeFor(target, self, stamp, storyOf(unit.payload))
    const actions = [{ action: "subscribe", app: poke.app, path: "/v4" } as const, poke]
    const post = yield* exchange(ship, target, actions, confirmWithinMs, ({ json }) => {
      const found = postIn(json)
      return found && isOurs(found, target, self, stamp) ? found : undefined
    })
    return { platformMessageId: post.id, threadId: post.threadId }
  }),

  react: oneReactionAtATime(store, (reaction) =>
    Effect.flatMap(ship.name, (self) =>
      exchange(ship, reaction.target, [reactionPoke(reaction, self)], confirmWithinMs, (answer) =>
        answer.response === "poke" ? answer : undefined
      )
    )
  ),

  // A post that waits for a host that is away is in no listing, so finding none proves nothing.
  reconcileUnknownSend: Effect.fnUntraced(function* ({ message: { target }, firstAttemptAt }, unit) {
    const [self, stamp] = [yield* ship.name, yield* stampOf(unit)]
    const posts = (yield* postsSince(ship, firstAttemptAt - skewMs)).flat()
    const found = posts.find((post) => isOurs(post, target, self, stamp))
    const answer: Reconciliation = found
      ? { status: "sent", part: { platformMessageId: found.id, threadId: found.threadId } }
      : { status: "unresolved" }
    return answer
  }),

  afterSendSuccess: ({ target }, { platformMessageIds }) => {
    const threads = target.threadId ? [target.threadId] : platformMessageIds
    return isNest(target.id)
      ? Effect.forEach(threads, (id) => store.set(threadKey(target.id, id), "1"), { discard: true })
      : Effect.void
  }
})
