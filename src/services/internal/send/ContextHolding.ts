/** How a send context keeps its open intent, and lets go of it. `Orphans.ts` is the other side of this. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import * as Interventions from "../../../schema/delivery/Interventions.js"
import { ChannelError, type DeliveryFailure, describe, SendFailure, type StoreError } from "../../../schema/Failure.js"
import { type DurableSendIntent as Intent, isOpen, type OpenIntent } from "../../../schema/Intent.js"
import { State } from "../../State.js"
import type { Preview } from "../live/Preview.js"
import { retryWhileUnavailable } from "../queue/Retries.js"
import { type Background, makeFork } from "../runtime/Background.js"
import { heartbeatMs } from "./Orphans.js"
import { Outbox } from "./Outbox.js"
import type { Transport } from "./Transport.js"

export interface Holding {
  /** Keeps recovery away from the intent until the scope closes, and then ends the intent if it is still open. */
  readonly hold: (transport: Transport, preview: Preview) => Effect.Effect<void, never, Scope.Scope>
  /** Ends an intent that has no final: as `failure`, or else as cancelled. */
  readonly giveUp: (preview: Preview, failure: DeliveryFailure | undefined) => Effect.Effect<void, StoreError>
  readonly changeIfOpen: (
    id: string,
    transition: (intent: OpenIntent, now: number) => Intent | undefined
  ) => Effect.Effect<Intent | undefined, StoreError>
}

const isSendFailure = Schema.is(SendFailure)

/** A caller's error, as its intent keeps it. */
export const failureOf = ({ channel, now }: Transport, error: unknown): DeliveryFailure => {
  const kind = ChannelError.is(error) ? error.kind : isSendFailure(error) ? error._tag : "unknown"
  return { kind, message: channel.scrub(describe(error)), at: now() }
}

export const makeHolding: Effect.Effect<Holding, never, State | Outbox | Background | Scope.Scope> = Effect.gen(
  function* () {
    const state = yield* State
    const outbox = yield* Outbox
    const fork = yield* makeFork

    const changeIfOpen: Holding["changeIfOpen"] = (id, transition) =>
      outbox.change(id, (intent, now) => (isOpen(intent) ? transition(intent, now) : undefined))

    const giveUp: Holding["giveUp"] = (preview, failure) =>
      Effect.suspend(() => {
        preview.stop()
        return Effect.asVoid(state.transact((tx) => preview.giveUp(tx, failure)))
      })

    const hold = Effect.fnUntraced(function* (transport: Transport, preview: Preview) {
      const { id } = preview.intent
      const released = Effect.unsafeMakeLatch()
      const heartbeat = Effect.delay(Effect.ignore(changeIfOpen(id, (intent) => intent)), heartbeatMs)
      const isOurs = () => outbox.contexts.get(id) === preview
      const release = Effect.sync(() => {
        if (isOurs()) outbox.contexts.delete(id)
        released.unsafeOpen()
      })
      yield* outbox.channels.use(transport.channel.name)
      outbox.contexts.set(id, preview)
      fork(Effect.race(Effect.forever(heartbeat), released.await))

      yield* Effect.addFinalizer((exit) => {
        const hasFailed = Exit.isFailure(exit) && !Cause.isInterruptedOnly(exit.cause)
        const failure = hasFailed ? failureOf(transport, Cause.squash(exit.cause)) : undefined
        // Recovery would send what its caller has given up, so the hold lasts until the store is back.
        const giveUpLater = retryWhileUnavailable(
          changeIfOpen(id, (intent, now) => (isOurs() ? Interventions.cancelled(intent, now, failure) : undefined))
        )
        return Effect.matchEffect(giveUp(preview, failure), {
          onSuccess: () => release,
          onFailure: () => Effect.sync(() => fork(Effect.ensuring(Effect.ignore(giveUpLater), release)))
        })
      })
    }, Effect.uninterruptible)

    return { hold, giveUp, changeIfOpen }
  }
)
