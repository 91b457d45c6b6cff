import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Agent, Turn } from "postrider"
import { TestGateway } from "postrider/testing"
import { from, inRoom, room, scenario } from "./Scenario.js"

const reacts = ({ text }) =>
  Effect.match(Turn.react(text), { onSuccess: () => "NO_REPLY", onFailure: ({ message }) => message })

scenario(
  "an agent reacts to the message that it answers, with nothing but one emoji",
  { agent: reacts },
  function* (qa) {
    yield* qa.say("👍🏽", "👨‍💻", "2️⃣", "a secret", "👍👍")
    expect([...qa.platform.reactions]).toEqual([
      ["in-1", ["👍🏽"]],
      ["in-2", ["👨‍💻"]],
      ["in-3", ["2️⃣"]]
    ])
    expect(yield* qa.visible()).toEqual(Array(2).fill("A reaction is one emoji"))
  }
)

const pages = []
const remembers = ({ text }) =>
  text.endsWith("history")
    ? Effect.gen(function* () {
        const all = yield* Turn.history()
        pages.push(all, yield* Turn.history({ limit: 2, before: all.at(-1).at }))
      })
    : Effect.succeed("noted")

scenario(
  "an agent reads its own conversation since the last /clear, as it now stands",
  { agent: remembers, settings: { groupHistoryLimit: 5 } },
  function* (qa) {
    const inputs = [
      inRoom("ann", "before"),
      inRoom("ann", "/clear"),
      inRoom("bob", "on Monday", { id: "b" }),
      from("eve", "overheard", { target: room }),
      inRoom("ann", "in a thread", { target: { ...room, threadId: "t" } }),
      from("ann", "about the room, in private"),
      inRoom("bob", "regretted", { id: "d" }),
      { _tag: "Deletion", id: "d", target: room },
      { _tag: "Edit", ...inRoom("bob", "on Friday", { id: "b" }) },
      inRoom("ann", "history")
    ]
    for (const input of inputs) yield* Effect.zipRight(qa.advance("1 minute"), qa.inject(input))
    const [all, earlier] = pages.map((page) => page.map(({ speaker = "me", text }) => `${speaker}: ${text}`))
    expect(all).toEqual(["me: noted", "eve: overheard", "me: noted", "bob: on Friday", "me: noted", "ann: history"])
    expect(earlier).toEqual(all.slice(-3, -1))
  }
)

it.scoped("an async agent can do both, and take new messages", () => {
  const agent = Agent.fromPromise(async (_prompt, _signal, turn) => {
    const [first] = await turn.history()
    await turn.react("🎉", { messageId: first.id })
    return `${first.text} ${(await turn.takeMessages())?.text}`
  })
  return Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.inject("hello")
    yield* qa.awaitTurns
    expect([yield* qa.visible(), [...qa.platform.reactions]]).toEqual([["hello undefined"], [["in-1", ["🎉"]]]])
  }).pipe(Effect.provide(Layer.provide(TestGateway.layer({ settings: { dispatchMode: "inject" } }), agent)))
})
