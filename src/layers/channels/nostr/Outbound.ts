import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  ChannelError,
  type ChannelStore,
  type MessageRenderAdapter,
  type MessageSendAdapter,
  readAs,
  replyToId
} from "../../../channel-message.js"
import { type Keys, kinds, NostrEvent, tagged } from "./Keys.js"
import { openRelay, type Relay, worstOf } from "./Relay.js"

/** A message as it is stored with its batch: wrapped for its reader, and for the bot's own clients. */
const Sealed = Schema.Struct({ id: Schema.String, reader: Schema.String, wrap: NostrEvent, copy: NostrEvent })
const readSealed = readAs(Sealed)

/** Wraps each unit once, so that every try sends the same event and a relay knows a repeat. */
export const makeSealer = (keys: Keys): NonNullable<MessageRenderAdapter["prepare"]> => {
  const latest = new Map<string, number>()
  /** Clients order by the second, and equal texts in one second are one message. So each gets a second of its own. */
  const nextSecond = (reader: string, now: number) => {
    for (const [other, second] of latest) if (second < now) latest.delete(other)
    const second = (latest.get(reader) ?? now - 1) + 1
    latest.set(reader, second)
    return second
  }
  return Effect.fnUntraced(function* ({ index, payload }, message) {
    const noKey = () =>
      new ChannelError({ kind: "invalid_payload", message: "A Nostr chat is a public key, as npub1… or in hex" })
    const reader = keys.publicKey(message.target.id)
    if (reader === undefined) return yield* noKey()
    const parent = index === 0 ? replyToId(message) : undefined
    const rumor = keys.rumor({
      kind: kinds.message,
      created_at: nextSecond(reader, Math.floor((yield* Clock.currentTimeMillis) / 1000)),
      tags: [["p", reader], ...(parent ? [["e", parent]] : [])],
      content: payload.text
    })
    const sealed = { id: rumor.id, reader, wrap: keys.wrap(rumor, reader), copy: keys.wrap(rumor, keys.self) }
    return readSealed(sealed) ?? (yield* noKey())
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

  return {
    send: Effect.fnUntraced(function* (_, unit) {
      const sealed = readSealed(unit.payload.native)
      if (!sealed) return yield* new ChannelError({ kind: "invalid_payload", message: "The unit has no signed wrap" })
      const [errors, accepted] = yield* onEach(yield* inboxesOf(sealed.reader), (relay) => relay.publish(sealed.wrap))
      if (accepted.length === 0) return yield* worstOf(errors)
      // The copy is no part of the delivery, so nothing waits for it.
      const keepCopy = onEach(relays, (relay) => relay.publish(sealed.copy))
      yield* Effect.forkIn(Effect.interruptible(keepCopy), scope)
      return { platformMessageId: sealed.id }
    })
  }
}
