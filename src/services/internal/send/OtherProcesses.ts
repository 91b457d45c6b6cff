import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { StoreError } from "../../../schema/Failure.js"
import { Ownership } from "../../Ownership.js"
import { State } from "../../State.js"
import { runOnDemand } from "../runtime/Background.js"
import type { Watchers } from "./Watchers.js"

/** Follows, through the store, the intents that other processes deliver and the waits that they are told to keep. */
export const followOtherProcesses: (
  watchers: Watchers,
  loadHolds: Effect.Effect<unknown, StoreError>
) => Effect.Effect<void, never, State | Ownership | Scope.Scope> = Effect.fnUntraced(function* (watchers, loadHolds) {
  const state = yield* State
  const ownership = yield* Ownership
  let moves = 0
  let followedMoves = 0
  const follow = Effect.gen(function* () {
    // What has just become ours may have been delivered by its last owner.
    const [hasMoved, latest] = [moves > followedMoves, moves]
    for (const id of watchers.ids((conversation) => hasMoved || ownership.lease(conversation) === undefined)) {
      const intent = yield* state.outbox.get(id)
      if (intent) watchers.seen(intent)
    }
    if (hasMoved || ownership.nodes() > 1) yield* loadHolds
    followedMoves = latest
  })
  const followSoon = yield* runOnDemand(Effect.ignore(follow))
  yield* state.store.watch(followSoon)
  yield* ownership.onChange(() => {
    moves++
    followSoon()
  })
})
