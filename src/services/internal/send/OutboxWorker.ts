/** Works the outbox: delivers each conversation's intents in order, and watches the open ones. */

import type { NonEmptyReadonlyArray } from "effect/Array"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { nextCall } from "../../../schema/delivery/Call.js"
import * as Transitions from "../../../schema/delivery/Transitions.js"
import { type DurableSendIntent as Intent, isOpen, isSettled, newIntent } from "../../../schema/Intent.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import type { Lane } from "../queue/Lane.js"
import { retryWhileUnavailable } from "../queue/Retries.js"
import type { Worker } from "../queue/Worker.js"
import type { Background } from "../runtime/Background.js"
import type { Timers } from "../runtime/Timers.js"
import type { Composer } from "./Composer.js"
import { deliver } from "./Delivery.js"
import { expiryNotice, isExpiredAnswer } from "./Expiry.js"
import { housekeeping } from "./Housekeeping.js"
import { type Journal, reload, storedJournal } from "./Journal.js"
import { whilePosting } from "./Origins.js"
import { makeWatchOpenIntent } from "./Orphans.js"
import { Outbox } from "./Outbox.js"
import { requestFor } from "./Precedence.js"

/** Delivers and recovers for as long as the scope lasts. */
export const serveOutbox: (
  composer: Composer
) => Effect.Effect<void, never, Outbox | State | Timers | Background | Scope.Scope> = Effect.fnUntraced(
  function* (composer) {
    const state = yield* State
    const outbox = yield* Outbox
    const limits = yield* Limits
    const { channels, transports, watchers, heldOutside, posting, precedence } = outbox
    const watchOpenIntent = yield* makeWatchOpenIntent

    const tellOfExpiry = (intent: Intent) =>
      composer.transact(
        Effect.fnUntraced(function* (tx, compose) {
          const notice = yield* expiryNotice(tx, intent)
          const rendered = notice && (yield* compose(notice, `${intent.id}/expired${intent.revision}`))
          if (rendered) outbox.add(tx, rendered, newIntent(rendered.message, tx.now))
        }),
        { waitForStore: true }
      )

    /** The earlier intent was ahead of this one in the lane, so by now it has a receipt or will never have one. */
    const findSuperseded = (journal: Journal, intent: Intent, earlierId: string) =>
      Effect.flatMap(retryWhileUnavailable(state.outbox.get(earlierId)), (earlier) =>
        journal.decide(intent, (current) => Transitions.superseding(current, earlier))
      )

    /** The channel has been removed, or has not come to this process yet. A claim that led to no call is taken back. */
    const waitForChannel = (lane: Lane, { id }: Intent, isClaimed: boolean) => {
      if (!isClaimed) return lane.rest(limits.maxAgeMs)
      const unclaim = (intent: Intent, now: number) =>
        intent._tag === "Sending" ? Transitions.concluded(Transitions.unclaimed(intent), now, false) : undefined
      return Effect.asVoid(retryWhileUnavailable(outbox.change(id, unclaim)))
    }

    const workOn = Effect.fnUntraced(function* (lane: Lane, page: NonEmptyReadonlyArray<Intent>, isClaimed: boolean) {
      const [front] = page
      const transport = transports.get(front.channel)
      if (transport === undefined) return yield* Effect.as(waitForChannel(lane, front, isClaimed), 0)
      if (isOpen(front)) return yield* Effect.as(retryWhileUnavailable(watchOpenIntent(lane, transport, front)), 0)

      const callInFlight = heldOutside.get(front.id)
      const intent = callInFlight
        ? yield* Effect.zipRight(callInFlight, retryWhileUnavailable(reload(state, front)))
        : front
      const journal = storedJournal(state, watchers, transport, lane)
      if (intent.supersedes !== undefined)
        return yield* Effect.as(findSuperseded(journal, intent, intent.supersedes), 0)
      const priority = () => precedence.of(lane, page)
      const delivery = deliver({ transport, journal, maxAgeMs: limits.maxAgeMs, priority }, intent, isClaimed)
      const ended = yield* whilePosting(posting, intent, delivery)
      watchers.seen(ended)
      if (isExpiredAnswer(ended)) yield* tellOfExpiry(ended)
      if (!isSettled(ended)) return 0
      precedence.settled(lane, ended)
      return 1
    })

    /** A plain new intent whose call could be made at once is stored as `Sending`. */
    const claim: Worker<Intent>["claim"] = (intent, now) => {
      const transport = transports.get(intent.channel)
      if (transport === undefined || intent._tag !== "Pending") return undefined
      const { pacer, channel } = transport
      const isPlain = !intent.liveState && !intent.call && !intent.supersedes && nextCall(intent) !== undefined
      const isOurs = intent.accountId !== undefined && intent.accountId === channel.knownAccount()?.id
      return isPlain && isOurs && pacer.book(requestFor(intent), transport.now())
        ? Transitions.claimed(intent, now)
        : undefined
    }

    yield* channels.onOpened((name) => outbox.lanes.recover(`${name}/`))
    yield* outbox.lanes.serve({
      work: (lane, page, isClaimed) =>
        channels.using(page[0].channel, () => lane.signal(), workOn(lane, page, isClaimed)),
      claim,
      prefixes: () => [...transports.keys()].map((name) => `${name}/`),
      prefixOf: (key) => {
        const name = key.slice(0, key.indexOf("/"))
        return transports.has(name) ? `${name}/` : undefined
      },
      width: 256,
      isHeld: (prefix) => transports.get(prefix.slice(0, -1))?.pacer.isBusy ?? false,
      // An intent can be sixteen times the size of an inbound message.
      pageSize: 4,
      drainsQueue: true,
      // A preview whose post was cut off would stay on screen beside its final.
      awaitOutside: Effect.suspend(() => Effect.forEach(heldOutside.values(), (call) => call ?? Effect.void))
    })
    yield* outbox.ownership.singleton("housekeeping", housekeeping(state, outbox, limits))
  }
)
