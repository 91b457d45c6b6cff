import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Agent, AgentError, Commands, Limits, State } from "postrider"
import { TestGateway } from "postrider/testing"
import { from, inRoom } from "./Scenario.js"

/** An agent with a model, a mode, commands and sessions, which says what it was asked and under which settings. */
const makeAgent = () => {
  const offers = { model: ["small", "large"], mode: ["ask", "yolo"] }
  const sessions = new Map([["terminal", { model: "small", mode: "ask" }]])
  const agent = {
    offers,
    sessions,
    requests: [],
    pending: [],
    open: (request) =>
      Effect.suspend(() => {
        const { resume, model = "small", mode = "ask" } = request
        if (!offers.model.includes(model)) return new AgentError({ reason: "misconfigured", message: "No such model" })
        const id = sessions.has(resume) ? resume : `s${sessions.size}`
        sessions.set(id, { model, mode })
        agent.requests.push(request)
        return Effect.succeed(id)
      }),
    prompt: Effect.fnUntraced(function* ({ sessionId, text, isCommand }, emit) {
      const { model, mode } = sessions.get(sessionId)
      yield* emit({
        type: "usage",
        agent: "scripted",
        usage: { inputTokens: 1000, outputTokens: 20, cost: { USD: 0.25 } }
      })
      if (text === "fail") return yield* new AgentError({ reason: "no_credit", message: "402" })
      if (text === "hang")
        yield* Effect.onInterrupt(Effect.never, () => emit({ type: "usage", usage: { outputTokens: 5 } }))
      yield* emit({ type: "text", text: `${sessionId} ${model} ${mode}${isCommand ? " command" : ""}: ${text}` })
    }),
    followUp: (_, emit) => agent.pending.shift()?.(emit) ?? Effect.void,
    describe: ({ sessionId }) =>
      Effect.sync(() => ({
        model: { current: sessions.get(sessionId).model, offered: offers.model },
        mode: { current: sessions.get(sessionId).mode, offered: offers.mode },
        context: { used: 50_000, size: 200_000 },
        commands: ["compact", "logout", "help"].map((name) => ({ name, description: `does ${name}` }))
      })),
    hasCommand: (_, name) => Effect.succeed(["compact", "logout"].includes(name)),
    listSessions: () => Effect.succeed([{ sessionId: "terminal", title: "Begun at a desk" }])
  }
  return agent
}

const scenario = (name, { settings, provide = Layer.empty }, body) =>
  it.effect(name, () => {
    const agent = makeAgent()
    const gateway = TestGateway.layer({
      settings: { streaming: "off", typing: false, operators: ["boss"], ...settings }
    })
    return Effect.gen(function* () {
      const qa = yield* TestGateway
      const last = Effect.map(qa.visible(), (all) => all.at(-1).replaceAll("\\", ""))
      const reply = (input) => Effect.zipRight(qa.inject(input), last)
      yield* Effect.gen(() => body({ ...qa, agent, last, reply }))
    }).pipe(Effect.provide(Layer.provide(gateway, [Layer.succeed(Agent, agent), provide])))
  })

scenario("/model lists and chooses, and the choice lasts through a restart until /clear", {}, function* (qa) {
  expect(yield* qa.reply("/model")).toBe("The model is small. Choose with /model and one of:\nsmall\nlarge")
  expect(yield* qa.reply("/model larg")).toMatch(/^There is no such model; did you mean "large"\?/)
  expect(yield* qa.reply("/model LARGE")).toBe("The model is now large, until /clear.")
  yield* qa.crashAndRestart()
  expect(yield* qa.reply("hi")).toBe("s1 large ask: hi")
  expect(yield* qa.reply(from("ann", "hi"))).toBe("s2 small ask: hi")
  yield* qa.inject("/clear")
  expect(yield* qa.reply("hi")).toBe("s3 small ask: hi")
})

scenario("a model that is no longer offered is dropped, and the message is answered", {}, function* (qa) {
  yield* qa.inject("/model large")
  qa.agent.offers.model.pop()
  expect(yield* qa.reply("hi")).toBe("s1 small ask: hi")
})

scenario("only someone who may approve can change the mode", { settings: { sessionScope: "single" } }, function* (qa) {
  expect(yield* qa.reply("/mode yolo")).toBe("Only someone who may approve can change the mode.")
  expect(yield* qa.reply("/mode")).toMatch(/^The mode is ask/)
  expect(yield* qa.reply(from("boss", "/mode yolo"))).toBe("The mode is now yolo, until /clear.")
  expect(yield* qa.reply("/status")).toMatch(/Model: small\nMode: yolo\nContext: 25% of 200,000 tokens$/)
})

scenario(
  "an agent's own command arrives bare, and most are for those who may approve",
  { settings: { instructions: "Be brief." } },
  function* (qa) {
    expect(yield* qa.reply(inRoom("ann", "@bot /compact hard"))).toBe("s1 small ask command: /compact hard")
    expect(yield* qa.reply(inRoom("ann", "/logout"))).toMatch(/^Only someone who may approve/)
    expect(yield* qa.reply(inRoom("boss", "/logout"))).toBe("s2 small ask command: /logout")
    expect(yield* qa.reply(inRoom("ann", "/var/log is full"))).toMatch(
      /^s1 small ask: Be brief.[^]*\/var\/log is full$/
    )
  }
)

scenario("an agent's command is not collected with the messages around it", {}, function* (qa) {
  yield* qa.inject("hang")
  yield* qa.inject("one", "/compact", "two")
  yield* qa.inject("/cancel")
  expect((yield* qa.visible()).slice(1)).toEqual([
    "s1 small ask: one",
    "s1 small ask command: /compact",
    "s1 small ask: two"
  ])
})

scenario("/help lists the agent's commands, but for those that ours hide", {}, function* (qa) {
  yield* qa.inject("hi")
  expect(yield* qa.reply("/help")).toMatch(
    /list the commands\n\nThe agent's own commands:\n\/compact: does compact\n\/logout: does logout$/
  )
})

const hosts = Commands.layer([{ name: "start", description: "sign up", run: () => Effect.succeed("Sign up here") }])
scenario("/start welcomes, unless it carries words for the agent", {}, function* (qa) {
  expect(yield* qa.reply("/start")).toMatch(/^Hello, I am qa\./)
  expect(yield* qa.reply("/start ref42")).toBe("s1 small ask: /start ref42")
})
scenario("a host's command takes the place of /start", { provide: hosts }, function* (qa) {
  expect(yield* qa.reply("/start")).toBe("Sign up here")
})

const codeIn = (list, title) => new RegExp(`(\\w+): ${title}`).exec(list)?.[1]

scenario("/resume goes back to one's own earlier session, and to nobody else's", {}, function* (qa) {
  for (const text of ["first topic", "/clear", "second topic"]) yield* qa.inject(text)
  const list = yield* qa.reply("/sessions")
  expect(list).toMatch(/^Go back to one with \/resume and its code:\n\w{6}: first topic \(1970-01-01\)$/)
  expect(yield* qa.reply(from("ann", `/resume ${codeIn(list, "first")}`))).toMatch(/^No session has that code/)
  expect(yield* qa.reply(`/resume ${codeIn(list, "first")}`)).toMatch(/^Resumed \w+: first topic/)
  expect(yield* qa.reply("more")).toBe("s1 small ask: more")
  expect(yield* qa.reply("/sessions")).toMatch(/:\n\w{6}: second topic \(1970-01-01\)$/)
})

scenario("an operator can take up any of the agent's sessions, in private", {}, function* (qa) {
  expect(yield* qa.reply(inRoom("boss", "/sessions"))).toBe("There is no earlier session.")
  yield* qa.inject(from("boss", `/resume ${codeIn(yield* qa.reply(from("boss", "/sessions")), "Begun")}`))
  expect(yield* qa.reply(from("boss", "go on"))).toBe("terminal small ask: go on")
})

scenario("a session that the agent has lost is not resumed, and the current one goes on", {}, function* (qa) {
  for (const text of ["first", "/clear", "second"]) yield* qa.inject(text)
  const resume = `/resume ${codeIn(yield* qa.reply("/sessions"), "first")}`
  qa.agent.sessions.set("gone", {}).delete("s1")
  expect(yield* qa.reply(resume)).toBe("The agent cannot resume that session.")
  expect(yield* qa.reply("hi")).toBe("s2 small ask: hi")
})

scenario(
  "a choice holds for the message right after it, and does not steer a turn",
  { settings: { dispatchMode: "steer" } },
  function* (qa) {
    yield* qa.inject("hang")
    yield* qa.inject("/model large")
    expect(yield* qa.visible()).toEqual([])
    yield* qa.inject("hi")
    expect(yield* qa.visible()).toEqual(["The model is now large, until /clear.", "s1 large ask: hi"])
  }
)

scenario("/clear also withdraws a choice that waits", {}, function* (qa) {
  for (const text of ["hang", "/model large", "/clear"]) yield* qa.inject(text)
  expect(yield* qa.reply("hi")).toBe("s2 small ask: hi")
})

scenario(
  "a session is cleared once it has been idle for long enough",
  { settings: { sessionIdleTimeout: "1 hour" } },
  function* (qa) {
    for (const [idle, session] of [
      [0, "s1"],
      [59, "s1"],
      [59, "s1"],
      [61, "s2"]
    ]) {
      yield* qa.advance(`${idle} minutes`)
      expect(yield* qa.reply("hi")).toBe(`${session} small ask: hi`)
    }
    expect(yield* qa.reply("/sessions")).toMatch(/: hi \(/)
  }
)

scenario("every failed message is answered, and /retry asks the last one again", {}, function* (qa) {
  expect(yield* qa.reply("/retry")).toBe("There is no message of yours to try again.")
  for (const text of ["fail", "fail", "/retry", "hi", "/retry"]) yield* qa.inject(text)
  const noCredit = expect.stringContaining("run out of credit")
  expect((yield* qa.visible()).slice(1)).toEqual([noCredit, noCredit, noCredit, "s1 small ask: hi", "s1 small ask: hi"])
})

scenario("usage is stored with each turn, however it ends, and is summed for its sender", {}, function* (qa) {
  yield* qa.inject("hi")
  yield* qa.advance("1 day")
  for (const text of ["fail", "hang", "/cancel", from("ann", "hi")]) yield* qa.inject(text)
  const { items } = yield* (yield* State).inbox.list({ lane: "qa/chat/~user", limit: 10 })
  expect(items.map(({ status, usage }) => [status, usage.outputTokens])).toEqual([
    ["cancelled", 25],
    ["failed", 20],
    ["answered", 20]
  ])
  expect((yield* qa.reply("/usage")).split("\n")).toEqual([
    "Today (UTC): 2 turns, 2,000 tokens in, 45 out, 0.50 USD",
    "The last 30 days: 3 turns, 3,000 tokens in, 65 out, 0.75 USD",
    "Context: 25% of 200,000 tokens"
  ])
})

const speak = (qa, say) => {
  qa.agent.pending.push(say)
  return Effect.zipRight(qa.agent.requests.at(-1).requestFollowUp, qa.advance(0))
}
const says = (text) => (emit) => emit({ type: "text", text })

scenario(
  "what an agent says between turns goes to where it was last spoken to, and may ask",
  { settings: { operators: [], senderPolicy: "allowlist", allowedUsers: ["ann"] } },
  function* (qa) {
    yield* qa.inject(inRoom("ann", "remind me"))
    yield* speak(qa, (emit) =>
      Effect.flatMap(emit({ type: "permission", title: "Ring" }), (verdict) => says(verdict)(emit))
    )
    yield* qa.inject(inRoom("ann", "/approve"))
    expect((yield* qa.visible("room")).at(-1)).toBe("approved")
    const { items } = yield* (yield* State).outbox.list({ limit: 1 })
    expect(items[0].message.relation).toEqual({ kind: "followup", sessionKey: "qa/room/~ann" })
    expect(yield* qa.reply(inRoom("ann", "thanks"))).toBe("s1 small ask: [ann]: thanks")
  }
)

scenario(
  "follow-ups are bounded until someone writes again, and end with /clear",
  { provide: Limits.layer({ followUps: 2 }) },
  function* (qa) {
    yield* qa.inject("hi")
    for (const text of ["a", "b", "c", "d"]) yield* speak(qa, says(text))
    qa.agent.pending.length = 0
    yield* qa.inject("again")
    yield* speak(qa, says("e"))
    yield* qa.inject("/clear")
    yield* speak(qa, says("f"))
    expect((yield* qa.visible()).slice(1)).toEqual([
      "a",
      "b",
      expect.stringContaining("I will pass on no more"),
      "s1 small ask: again",
      "e",
      expect.stringMatching(/^Cleared/)
    ])
  }
)
