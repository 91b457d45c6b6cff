import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  ChannelError,
  type ChannelStore,
  type MessageRenderAdapter,
  type MessageSendAdapter,
  type MessageTarget,
  readAs,
  replyToId
} from "../../../channel-message.js"
import { type Keys, kinds, NostrEvent, type Rumor, tagged } from "./Keys.js"
import { openRelay, type Relay, worstOf } from "./Relay.js"

/** A message as it is stored with its batch: wrapped for its reader, and for the bot's own clients. */
const Sealed = Schema.Struct({ id: Schema.String, reader: Schema.String, wrap: NostrEvent, copy: NostrEvent })
const readSealed = readAs(Sealed)

const orNoKey = <A>(value: A | undefined): Effect.Effect<A, ChannelError> =>
  value === undefined
    ? new ChannelError({ kind: "invalid_payload", message: "A Nostr chat is a public key, as npub1… or in hex" })
    : Effect.succeed(value)

const readerOf = (keys: Keys, { id }: MessageTarget) => orNoKey(keys.publicKey(id))

const seal = (keys: Keys, rumor: Rumor, reader: string) =>
  orNoKey(readSealed({ id: rumor.id, reader, wrap: keys.wrap(rumor, reader), copy: keys.wrap(rumor, keys.self) }))

/**
 * Clients order by the second, and equal texts in one second are one message. So each message to a reader gets a second
 * of its own. That can run ahead of the clock, so it is stored for the next gateway, with the latest first in key order.
 */
const makeDater = (store: ChannelStore) => {
  const latest = new Map<string, number>()
  return Effect.fnUntraced(function* (chatId: string, messageId: string) {
    const [stored] = yield* store.list(`dated/${chatId}/`, 1)
    const now = Math.floor((yield* Clock.currentTimeMillis) / 1000)
    for (const [other, second] of latest) if (second < now) latest.delete(other)
    const second = Math.max(now, Number(stored?.[1] ?? 0) + 1, (latest.get(chatId) ?? 0) + 1)
    latest.set(chatId, second)
    const key = `dated/${chatId}/${Number.MAX_SAFE_INTEGER - second}/${messageId}`
    yield* store.set(key, String(second), (second - now + 60) * 1000)
    return second
  })
}

/** Wraps each unit once, so that every try sends the same event and a relay knows a repeat. */
export const makeSealer = (keys: Keys, store: ChannelStore): NonNullable<MessageRenderAdapter["prepare"]> => {
  const nextSecond = makeDater(store)
  return Effect.fnUntraced(function* ({ index, payload }, message) {
    const reader = yield* readerOf(keys, message.target)
    const parent = index === 0 ? replyToId(message) : undefined
    const rumor = keys.rumor({
      kind: kinds.message,
      created_at: yield* nextSecond(keys.npub(reader), message.id),
      tags: [["p", reader], ...(parent ? [["e", parent]] : [])],
      content: payload.text
    })
    return yield* seal(keys, rumor, reader)
  })
}

/** Where the sender finds its way. */
export interface SenderOptions {
  readonly keys: Keys
  readonly relays: ReadonlyArray<string>
  /** Every relay in the settings. These alone may have a private address. */
  readonly known: ReadonlyArray<string>
  readonly store: ChannelStore
  readonly scope: Scope.Scope
}

const mostInboxes = 5
const rememberInboxesMs = 10 * 60_000

/** Sends to the relays that the reader has listed. One that takes the message is enough. */
export const makeSender = ({ keys, relays, known, store, scope }: SenderOptions): MessageSendAdapter => {
  const onEach = <A>(urls: ReadonlyArray<string>, use: (relay: Relay) => Effect.Effect<A, ChannelError>) =>
    Effect.partition(urls, (url) => Effect.scoped(Effect.flatMap(openRelay(url, keys, !known.includes(url)), use)), {
      concurrency: "unbounded"
    })

  const inboxesOf = Effect.fnUntraced(function* (reader: string) {
    const remembered = yield* store.get(`inboxes:${reader}`)
    if (remembered) return remembered.split(" ")
    const [errors, pages] = yield* onEach(known, (relay) => relay.query({ kinds: [kinds.inboxes], authors: [reader] }))
    const list = pages
      .flat()
      .toSorted((a, b) => b.created_at - a.created_at)
      .find((event) => event.kind === kinds.inboxes && event.pubkey === reader && keys.isSigned(event))
    if (list === undefined && errors.length > 0) {
      const scope = pages.length === 0 ? "account" : "chat"
      return yield* new ChannelError({ kind: "transient", scope, message: worstOf(errors).message })
    }
    const listed = (list ? tagged(list, "relay") : []).flatMap((text) => URL.parse(text)?.href ?? [])
    const urls = [...new Set(listed)].filter((url) => url.startsWith("wss://") || known.includes(url))
    if (urls.length === 0) {
      const message = `${keys.npub(reader)} lists no wss:// relay for direct messages (kind 10050) on \`relays\` or \`lookupRelays\``
      return yield* new ChannelError({ kind: "not_found", message })
    }
    urls.splice(mostInboxes)
    yield* store.set(`inboxes:${reader}`, urls.join(" "), rememberInboxesMs)
    return urls
  })

  const deliver = Effect.fnUntraced(function* (sealed: typeof Sealed.Type) {
    const [errors, accepted] = yield* onEach(yield* inboxesOf(sealed.reader), (relay) => relay.publish(sealed.wrap))
    if (accepted.length === 0) return yield* worstOf(errors)
    // The copy is no part of the delivery, so nothing waits for it.
    const keepCopy = onEach(relays, (relay) => relay.publish(sealed.copy))
    yield* Effect.forkIn(Effect.interruptible(keepCopy), scope)
    return { platformMessageId: sealed.id }
  })

  return {
    send: (_, unit) => {
      const sealed = readSealed(unit.payload.native)
      return sealed
        ? deliver(sealed)
        : new ChannelError({ kind: "invalid_payload", message: "The unit has no signed wrap" })
    },
    // A reaction's date is stored, so that a repeat has the same id and a removal can name it.
    react: Effect.fnUntraced(function* ({ target, messageId, emoji, remove }) {
      const reader = yield* readerOf(keys, target)
      const key = `reacted/${messageId}/${emoji}`
      const [stored, now] = [yield* store.get(key), Math.floor((yield* Clock.currentTimeMillis) / 1000)]
      if (remove && stored === undefined) return
      if (stored === undefined) yield* store.set(key, String(now))
      const about = (id: string) => Object.entries({ e: id, p: reader })
      const reaction = keys.rumor({
        kind: kinds.reaction,
        created_at: Number(stored ?? now),
        tags: about(messageId),
        content: emoji
      })
      const removal = {
        kind: kinds.deletion,
        created_at: now,
        tags: [...about(reaction.id), ["k", `${kinds.reaction}`]],
        content: ""
      }
      yield* deliver(yield* seal(keys, remove ? keys.rumor(removal) : reaction, reader))
      if (remove) yield* store.remove(key)
    })
  }
}
