/** What becomes of an open intent whose holder has gone: a turn, a live message or a send context. */
import * as Effect from "effect/Effect"
import { cancelled } from "../../../schema/delivery/Interventions.js"
import type { StoreError } from "../../../schema/Failure.js"
import { isUnfinished } from "../../../schema/Inbox.js"
import { type DurableSendIntent as Intent, isOpen, type OpenIntent } from "../../../schema/Intent.js"
import { Limits } from "../../Limits.js"
import { State } from "../../State.js"
import { minutes } from "../queue/Keyspace.js"
import type { Lane } from "../queue/Lane.js"
import { Timers } from "../runtime/Timers.js"
import { Outbox } from "./Outbox.js"
import { renderBatch } from "./Render.js"
import type { Transport } from "./Transport.js"

/** A send context writes its intent again this often, which shows other processes that its holder is alive. */
export const heartbeatMs = 10_000

/** How long after a restart a host has to take up its own preview again. */
const previewGraceMs = minutes(60)

/** Watches an open intent for a while, and ends it if its holder has gone. Its lane then reads it again. */
export type WatchOpenIntent = (lane: Lane, transport: Transport, open: OpenIntent) => Effect.Effect<void, StoreError>

export const makeWatchOpenIntent: Effect.Effect<WatchOpenIntent, never, State | Outbox | Timers> = Effect.gen(
  function* () {
    const state = yield* State
    const outbox = yield* Outbox
    const { now } = yield* Timers
    const limits = yield* Limits

    const isHeldHere = (id: string) => outbox.heldOutside.has(id) || outbox.contexts.has(id)

    /** Whether nobody holds or changes the intent for this long. Only our own clock is read, so no two need agree. */
    const isLeftAlone = Effect.fnUntraced(function* (lane: Lane, { id, revision }: OpenIntent, ms: number) {
      for (const until = now() + ms; now() < until; ) {
        yield* lane.rest(Math.min(until - now(), ms / 3))
        if ((yield* state.outbox.get(id))?.revision !== revision) return false
      }
      return !isHeldHere(id)
    })

    const isLeftByTurn = Effect.fnUntraced(function* (lane: Lane, id: string, turnId: string) {
      const isWanted = Effect.map(
        state.inbox.get(turnId),
        (turn) => isHeldHere(id) || (turn !== undefined && isUnfinished(turn))
      )
      if (yield* isWanted) yield* lane.rest(10_000)
      return !(yield* isWanted)
    })

    /** A holder that comes back at the last moment has changed the revision, and keeps its intent. */
    const takeOver = ({ id, revision }: OpenIntent, end: (open: OpenIntent, now: number) => Intent | undefined) =>
      outbox.change(id, (current, at) =>
        isOpen(current) && current.revision === revision ? end(current, at) : undefined
      )

    const sendStored = Effect.fnUntraced(function* ({ channel }: Transport, open: OpenIntent) {
      const { message, liveState, updatedAt, ifAbandoned } = open
      const batch = yield* renderBatch(channel, message, ifAbandoned?.atomicity ?? "all_or_retry_remaining", limits)
      // A preview's edits are not stored, so what it shows is not known.
      const unseen = { ...open, liveState: liveState && { ...liveState, lastRenderedHash: undefined } }
      // It has been waiting since its holder's last sign of life, and expires like any other intent.
      yield* takeOver(open, (_, at) => ({
        ...outbox.seal(unseen, { message, batch, blobs: new Map() }, at),
        queuedAt: updatedAt
      }))
    })

    return Effect.fnUntraced(function* (lane, transport, open) {
      const { id, turnId, ifAbandoned } = open
      const graceMs = ifAbandoned ? 3 * heartbeatMs : previewGraceMs
      const isOrphan = yield* turnId === undefined ? isLeftAlone(lane, open, graceMs) : isLeftByTurn(lane, id, turnId)
      if (isOrphan) yield* ifAbandoned ? sendStored(transport, open) : takeOver(open, cancelled)
    })
  }
)
