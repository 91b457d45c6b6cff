import { Effect } from "effect"
import { expect, it } from "vitest"
import { withTrial } from "../../../../src/programs/testing/conformance/Conformance.js"
import type { Check, Trial } from "../../../../src/programs/testing/conformance/Trial.js"
import type { FakeSlack } from "../../../support/FakeSlack.js"
import { shownText } from "../../../support/SlackWorkspace.js"
import { slackFixture } from "./Fixture.js"

const settings = { streaming: undefined, replyInThread: undefined }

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
