import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../schema/Failure.js"
import { bad, type Condition, good } from "../../schema/Health.js"
import { keyspace } from "../../services/internal/queue/Keyspace.js"
import type { StateService } from "../../services/State.js"

const trials = keyspace("doctor", Schema.Null, { ttlMs: 1 })

/** Only a write shows a full disk, or a file that has gone. */
export const trialCommit = (state: StateService): Effect.Effect<void, StoreError> =>
  state.transact((tx) => Effect.sync(() => tx.write(trials, "write", null)))

/** Whether the store takes a commit, and soon. */
export const checkStore = (state: StateService): Effect.Effect<Condition> =>
  trialCommit(state).pipe(
    Effect.match({ onSuccess: () => good, onFailure: ({ message }) => bad(message) }),
    Effect.disconnect,
    Effect.timeoutTo({ duration: "3 seconds", onSuccess: (it) => it, onTimeout: () => bad("It does not answer") }),
    Effect.interruptible
  )

/** The same for whoever may be asked often. It makes one commit in two seconds at most. */
export const makeStoreCheck = (state: StateService): Effect.Effect<Effect.Effect<Condition>> =>
  Effect.map(
    // On a fiber of its own, so that a caller who leaves does not end the check that others wait for.
    Effect.cachedWithTTL(Effect.flatMap(Effect.forkDaemon(checkStore(state)), Fiber.join), "2 seconds"),
    Effect.uninterruptible
  )
