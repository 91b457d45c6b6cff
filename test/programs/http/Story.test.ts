import { copyFileSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Agent, Conversations, EchoAgent, Receive, Send, SqliteState, State } from "postrider"
import { TestGateway } from "postrider/testing"
import { intentStory, recordStory } from "../../../src/programs/inspection/Story.js"
import { fixture } from "../../layers/state/Format1.js"
import { newFile } from "../../layers/state/Sqlite.js"

const slow = Effect.provide(Layer.provide(TestGateway.layer(), EchoAgent.layer({ delayMs: 8000, gradual: true })))
const quick = Effect.provide(TestGateway.layer())

const names = ({ timeline }) => timeline.map(({ step }) => step)
const past = ({ timeline }) => timeline.filter(({ isExpected }) => !isExpected)
const ofQuestion = Effect.gen(function* () {
  const state = yield* State
  return yield* recordStory(state, (yield* state.inbox.list({ limit: 1 })).items[0].id)
})
const ofSend = (id) => Effect.flatMap(State, (state) => intentStory(state, id))
const post = Effect.suspend(() =>
  Send.enqueue({ channel: "qa", target: { kind: "direct", id: "chat" }, body: { text: "hi" } })
)

it.effect("a turn that goes the usual way has every step, and stores no timeline", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject("a question that takes a while")
    yield* qa.settle
    const story = yield* ofQuestion
    expect(names(story)).toEqual(["Received", "Turn started", "Preview shown", "Answer stored", "Queued", "Sent"])
    expect([story.record.timeline, story.intent.timeline]).toEqual([undefined, undefined])
  }).pipe(slow)
)

it.effect("each run stays in the timeline with why it ended, through a crash, a cancel and a retry", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject("a question that takes a while")
    yield* qa.advance("4 seconds")
    const first = yield* ofQuestion
    yield* qa.crashAndRestart()
    yield* qa.advance("2 seconds")
    yield* (yield* Receive).cancel(first.summary.id)
    yield* qa.advance("10 seconds")
    const cancelled = yield* ofQuestion
    yield* (yield* Receive).retry(first.summary.id)
    yield* qa.settle
    const last = yield* ofQuestion
    expect(names(last)).toEqual([
      "Received",
      "Turn started",
      "Preview shown",
      "Found interrupted",
      "Turn started",
      "Cancelled",
      "Preview withdrawn",
      "Retried by an operator",
      "Turn started",
      "Preview shown",
      "Answer stored",
      "Queued",
      "Sent"
    ])
    for (const { timeline } of [first, cancelled]) expect(last.timeline.slice(0, timeline.length)).toEqual(timeline)
  }).pipe(slow)
)

it.effect("a retry and a cancel of a waiting send change no earlier time", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    qa.platform.script = ({ op }) => (op === "send" ? { kind: "permission" } : undefined)
    const { id } = yield* post
    yield* qa.advance("1 second")
    const failed = yield* ofSend(id)
    yield* Send.retry(id)
    yield* qa.advance("1 second")
    yield* Send.cancel(id)
    const last = yield* ofSend(id)
    expect(names(last)).toEqual([
      "Queued",
      "Attempt failed",
      "Not sent",
      "Queued again",
      "Attempt failed",
      "Not sent",
      "Cancel requested",
      "Send cancelled"
    ])
    expect(last.timeline.slice(0, 3)).toEqual(failed.timeline)
  }).pipe(quick)
)

it.effect("a send that is cancelled while its call hangs says so, and after a restart that it may have arrived", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.failNext({ lands: true, delayMs: 20_000 })
    const { id } = yield* post
    yield* qa.advance("1 second")
    yield* Send.cancel(id)
    expect((yield* ofSend(id)).summary).toMatchObject({
      problem: expect.stringMatching(/^Cancel requested/),
      actions: []
    })
    yield* qa.crashAndRestart()
    yield* qa.settle
    const story = yield* ofSend(id)
    expect(story.summary.problem).toBe("It was cancelled, but may have been delivered")
    expect(names(story).at(-1)).toBe("Send cancelled, but may have been delivered")
  }).pipe(quick)
)

it.effect("a timeline keeps its first and its latest steps, and counts the rest", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    for (let count = 0; count < 60; count++) yield* qa.failNext({ kind: "rate_limit", retryAfterMs: 1000 })
    const { id } = yield* post
    yield* qa.advance("3500 millis")
    const early = past(yield* ofSend(id))
    yield* qa.settle
    const story = yield* ofSend(id)
    expect(story.timeline.slice(0, early.length)).toEqual(early)
    expect([names(story).length, names(story)[10], names(story).at(-1)]).toEqual([40, "23 more steps", "Sent"])
  }).pipe(quick)
)

it.effect("words that an error has quoted in a timeline are erased with their message", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject("my secret")
    yield* qa.settle
    yield* (yield* Receive).retry((yield* ofQuestion).summary.id)
    yield* qa.settle
    expect(JSON.stringify((yield* ofQuestion).record.timeline)).toContain("my secret")
    yield* Conversations.erase({ channel: "qa", chat: "chat" })
    expect(JSON.stringify(yield* ofQuestion)).not.toContain("my secret")
  }).pipe(
    Effect.provide(
      Layer.provide(
        TestGateway.layer(),
        Agent.fromEffect(({ text }) => Effect.fail(new Error(`Cannot read ${text}`)))
      )
    )
  )
)

it.scoped("a send of store format 1 shows what is known of it", () =>
  Effect.gen(function* () {
    const filename = yield* newFile
    copyFileSync(fixture("format-1.db"), filename)
    const story = yield* Effect.provide(ofSend("key/failed"), SqliteState.layer({ filename }))
    expect(names(story)).toEqual(["Queued", "Attempt failed", "Not sent"])
  })
)
