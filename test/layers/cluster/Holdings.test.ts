import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { StoreError } from "postrider"
import { makeHoldings } from "../../../src/layers/cluster/Holdings.js"
import { makeStore } from "../../../src/layers/state/MemoryState.js"
import { makeState } from "../../../src/services/State.js"

it.live(
  "a node whose claim of a shard was stored but reported as failed is not fenced off when it hands that over",
  () =>
    Effect.gen(function* () {
      const store = makeStore()
      let commits = 0
      const lost = new StoreError({ reason: "unavailable", message: "The answer was lost" })
      const commit = (request) => Effect.flatMap(store.commit(request), () => (++commits === 1 ? lost : Effect.void))
      const state = makeState({ ...store, commit })
      const [first, second] = ["first", "second"].map((name) =>
        makeHoldings({
          name,
          state,
          kept: { load: Effect.void },
          ifAllowed: (take) => take,
          changed: () => {},
          stopWork: () => Effect.succeed([])
        })
      )
      yield* Effect.ignore(first.take(Effect.succeed(["shard"])))
      yield* first.handOver("shard")
      yield* second.take(Effect.succeed(["shard"]))

      const underOwnLease = store.commit({ writes: [], leases: [first.ownLease()], stamp: 1 })
      expect([yield* Effect.isSuccess(underOwnLease), [...second.leases.keys()]]).toEqual([true, ["shard"]])
    })
)
