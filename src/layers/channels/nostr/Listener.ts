import { setImmediate as nextTick } from "node:timers/promises"
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { backfillLimits, type ChannelError, type Inlet } from "../../../channel-message.js"
import { oneForEachMessage } from "./Inbound.js"
import { type Keys, kinds, type NostrEvent, type Rumor } from "./Keys.js"
import { openRelay, type Relay, worstOf } from "./Relay.js"

const seconds = Effect.map(Clock.currentTimeMillis, (now) => Math.floor(now / 1000))
const ageLimit = backfillLimits.ageMs / 1000
/** NIP-59 dates a wrap up to two days before its message. */
const backdating = 2 * 24 * 3600
const pageSize = 500
const mostPages = 10
const aliveEveryMs = 60_000
/** How long the other relays carry on before the one that failed is tried again. */
const retryRelayAfterMs = 5 * 60_000

/** Subscribes, and pages back through what is stored. A relay may cap a page, so a short one is not the last. */
const subscribe = Effect.fnUntraced(function* (relay: Relay, filter: object) {
  const wraps = new Map<string, NostrEvent>()
  let page = yield* relay.follow(filter)
  for (let pages = 1; page.some(({ id }) => !wraps.has(id)); pages++) {
    for (const wrap of page) wraps.set(wrap.id, wrap)
    const until = Math.min(...page.map(({ created_at }) => created_at))
    if (pages < mostPages) page = yield* relay.query({ ...filter, until })
  }
  return wraps.values()
})

/**
 * Listens on every relay, and works while one does. A wrap's date says nothing of when it came, so no cursor can move:
 * the stored one is the first start, and each connection reads the last day again.
 */
export const makeListener = (
  keys: Keys,
  relays: ReadonlyArray<string>,
  known: ReadonlyArray<string>
): ((inlet: Inlet<Rumor>) => Effect.Effect<void, ChannelError, Scope.Scope>) => {
  // Opening a wrap takes milliseconds, which this saves on a repeat. The core's own record is what prevents a rerun.
  const opened = new Set<string>()

  const deliver = Effect.fnUntraced(function* (inlet: Inlet<Rumor>, wraps: Iterable<NostrEvent>, notBefore: number) {
    const fresh = [...wraps].filter(({ id }) => !opened.has(id))
    const rumors: Array<Rumor> = []
    for (const wrap of fresh) {
      const rumor = keys.unwrap(wrap)
      if (rumor) rumors.push(rumor)
      yield* Effect.promise(() => nextTick())
    }
    // A message dated far ahead would outlast the record that it has been answered.
    const now = yield* seconds
    const timely = rumors.filter(({ created_at }) => created_at >= notBefore && Math.abs(created_at - now) <= ageLimit)
    // Anyone can send a wrap, and each connection reads the old ones again, so these are no cause for a warning.
    if (timely.length < fresh.length)
      yield* Effect.logDebug(
        `Passed over ${fresh.length - rumors.length} Nostr wraps that do not open, and ${rumors.length - timely.length} that are out of date`
      )
    yield* inlet.deliver(timely.toSorted((a, b) => a.created_at - b.created_at).flatMap(oneForEachMessage))
    if (opened.size > 4 * mostPages * pageSize) opened.clear()
    for (const wrap of fresh) if (keys.isNamedTruly(wrap)) opened.add(wrap.id)
  })

  const announce = (relay: Relay, created_at: number) =>
    relay
      .publish(keys.sign({ kind: kinds.inboxes, created_at, tags: relays.map((url) => ["relay", url]), content: "" }))
      .pipe(Effect.catchAll(({ message }) => Effect.logWarning(`Could not publish the bot's relay list. ${message}`)))

  return Effect.fnUntraced(function* (inlet) {
    const now = yield* seconds
    const firstStart = Number((yield* inlet.cursor) ?? now)
    const filter = { kinds: [kinds.wrap], "#p": [keys.self], since: now - ageLimit - backdating, limit: pageSize }
    const ended = yield* Deferred.make<void, ChannelError>()
    const errors: Array<ChannelError> = []
    const store = (wraps: Iterable<NostrEvent>, notBefore: number) =>
      Effect.tapError(deliver(inlet, wraps, notBefore), (error) => Deferred.fail(ended, error))

    const hear = Effect.fnUntraced(function* (url: string) {
      const relay = yield* openRelay(url, keys)
      yield* announce(relay, now)
      if (!relays.includes(url)) return
      // Some relays never ask a second time, and just leave out the wraps of a reader who has not signed in.
      yield* relay.signIn
      yield* store(yield* subscribe(relay, filter), firstStart)
      yield* inlet.deliver([], String(firstStart))
      yield* Effect.forkScoped(Effect.forever(Effect.delay(inlet.alive, aliveEveryMs)))
      yield* Effect.forever(Effect.flatMap(relay.arrivals, (wraps) => store(wraps, 0)))
    }, Effect.scoped)

    const lose = Effect.fnUntraced(function* (url: string, error: ChannelError) {
      if (relays.includes(url) && errors.push(error) === relays.length) yield* Deferred.fail(ended, worstOf(errors))
      if (yield* Deferred.isDone(ended)) return
      yield* Effect.logWarning(`Going on without a Nostr relay. ${error.message}`)
      yield* Effect.delay(Deferred.succeed(ended, undefined), retryRelayAfterMs)
    })

    for (const url of known) yield* Effect.forkScoped(Effect.catchAll(hear(url), (error) => lose(url, error)))
    yield* ended
  })
}
