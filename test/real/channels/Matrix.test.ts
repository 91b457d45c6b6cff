import { Effect } from "effect"
import { matrix } from "postrider/channels/matrix"
import type { ConformanceFixture } from "postrider/testing"
import { afterAll, describe, expect, it } from "vitest"
import { withTrial } from "../../../src/programs/testing/conformance/Conformance.js"
import { type Check, newWord, type Trial } from "../../../src/programs/testing/conformance/Trial.js"
import { matrixUser } from "../../support/MatrixUser.js"
import { startSynapse } from "../../support/Synapse.js"
import { matrixFixture, matrixUsers } from "./MatrixFixture.js"

const { url, stop } = await startSynapse()
afterAll(stop)

type Users = Awaited<ReturnType<typeof matrixUsers>>

/** Runs the real core on Synapse. `login.token` is read at each start. */
const scenario = (
  name: string,
  settings: (users: Users) => Check["settings"],
  run: (trial: Trial, users: Users & { login: { token: string } }) => Promise<void>
) =>
  it.concurrent(name, async () => {
    const users = await matrixUsers(url)
    const login = { token: users.bot.token }
    const fixture: ConformanceFixture = async (gateway) => {
      const platform = await matrixFixture(url, users)(gateway)
      await platform.say(platform.chats.direct!, {
        text: "History, which a first start must not answer",
        mention: false
      })
      return { ...platform, channel: (common) => matrix({ homeserver: url, accessToken: login.token, ...common }) }
    }
    await withTrial(fixture, {}, { name, settings: settings(users) }, (trial) => run(trial, { ...users, login }))
  })

const usual = () => ({})
const bodies = async (trial: Trial, room = trial.chat.id) =>
  (await trial.platform.visible({ kind: "direct", id: room })).map(({ text }) => text)

describe("Matrix on Synapse", () => {
  scenario("after a restart, answers what it missed and none of the ten before it", usual, async (trial) => {
    const answers = Array.from({ length: 11 }, newWord)
    for (const answer of answers.slice(0, 10)) await trial.ask(answer)
    await trial.stage.stop()
    const missed = await trial.say(answers[10])
    await trial.restart()
    await trial.answered(missed)
    expect(await bodies(trial)).toEqual(answers)
  })

  scenario("fills a gap that one sync does not hold, in order and no further back", usual, async (trial) => {
    await trial.ask()
    await trial.stage.stop()
    const words: Array<string> = []
    for (let count = 0; count < 170; count++) words.push((await trial.say()).word)
    await trial.restart()
    await trial.ask()
    expect(trial.stage.tap.heard.slice(1, -1).map(({ body }) => body?.text)).toEqual(words)
  })

  scenario(
    "joins when an allowed user invites it, answers from the invitation on, and declines a stranger",
    ({ person }) => ({ senderPolicy: "allowlist", allowedUsers: [person.id] }),
    async (trial, { bot, person }) => {
      const stranger = await matrixUser(url, "stranger")
      const [theirs, ours] = [await stranger.createRoom(), await person.createRoom()]
      await trial.stage.stop()
      await person.say(ours, "Before the invitation")
      await stranger.call("POST", `/rooms/${theirs}/invite`, { user_id: bot.id })
      await person.call("POST", `/rooms/${ours}/invite`, { user_id: bot.id })
      const question = await trial.say("Welcome", { kind: "direct", id: ours })
      await trial.restart()
      await trial.answered(question)
      expect(await bodies(trial, ours)).toEqual(["Welcome"])
      expect(await stranger.call("GET", `/rooms/${theirs}/state/m.room.member/${bot.id}`)).toMatchObject({
        membership: "leave"
      })
    }
  )

  scenario(
    "stops taking a room for a direct chat once a third user joins",
    usual,
    async (trial, { person, otherBot }) => {
      expect((await trial.ask()).target.kind).toBe("direct")
      await person.call("POST", `/rooms/${trial.chat.id}/invite`, { user_id: otherBot.id })
      await otherBot.call("POST", `/rooms/${trial.chat.id}/join`, {})
      expect((await trial.ask("", trial.chat, { mention: true })).target.kind).toBe("group")
    }
  )

  scenario("removes each of several messages in one room", usual, async (trial) => {
    for (const receipt of [await trial.send("One"), await trial.send("Two")])
      await trial.stage.finish("a delete", trial.stage.core.delete(receipt))
    expect(await bodies(trial)).toEqual([])
  })

  scenario(
    "shows an answer once though it crashed behind it and came back as another device",
    usual,
    async (trial, { bot, login }) => {
      const { stage } = trial
      stage.tap.once(
        ({ op }) => op === "send",
        (proceed) => Effect.tap(proceed, () => stage.crash())
      )
      await trial.say("Once")
      await stage.until("the crash", () => !stage.isAlive)
      login.token = await bot.logIn()
      await trial.restart()
      await stage.settle()
      expect(await bodies(trial)).toEqual(["Once"])
    }
  )

  for (const [ending, isRedacted] of [
    ["turns a draft into the answer", false],
    ["redacts a draft that the answer cannot replace", true]
  ] as const) {
    scenario(
      ending,
      () => ({ streaming: "partial" }),
      async (trial, { bot, person }) => {
        const draft = () => trial.stage.tap.calls.find(({ op, outcome }) => op === "send" && outcome)
        const other = await person.send(trial.chat.id, {}, "org.example.other")
        await trial.ask((emit) =>
          Effect.gen(function* () {
            yield* emit({ type: "text", text: "The first half, " })
            yield* trial.waitFor("the draft", draft)
            if (isRedacted) yield* emit({ type: "meta", replyToId: other })
            return "and the **second**."
          })
        )
        const [final, ...others] = await person.reads(trial.chat.id, bot.id)
        expect(others).toEqual([])
        expect(final?.content).toMatchObject({
          body: "The first half, and the second.",
          formatted_body: "The first half, and the <b>second</b>."
        })
        expect(draft()?.outcome?.value).toMatchObject({
          platformMessageId: isRedacted ? expect.not.stringContaining(final!.id) : final?.id
        })
        expect((await person.history(trial.chat.id)).some(({ type }) => type === "m.room.redaction")).toBe(isRedacted)
      }
    )
  }

  scenario(
    "pings the room if the operator allows it",
    () => ({ allowMassMentions: true }),
    async (trial) => {
      const target = trial.platform.chats.room
      await trial.send("@room lunch", { target })
      expect(await trial.once("lunch", target)).toMatchObject({ pingsCrowd: true })
    }
  )
})
