import { expect, it } from "@effect/vitest"
import { Effect, Fiber, TestClock } from "effect"
import { makeTurnLimit } from "../../../src/programs/turn/TurnLimit.js"
import { Timers } from "../../../src/services/internal/runtime/Timers.js"

/** `start` begins a turn of ten seconds, and `begun` has each one's name and the second at which it got its place. */
const withLimit = (capacity, test) =>
  Effect.gen(function* () {
    const limit = yield* makeTurnLimit(() => capacity)
    const begun = []
    const turn = (name) =>
      Effect.delay(Effect.void, 10_000).pipe((work) =>
        Effect.zipRight(
          Effect.map(TestClock.currentTimeMillis, (now) => begun.push(`${name} at ${now / 1000}`)),
          work
        )
      )
    const start = (name, how = (turn) => limit.run(turn, ["ops", "ada"], false)) =>
      Effect.zipLeft(Effect.fork(how(turn(name))), TestClock.adjust(0))
    yield* Effect.gen(() => test({ limit, start, begun }))
  }).pipe(Effect.provide(Timers.layer))

it.effect("turns get their places in the order in which they came, and one that gives up loses nobody's", () =>
  withLimit(2, function* ({ start, begun }) {
    const [, , quitter] = yield* Effect.forEach(["a", "b", "c", "d", "e", "f"], (name) => start(name))
    yield* Fiber.interrupt(quitter)
    yield* TestClock.adjust("1 minute")
    yield* start("g")
    yield* start("h")
    expect(begun).toEqual(["a at 0", "b at 0", "d at 10", "e at 10", "f at 20", "g at 60", "h at 60"])
  })
)

it.effect("channels take turns at the places, and so do the senders in a channel", () =>
  withLimit(1, function* ({ limit, start, begun }) {
    for (const name of ["ops ada 1", "ops ada 2", "ops ada 3", "ops ada 4", "ops bob 1", "shop cy 1", "shop cy 2"])
      yield* start(name, (turn) => limit.run(turn, name.split(" ", 2), false))
    yield* TestClock.adjust("2 minutes")
    expect(begun.map((line) => line.split(" ").slice(1, 3).join(""))).toEqual(
      "ada1 ada2 cy1 bob1 cy2 ada3 ada4".split(" ")
    )
  })
)

it.effect("a suspect waits for the turns that run, and later ones wait for it", () =>
  withLimit(5, function* ({ limit, start, begun }) {
    yield* start("a")
    yield* start("suspect", limit.runAlone)
    yield* start("b")
    yield* TestClock.adjust("1 minute")
    expect(begun).toEqual(["a at 0", "suspect at 10", "b at 20"])
  })
)
