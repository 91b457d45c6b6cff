import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Logger } from "effect"
import { ChannelError, makeBacklog } from "postrider/channel-message"
import { recordingInlet } from "../../../support/Adapter.js"

const failing = { ...recordingInlet<number>(), deliver: () => new ChannelError({ kind: "transient", message: "Full" }) }

it.effect("what a failed or interrupted commit held goes before the next batch, once and in order", () =>
  Effect.gen(function* () {
    const backlog = makeBacklog<number>()
    const inlet = recordingInlet<number>()
    const started = yield* Effect.makeLatch()
    yield* Effect.flip(backlog.before(failing).deliver([1]))
    const stuck = backlog.before({ ...inlet, deliver: () => Effect.zipRight(started.open, Effect.never) })
    const commit = yield* Effect.fork(stuck.deliver([2]))
    yield* started.await
    backlog.add([3])
    yield* Fiber.interrupt(commit)
    yield* backlog.before(inlet).deliver([4], "cursor")
    expect([inlet.events, yield* inlet.cursor, backlog.isEmpty()]).toEqual([[1, 2, 3, 4], "cursor", true])
  })
)

it.effect("a full backlog says what it dropped, and costs a batch that can be stored nothing", () =>
  Effect.gen(function* () {
    const backlog = makeBacklog<number>()
    const inlet = recordingInlet<number>()
    const logged: Array<string> = []
    const logger = Logger.replace(
      Logger.defaultLogger,
      Logger.make(({ message }) => logged.push(String(message)))
    )
    backlog.add(Array.from({ length: 10_002 }, (_, index) => index))
    yield* Effect.provide(backlog.before(inlet).deliver([-1]), logger)
    expect(inlet.events.slice(9999)).toEqual([9999, -1])
    expect(logged).toEqual(["Lost 2 events that came while nothing could be stored"])
  })
)
