import { expect, it } from "@effect/vitest"
import { Effect, TestClock } from "effect"
import { ChannelError, type PollPage, type PollPosition, poll } from "../../../../src/channel-message.js"
import { recordingInlet } from "../../../support/Adapter.js"

it.effect("each fetch gets the cursor that was stored, and a backlog is read without a pause", () =>
  Effect.gen(function* () {
    const inlet = recordingInlet<number>({ cursor: "0" })
    const asked: Array<PollPosition> = []
    const fetch = (position: PollPosition) => {
      const n = asked.push(position)
      return n > 3
        ? new ChannelError({ kind: "conflict", message: "409" })
        : Effect.succeed({ events: [n], cursor: `${n}` })
    }
    expect((yield* Effect.flip(poll(inlet, fetch))).kind).toBe("conflict")
    expect(asked.map(({ cursor }) => cursor)).toEqual(["0", "1", "2", "3"])
    expect(inlet.events).toEqual([1, 2, 3])
  })
)

it.effect("a batch that could not be stored is never acknowledged", () =>
  Effect.gen(function* () {
    const deliver = () => new ChannelError({ kind: "transient", message: "disk full" })
    let rounds = 0
    const fetch = () => Effect.succeed({ events: [++rounds], cursor: "next" })
    expect((yield* Effect.flip(poll({ ...recordingInlet(), deliver }, fetch))).message).toBe("disk full")
    expect(rounds).toBe(1)
  })
)

it.effect.each<(round: number) => PollPage<number>>([
  () => ({ events: [] }),
  () => ({ events: [1], cursor: "same" }),
  (round) => ({ events: [], cursor: `${round}` })
])("a server that answers at once with nothing new is asked about once a second (%#)", (page) =>
  Effect.gen(function* () {
    let rounds = 0
    yield* Effect.fork(poll(recordingInlet(), () => Effect.succeed(page(++rounds))))
    yield* TestClock.adjust("10 seconds")
    expect(rounds).toBeGreaterThanOrEqual(10)
    expect(rounds).toBeLessThan(20)
  })
)
