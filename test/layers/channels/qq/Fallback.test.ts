/** What the person sees when a stream breaks or a reply window closes, with the real core. */
import { Effect } from "effect"
import { ChannelError } from "postrider/channel-message"
import { expect, it } from "vitest"
import { withTrial } from "../../../../src/programs/testing/conformance/Conformance.js"
import type { Trial } from "../../../../src/programs/testing/conformance/Trial.js"
import { type FakeQq, qqError } from "../../../support/FakeQq.js"
import { qqFixture } from "./Fixture.js"

const onQq = (name: string, run: (trial: Trial, fake: FakeQq) => Promise<void>) =>
  it.concurrent(name, () =>
    withTrial(qqFixture("socket"), {}, { name, settings: { streaming: "native" } }, (trial) =>
      run(trial, Reflect.get(trial.platform, "fake"))
    )
  )

const timeout = Effect.fail(new ChannelError({ kind: "unknown", message: "The request timed out" }))

/** Streams three sentences. The frame with the second lands, its response times out, and then `meanwhile` runs. */
const streamIntoTimeout = (trial: Trial, meanwhile = () => {}) => {
  const { tap } = trial.stage
  tap.once(
    ({ op }) => op === "update",
    (proceed) => Effect.zipRight(proceed, timeout)
  )
  const made = (op: string) => trial.waitFor(op, () => tap.calls.find((call) => call.op === op)?.outcome)
  return trial.ask((emit) =>
    Effect.gen(function* () {
      yield* Effect.zipRight(emit({ type: "text", text: "The first part. " }), made("begin"))
      yield* Effect.zipRight(emit({ type: "text", text: "The second part. " }), made("update"))
      meanwhile()
      return "The end."
    })
  )
}
const whole = "The first part. The second part. The end."

onQq("after a frame times out, the rest is gathered and ends the same stream", async (trial, fake) => {
  await streamIntoTimeout(trial)
  expect(fake.messages).toMatchObject([{ text: whole, seq: 1, streaming: false }])
})

onQq("if QQ has ended the stream meanwhile, the whole answer replaces it", async (trial, fake) => {
  await streamIntoTimeout(trial, () => Object.assign(fake.messages[0]!, { streaming: false }))
  expect(fake.messages).toMatchObject([{ text: whole, seq: 2 }])
})

onQq("a bot that may not stream still answers", async (trial, fake) => {
  fake.failNext("stream_messages", qqError(11253), 100)
  await trial.ask((emit) =>
    emit({ type: "text", text: "The first part. " }).pipe(
      Effect.zipRight(trial.waitFor("a frame", () => fake.requestsTo("stream_messages")[0])),
      Effect.as("The end.")
    )
  )
  expect(fake.messages).toMatchObject([{ text: "The first part. The end." }])
})

onQq("a reply in doubt whose window has closed is sent again only with the note", async (trial, fake) => {
  trial.stage.tap.once(
    ({ op }) => op === "send",
    (proceed) =>
      proceed.pipe(
        Effect.tap(() => fake.windows.clear()),
        Effect.zipRight(timeout)
      )
  )
  await trial.send("The answer")
  expect(fake.messages.map(({ text }) => text)).toEqual(["The answer", "The answer\n(may be a repeat)"])
})
