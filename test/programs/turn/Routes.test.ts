import { expect, it } from "@effect/vitest"
import { Effect, Layer, Option } from "effect"
import { Agent, Agents, Channels, Conversations, Receive, Routes, Sessions, Turn } from "postrider"
import { QaPlatform, TestGateway } from "postrider/testing"
import { from, inRoom, room } from "./Scenario.js"

const shared = { memoryScope: { namespace: "team" } }

/** The channels `qa` and `other`, the default agent and the agent `site`. A prompt that ends in `hang` does so once. */
const play = ({ routes, qa = {}, other = {}, provide = Layer.empty }, body) => {
  const prompts = []
  const agent = (name: string) =>
    Agent.fromEffect((prompt) => {
      prompts.push({ ...prompt, agent: name })
      if (prompt.text === "ask")
        return Effect.map(Turn.choose("Which?", ["S", "L"]), (size) => `${name}: ${String(Option.getOrThrow(size))}`)
      return prompt.text.endsWith("hang") && prompt.attempt === 1 ? Effect.never : Effect.succeed(name)
    })
  const second = new QaPlatform()
  const quiet = { streaming: "off", typing: false }
  const gateway = TestGateway.layer({
    settings: { ...quiet, ...qa },
    channels: { other: second.channel({ ...quiet, ...other }) }
  })
  return Effect.flatMap(TestGateway, (gateway) => {
    const sayInOther = (input) =>
      Effect.andThen(
        Effect.sync(() => second.inject(input)),
        gateway.advance(0)
      )
    return Effect.gen(() => body({ ...gateway, prompts, second, sayInOther }))
  }).pipe(
    Effect.provide(Layer.provide(gateway, [agent("usual"), Agents.layer("site", agent("site")), routes, provide]))
  )
}

const toSite = [
  { channel: "qa", chat: "room", thread: 7, agent: "default" },
  { channel: "qa", chat: "room", agent: "site", instructions: "Work on the site only." },
  { channel: "qa", sender: "ann", agent: "site" }
]

it.effect("the first route that matches chooses the agent, and its instructions follow the channel's, once", () =>
  play({ routes: Routes.layerTable({ routes: toSite }), qa: { instructions: "Be brief." } }, function* (qa) {
    const inThread = inRoom("ann", "c", { target: { kind: "thread", id: "room", threadId: "7" } })
    for (const input of [inRoom("bob", "a"), inRoom("bob", "b"), inThread, from("ann", "d"), from("bob", "e")])
      yield* qa.inject(input)
    expect(qa.prompts.map(({ agent, parts }) => [agent, parts.instructions])).toEqual([
      ["site", "Be brief.\n\nWork on the site only."],
      ["site", undefined],
      ["usual", "Be brief."],
      ["site", "Be brief."],
      ["usual", "Be brief."]
    ])
  })
)

it.effect("a rerun and a waiting message keep their agent when the routes have changed", () => {
  let agent: string | undefined = "site"
  return play({ routes: Layer.succeed(Routes, { routeOf: () => Effect.succeed({ agent }) }) }, function* (qa) {
    for (const text of ["hang", "waits"]) yield* qa.inject(text)
    agent = undefined
    yield* qa.crashAndRestart()
    yield* qa.settle
    yield* qa.inject("new")
    expect(qa.prompts.map(({ agent, text }) => `${agent}: ${text}`)).toEqual([
      "site: hang",
      "site: hang",
      "site: waits",
      "usual: new"
    ])
    expect(qa.prompts[3].sessionId).not.toBe(qa.prompts[0].sessionId)
  })
})

it.effect.each([
  ["ask", "2", "site: L"],
  ["hang", "/cancel", "Cancelled."]
])("a running turn (%s) still hears %s after its route has changed", ([first, second, last]) => {
  let agent: string | undefined = "site"
  return play({ routes: Layer.succeed(Routes, { routeOf: () => Effect.succeed({ agent }) }) }, function* (qa) {
    yield* qa.inject(first)
    agent = undefined
    yield* qa.inject(second)
    yield* qa.settle
    expect([qa.prompts.length, (yield* qa.visible()).at(-1)]).toEqual([1, last])
  })
})

it.effect("a route to an agent that does not exist reaches no other, and routes that fail lose no message", () => {
  const answers = [Effect.succeed({ agent: "gone" }), Effect.fail("The table is away")]
  const routeOf = () => answers.shift() ?? Effect.succeed({ agent: "site" })
  return play({ routes: Layer.succeed(Routes, { routeOf }) }, function* (qa) {
    for (const text of ["one", "two"]) yield* qa.inject(text)
    yield* qa.settle
    expect(qa.prompts.map(({ agent, text }) => `${agent}: ${text}`)).toEqual(["site: two"])
    expect(yield* qa.visible()).toEqual([expect.stringMatching(/set up|operator/), "site"])
  })
})

it.effect("a session's key that a sender has shaped cannot name an agent", () => {
  const provide = Layer.succeed(Sessions, { keyOf: ({ sender }) => Effect.succeed(sender.id) })
  return play({ routes: Routes.layer, provide }, function* (qa) {
    yield* qa.inject(from("eve/~agent=site", "hello"))
    expect(yield* qa.visible()).toEqual(["usual"])
  })
})

const people = { ada: { qa: "1", other: "U1" } }

it.effect("a person's direct chats share a session, with each channel's instructions, and rooms stay out of it", () => {
  const [qa, other] = ["Here", "There"].map((instructions) => ({ ...shared, instructions }))
  return play({ routes: Routes.layerTable({ people }), qa, other }, function* (qa) {
    yield* qa.inject(from("1", "a"))
    yield* qa.sayInOther(from("U1", "b"))
    yield* qa.sayInOther(from("U1", "c"))
    yield* qa.inject(from("1", "d"))
    yield* qa.inject(inRoom("1", "e"))
    yield* qa.sayInOther(from("1", "f"))
    const sessions = [...new Set(qa.prompts.map(({ sessionId }) => sessionId))]
    expect(
      qa.prompts.map(({ sessionId, person, parts }) => [
        sessions.indexOf(sessionId),
        person,
        parts.instructions?.split("\n")[0]
      ])
    ).toEqual([
      [0, "ada", "Here"],
      [0, "ada", "There"],
      [0, "ada", undefined],
      [0, "ada", "Here"],
      [1, "ada", "Here"],
      [2, undefined, "There"]
    ])
    expect([qa.platform.visible().length, qa.second.visible().length]).toEqual([3, 3])
  })
})

it.effect("a channel that is removed holds up no message of the session that it shared, and loses none", () =>
  play({ routes: Routes.layerTable({ people }), qa: shared, other: shared }, function* (qa) {
    yield* qa.inject(from("1", "hang"))
    yield* qa.sayInOther(from("U1", "waits"))
    yield* Channels.remove("other")
    for (const text of ["/cancel", "next"]) yield* qa.inject(from("1", text))
    yield* qa.advance("10 seconds")
    expect(qa.prompts.map(({ parts }) => parts.messages[0].text)).toEqual(["hang", "next"])
    yield* Channels.add("other", qa.second.channel({ streaming: "off", ...shared }))
    yield* qa.settle
    expect([qa.prompts[2].parts.messages[0].text, qa.second.visible().length]).toEqual(["waits", 1])
  })
)

it.effect("in a shared session, /cancel and /clear act from either channel, and a pause covers one chat", () =>
  play({ routes: Routes.layerTable({ people }), qa: shared, other: shared }, function* (qa) {
    yield* qa.inject(from("1", "hang"))
    for (const text of ["/cancel", "a", "/clear"]) yield* qa.sayInOther(from("U1", text))
    const chat = { channel: "qa", chat: qa.prompts[0].target.id }
    yield* Conversations.pause(chat)
    yield* qa.inject(from("1", "to a human"))
    yield* qa.sayInOther(from("U1", "b"))
    yield* Conversations.unpause(chat)
    yield* qa.inject(from("1", "c"))
    const isFirstSession = ({ sessionId }) => sessionId === qa.prompts[0].sessionId
    expect(qa.prompts.map((prompt) => [prompt.parts.messages[0].text, isFirstSession(prompt)])).toEqual([
      ["hang", true],
      ["a", true],
      ["b", false],
      ["c", false]
    ])
    expect(qa.prompts[3].text).toContain("to a human")
  })
)

it.effect("/retry keeps the person and the route's instructions", () =>
  play(
    { routes: Routes.layerTable({ people, routes: [{ person: "ada", instructions: "Be kind." }] }) },
    function* (qa) {
      for (const text of ["a", "/clear", "/retry"]) yield* qa.inject(from("1", text))
      expect(qa.prompts[1]).toMatchObject({ person: "ada", parts: { instructions: "Be kind." } })
    }
  )
)

it.effect.each([
  ["namespaces", { routes: Routes.layerTable({ people }) }],
  [
    "agents",
    {
      routes: Routes.layerTable({ people, routes: [{ channel: "qa", person: "ada", agent: "site" }] }),
      qa: shared,
      other: shared
    }
  ]
])("they stay apart where their %s differ", ([, setup]) =>
  play(setup, function* (qa) {
    yield* qa.inject(from("1", "a"))
    yield* qa.sayInOther(from("U1", "b"))
    expect(new Set(qa.prompts.map(({ sessionKey }) => sessionKey)).size).toBe(2)
  })
)

it.effect(
  "a hook's turn follows its chat's route unless it names an agent, and work reports back to its own agent",
  () =>
    play({ routes: Routes.layerTable({ routes: toSite }) }, function* (qa) {
      const hook = { channel: "qa", target: room, prompt: "Look", reason: "hook" }
      yield* qa.inject(from("bob", "hello"))
      for (const more of [
        { key: "1" },
        { key: "2", agent: "default" },
        { key: "3", sessionKey: qa.prompts[0].sessionKey }
      ]) {
        yield* Receive.trigger({ ...hook, ...more })
        yield* qa.advance(0)
      }
      expect(qa.prompts.slice(1).map(({ agent, parts }) => [agent, parts.instructions])).toEqual([
        ["site", "Work on the site only."],
        ["usual", undefined],
        ["usual", undefined]
      ])
    })
)
