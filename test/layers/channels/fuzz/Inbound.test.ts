/** Fuzzes each platform's way from a payload to a message. `FUZZ_RUNS=20000` looks harder. */
import { expect, it } from "@effect/vitest"
import { Effect, FastCheck as fc, Logger, LogLevel, Runtime } from "effect"
import { builtInChannels } from "../../../../src/layers/channels/Registry.js"
import { faultsOf } from "./Faults.js"
import { mutate, mutationsOf, wireOf } from "./Mutants.js"
import { openPlatform, platforms } from "./Platform.js"

const numRuns = Number(process.env.FUZZ_RUNS ?? 250)
const botName = fc.constantFrom("Helper", "Helper", "", "C++ (bot)", "[a-", "\\", "$&", "\ud800", "constructor")

it("has payloads for every platform that sends any", () => {
  expect(Object.keys(builtInChannels).filter((type) => !(type in platforms))).toEqual(["terminal"])
})

for (const [type, platform] of Object.entries(platforms)) {
  it.scopedLive(`${type} makes a sound message of a damaged payload, or none`, () =>
    Effect.gen(function* () {
      const hear = yield* openPlatform(type)
      const kinds = Object.entries(platform.payloads)
      for (const [kind, payload] of kinds) {
        const faults = (yield* hear(payload)).map((message) => faultsOf(message, wireOf(payload)))
        expect(faults, `the undamaged ${kind}`).toEqual([[]])
      }

      const runtime = yield* Effect.runtime()
      let heard = 0
      const mutant = fc.oneof(...kinds.map(([kind, payload]) => fc.tuple(fc.constant(kind), mutationsOf(payload))))
      const holds = fc.property(mutant, botName, ([kind, mutations], name) => {
        const payload = mutations.reduce(mutate, platform.payloads[kind])
        const [first, again] = Runtime.runSync(runtime, Effect.all([hear(payload, name), hear(payload, name)]))
        if (first.length > 0) heard++
        expect(first.flatMap((message) => faultsOf(message, wireOf(payload)))).toEqual([])
        expect(JSON.stringify(again) === JSON.stringify(first), "a redelivery is the same message").toBe(true)
      })
      fc.assert(holds, { seed: 23, numRuns })
      expect(heard / numRuns, "the share of mutants that became messages").toBeGreaterThan(0.1)
    }).pipe(Logger.withMinimumLogLevel(LogLevel.None))
  )
}
