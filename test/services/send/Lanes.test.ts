import { expect } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { State } from "postrider"
import { makeStore } from "../../../src/layers/state/MemoryState.js"
import { newIntent } from "../../../src/schema/Intent.js"
import { makeState } from "../../../src/services/State.js"
import { outbox } from "../../../src/services/state/Queue.js"
import { leaveWakeUp } from "../../../src/services/WakeUps.js"
import { message, scene } from "./Scene.js"

/** A store that notes which lanes are read. It hangs rather than let a loop read for ever. */
const watched = (reads) =>
  Layer.sync(State, () => {
    const store = makeStore()
    const lane = (table, key, limit) =>
      Effect.suspend(() => (reads.push(key) > 5000 ? Effect.never : store.lane(table, key, limit)))
    return makeState({ ...store, lane })
  })

const orphanReads = []
scene(
  "a page of intents for a channel that this gateway lacks is read once",
  { provide: [watched(orphanReads)] },
  function* (qa) {
    const batch = { units: [], atomicity: "all_or_retry_remaining", idempotencyKey: "key" }
    yield* (yield* State).transact((tx) =>
      Effect.sync(() => {
        for (let id = 0; id < 64; id++) {
          const stored = message("hello", { id: `${id}`, channel: "newer", direction: "outbound" })
          tx.put(outbox, newIntent(stored, tx.now, { batch }), undefined)
        }
        leaveWakeUp(tx, "outbox", "newer/chat")
      })
    )
    yield* qa.advance("1 minute")
    expect(orphanReads).toEqual(["newer/chat"])
  }
)
