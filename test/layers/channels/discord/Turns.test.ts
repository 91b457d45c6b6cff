import { expect, it } from "@effect/vitest"
import { Effect, Layer, Logger, LogLevel } from "effect"
import { Agent, AgentError, Channels, type Emit, MemoryState, Postrider, Send } from "postrider"
import { discord } from "postrider/channels/discord"
import { withTrial } from "../../../../src/programs/testing/conformance/Conformance.js"
import { gatewayFailureOrigin } from "../../../../src/schema/Origin.js"
import { eventually } from "../../../support/Eventually.js"
import { FakeDiscord } from "../../../support/FakeDiscord.js"
import { serve } from "../../../support/Serve.js"
import { discordFixture } from "./Fixture.js"

const endings: Record<string, (emit: Emit, earlier: string) => Effect.Effect<void>> = {
  media: (emit) => emit({ type: "media", attachment: { kind: "file", name: "a.txt", bytes: Buffer.from("words") } }),
  "an error": () => Effect.die("The agent broke"),
  "an explicit reply": (emit, replyToId) => emit({ type: "meta", replyToId })
}

for (const [name, end] of Object.entries(endings)) {
  it.concurrent(`a preview is removed, and not edited, for ${name}`, () =>
    withTrial(discordFixture, {}, { name, settings: { streaming: "partial" } }, async (trial) => {
      await trial.greet()
      const earlier = trial.stage.tap.heard[0]!.id
      const preview = () => trial.stage.tap.calls.find(({ op, outcome }) => op === "send" && outcome)
      await trial.ask((emit) =>
        emit({ type: "text", text: "So far" }).pipe(
          Effect.zipRight(trial.waitFor("a preview", preview)),
          Effect.zipRight(end(emit, earlier))
        )
      )
      const shown = await trial.platform.visible(trial.chat)
      expect(shown.length).toBe(name === "media" ? 2 : 1)
      expect(preview()?.outcome?.value).not.toMatchObject({ platformMessageId: shown[0]?.id })
      expect(trial.stage.tap.calls.filter(({ op }) => op === "edit")).toEqual([])
      if (name === "an explicit reply") expect(shown[0]?.replyToId).toBe(earlier)
    }))
}

const heardFromBots = [
  [false, []],
  ["mentions", ["untagged"]],
  [true, ["untagged", "unaddressed"]]
] as const

for (const [allowBots, expected] of heardFromBots) {
  it.scopedLive(`with allowBots: ${allowBots}, two failing bots in a channel post one notice each, and no more`, () =>
    Effect.gen(function* () {
      const fake = yield* serve(new FakeDiscord())
      const groups = { 12: { requireMention: false } }
      const open = { senderPolicy: "open", sessionScope: "thread", dispatchMode: "followup", pacing: false } as const
      const settings = { ...fake.settings, ...open, groups, allowBots }
      const prompts: Array<string> = []
      const gateway = Layer.provide(Postrider.layer, [
        Channels.layer({ one: discord(settings), two: discord({ ...settings, token: fake.otherBot.username }) }),
        Agent.fromEffect(({ text }) =>
          Effect.suspend(() => {
            prompts.push(/\w+$/.exec(text)![0])
            return text.endsWith("fail")
              ? new AgentError({ reason: "missing_api_key", message: "No key" })
              : Effect.void
          })
        ),
        MemoryState.layer
      ])
      yield* Effect.gen(function* () {
        yield* eventually(() => fake.sessions.size === 2)
        fake.say("12", "fail")
        yield* eventually(() => fake.messages.length === 3)
        const post = { channel: "one", target: { kind: "channel", id: "12" } } as const
        const origin = gatewayFailureOrigin("missing_api_key")
        yield* Send.send({ ...post, body: { text: "<@101> tagged" }, origin })
        for (const text of ["<@101> untagged", "unaddressed"]) yield* Send.send({ ...post, body: { text } })
        fake.say("12", "end")
        yield* eventually(() => prompts.filter((word) => word === "end").length === 2)
      }).pipe(Effect.provide(gateway), Logger.withMinimumLogLevel(LogLevel.None))
      expect(prompts.filter((word) => word !== "end")).toEqual(["fail", "fail", ...expected])
      expect(fake.messages).toHaveLength(7)
    })
  )
}

for (const mayMakeThreads of [true, false])
  it.concurrent(`with replyInThread, an answer is ${mayMakeThreads ? "in a new thread" : "in the channel if no thread may be made"}`, async () => {
    const { fake, ...platform } = await discordFixture()
    const check = { name: "threads", settings: { streaming: "partial", replyInThread: true } } as const
    fake.mayMakeThreads = mayMakeThreads
    await withTrial(
      async () => platform,
      {},
      check,
      async (trial) => {
        const answers = () => fake.messages.filter(({ author }) => author === fake.bot)
        fake.say("12", "nobody asks the bot")
        const preview = trial.waitFor("a preview", () => answers()[0])
        await trial.ask(
          (emit) => emit({ type: "text", text: "One" }).pipe(Effect.zipRight(preview), Effect.as(" two")),
          platform.chats.room
        )
        const question = fake.messages[1]!
        expect(answers().map(({ channel_id, content }) => [channel_id, content])).toEqual([
          [mayMakeThreads ? question.id : "12", "One two"]
        ])
        const threads = [...fake.channels.values()].slice(3).map(({ name }) => `<@100> ${name}`)
        expect(threads).toEqual(mayMakeThreads ? [question.content] : [])

        const { target } = trial.stage.tap.heard.find(({ id }) => id === question.id)!
        await Effect.runPromise(trial.adapter.send.react!({ target, messageId: question.id, emoji: "👀" }))
        expect(question.ownReactions).toEqual(new Set(["👀"]))
      }
    )
  })
