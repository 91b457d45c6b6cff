import { Effect } from "effect"
import type { FakeServer } from "./FakeServer.js"

/** Runs a fake for as long as the scope lasts. */
export const serve = <Fake extends FakeServer>(fake: Fake) =>
  Effect.acquireRelease(
    Effect.promise(() => fake.start()),
    () => Effect.promise(() => fake.stop())
  )
