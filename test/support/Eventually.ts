import { Effect } from "effect"
import { until } from "./FakeServer.js"

/** Waits in real time until `check` gives something truthy, and returns that. */
export const eventually = <A>(check: () => A) => Effect.promise(() => until(check))
