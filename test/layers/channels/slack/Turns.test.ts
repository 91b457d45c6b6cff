import { Effect } from "effect"
import { expect, it } from "vitest"
import { withTrial } from "../../../../src/programs/testing/conformance/Conformance.js"
import type { Check, Trial } from "../../../../src/programs/testing/conformance/Trial.js"
import { type FakeSlack, slackError } from "../../../support/FakeSlack.js"
import { shownText } from "../../../support/SlackWorkspace.js"
import { slackFixture } from "./Fixture.js"

const settings = { streaming: undefined, replyInThread: undefined, typing: true }

const onSlack = (name: string, run: (trial: Trial, fake: FakeSlack) => Promise<void>, alter?: Check["alter"]) =>
  it.concurrent(name, async () => {
    const { fake, ...platform } = await slackFixture()
    await withTrial(
      async () => platform,
      {},
      { name, settings, alter },
      (trial) => run(trial, fake)
    )
  })

const answers = ({ workspace }: FakeSlack) => workspace.messages.filter(({ user }) => user === "UBOT")

onSlack(
  "a channel's mention is streamed into its thread, and a top-level DM gets an edited draft",
  async (trial, fake) => {
    for (const [index, chat] of [trial.platform.chats.room, trial.chat].entries()) {
      const preview = trial.waitFor("a preview", () => answers(fake)[index])
      await trial.ask(
        (emit) => emit({ type: "text", text: "One" }).pipe(Effect.zipRight(preview), Effect.as(" two")),
        chat
      )
    }
    const writes = fake.requestsTo("/chat.").map(({ path }) => path.replace("/api/chat.", ""))
    expect(writes).toEqual(["startStream", "stopStream", "update", "postMessage", "update"])
    expect(answers(fake).map((answer) => [shownText(answer), answer.thread_ts])).toEqual([
      ["One two", trial.stage.tap.heard[0]?.id],
      ["One two", undefined]
    ])
  }
)

onSlack(
  "after a long quiet and a closed stream, the answer is a new message in the thread",
  async (trial, fake) => {
    let streamed = ""
    await trial.ask(
      (emit) =>
        Effect.gen(function* () {
          yield* emit({ type: "text", text: "Before" })
          yield* trial.waitFor("a stream", () => trial.stage.tap.calls.find(({ op }) => op === "begin")?.outcome)
          streamed = Object.assign(answers(fake)[0]!, { isStreaming: false }).ts
          yield* Effect.sleep("36 seconds")
          yield* emit({ type: "text", text: " and after" })
          yield* trial.waitFor("an append", () => fake.requestsTo("appendStream")[0])
        }),
      trial.platform.chats.thread
    )
    const shown = await trial.platform.visible(trial.platform.chats.thread!)
    expect(shown.map(({ id, text }) => [text, id === streamed])).toEqual([["Before and after", false]])
  },
  // A tenth of the declared five minutes, and of the six that the agent is quiet for.
  ({ capabilities, ...adapter }) => ({
    ...adapter,
    capabilities: {
      ...capabilities,
      live: { ...capabilities.live!, staleAfterMs: capabilities.live!.staleAfterMs! / 10 }
    }
  })
)

onSlack("a post that comes as a message, as a mention, and again after a restart is one turn", async (trial, fake) => {
  const { workspace } = fake
  for (const order of [
    ["message", "app_mention"],
    ["app_mention", "message"]
  ]) {
    const question = trial.question("Done")
    fake.isQuiet = true
    const post = workspace.say({ channel: "C1", text: `<@UBOT> ${question.word}` })
    fake.isQuiet = false
    for (const type of order) fake.emit(workspace.eventOf(post, type))
    await trial.answered(question)
    await trial.stage.until("the acknowledgements", () => fake.unacknowledged.size === 0)
    await trial.restart()
    fake.emit(workspace.eventOf(post, "app_mention"))
    await trial.ask()
    expect(question.prompts.map(({ text }) => text.split(question.word).length - 1)).toEqual([1])
    expect(workspace.visible("C1", post.ts)).toHaveLength(1)
  }
})

onSlack(
  "a thread shows the status and a card for the tool in hand, and neither is left behind",
  async (trial, fake) => {
    const { sessions } = fake.workspace
    const { thread } = trial.platform.chats
    const card = () => answers(fake)[0]?.cards?.work
    await trial.ask(
      (emit) =>
        Effect.gen(function* () {
          yield* trial.waitFor("the status", () => sessions.get(thread!.threadId!) === "processing")
          for (const title of ["Read a.txt", "Run the tests"]) {
            yield* emit({ type: "tool_call", toolCall: { toolCallId: title, title, status: "in_progress" } })
            yield* trial.waitFor(title, () => card()?.title === title && card()?.status === "in_progress")
          }
          yield* emit({ type: "text", text: "They pass" })
          yield* trial.waitFor(
            "the text",
            () => answers(fake)[0]?.text === "They pass" && card()?.status === "complete"
          )
        }),
      thread
    )
    expect(answers(fake).map(shownText)).toEqual(["They pass"])

    // A turn with no stream has only its own call to end the status.
    await trial.say(
      () => Effect.asVoid(trial.waitFor("the status", () => [...sessions.values()][0] === "processing")),
      thread
    )
    await trial.stage.until("the status to come", () => fake.requestsTo("setStatus").length >= 4)
    await trial.stage.until("the status to go", () => [...sessions.values()][0] === "active")
  }
)

onSlack("someone else's press of Stop ends the stream, and not the turn", async (trial, fake) => {
  const { thread } = trial.platform.chats
  await trial.ask(
    (emit) =>
      Effect.gen(function* () {
        yield* emit({ type: "text", text: "One" })
        yield* trial.waitFor("a stream", () => trial.stage.tap.calls.find(({ op }) => op === "begin")?.outcome)
        fake.workspace.pressStop("C1", thread!.threadId!, "UBOB")
        yield* emit({ type: "text", text: " two" })
        yield* trial.waitFor("an edit", () => fake.requestsTo("chat.update")[0])
        return " three"
      }),
    thread
  )
  expect(answers(fake).map(shownText)).toContain("One two three")
})

onSlack("an answer whose preview Slack will not update is sent afresh", async (trial, fake) => {
  fake.failNext("chat.update", slackError("block_mismatch"), 10)
  const preview = trial.waitFor("a preview", () => answers(fake)[0])
  await trial.ask((emit) => emit({ type: "text", text: "One" }).pipe(Effect.zipRight(preview), Effect.as(" two")))
  expect(answers(fake).map(shownText)).toEqual(["One two"])
})
