import { expect, it } from "@effect/vitest"
import { Effect, Stream } from "effect"
import { Lifecycle } from "postrider"
import { makeEventStream } from "../../../src/programs/http/api/Events.js"

it.scoped("a reader that falls behind gets what was kept, then `overflow`, and then the end", () =>
  Effect.gen(function* () {
    const lifecycle = yield* Lifecycle
    const { body } = yield* Effect.flatten(makeEventStream)
    const pull = yield* Stream.toPull(Stream.decodeText(body.stream))
    yield* pull
    for (let count = 0; count < 3000; count++)
      lifecycle.receive({ type: "recorded", channelName: "qa", messageId: String(count) })
    for (let turn = 0; turn < 100; turn++) yield* Effect.yieldNow()
    const frames = [...(yield* Stream.runCollect(Stream.repeatEffectChunkOption(pull)))]
    expect(frames).toHaveLength(2001)
    expect(frames.slice(-2)).toEqual([expect.stringContaining('"1999"'), "event: overflow\ndata: {}\n\n"])
  }).pipe(Effect.provide(Lifecycle.layer))
)
