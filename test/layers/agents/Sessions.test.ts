/** How the sessions of an ACP agent are opened, set up and taken up again. */
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { openSession, reportOf, scratchFolder, startScripted, turnOf } from "../../support/AgentTurns.js"

const capabilities = { loadSession: true, sessionCapabilities: { resume: {}, close: {} } }
const env = { MODEL_API_KEY: "sk-very-secret" }
const browser = { id: "oauth", name: "Log in with Google" }
const authMethods = [browser, { type: "terminal", id: "typed", name: "API key" }, { id: "key", name: "Use an API key" }]

const callsOf = (agent, id) =>
  Effect.map(reportOf(agent, id), ({ calls }) => calls.slice(1).join(" ").replaceAll("session/", ""))

/** An agent that has been restarted, and the session that it had before. */
const restarted = (behaviour, options = {}) =>
  Effect.gen(function* () {
    const cwd = yield* scratchFolder
    const id = yield* Effect.scoped(Effect.flatMap(startScripted({}, { cwd }), (first) => openSession(first)))
    return { id, agent: yield* startScripted({ capabilities, ...behaviour }, { cwd, ...options }) }
  })

it.scoped.each([
  ["session/new", "new authenticate authenticate:key new prompt"],
  ["session/prompt", "new prompt authenticate authenticate:key prompt"]
])("an agent that wants a sign-in for %s gets one by its key, and is asked again", ([method, calls]) =>
  Effect.gen(function* () {
    const agent = yield* startScripted({ authMethods, signInFor: [method] }, { env })
    expect(yield* callsOf(agent, yield* openSession(agent))).toBe(calls)
  })
)

it.scoped.each([
  { authMethods: [browser], env },
  { authMethods, env: {} }
])("an agent is not signed in by a browser, nor by a key that it was not given: %#", ({ authMethods, env }) =>
  Effect.gen(function* () {
    const agent = yield* startScripted({ authMethods, signInFor: ["session/resume"], capabilities }, { env })
    expect(yield* callsOf(agent, yield* openSession(agent, "old"))).toBe("resume new prompt")
  })
)

it.scoped("a session that needs a sign-in to be resumed is kept, and so is one for which no key is there yet", () =>
  Effect.gen(function* () {
    const behaviour = { authMethods, signInFor: ["session/resume", "session/new"] }
    const { agent, id } = yield* restarted(behaviour, { env })
    expect(yield* openSession(agent, id)).toBe(id)
    const keyless = yield* restarted(behaviour)
    expect((yield* Effect.flip(openSession(keyless.agent, keyless.id))).reason).toBe("missing_api_key")
  })
)

it.scoped("a resume that is declared and missing becomes a load, of whose late replay nothing is heard", () =>
  Effect.gen(function* () {
    const { agent, id } = yield* restarted({ lacks: ["session/resume"] })
    expect(yield* openSession(agent, id)).toBe(id)
    expect(yield* callsOf(agent, id)).toBe("resume load prompt")
  })
)

it.scoped("a session with a file that the model refuses is closed, and not used again", () =>
  Effect.gen(function* () {
    const agent = yield* startScripted({ capabilities })
    const id = yield* openSession(agent)
    yield* Effect.flip(turnOf(agent, id, [{ fail: { code: -32603, message: "Could not process image" } }]).run)
    expect(yield* callsOf(agent, yield* openSession(agent, id))).toBe("new prompt close new prompt")
  })
)

const select = (id, category, options) => ({ type: "select", id, name: id, category, currentValue: "a", options })
const a = { value: "a", name: "Small" }
const b = { value: "b", name: "Large" }
const asOptions = {
  configOptions: [select("llm", "model", [{ group: "g", name: "G", options: [a, b] }]), select("how", "mode", [a, b])]
}
const asLists = {
  modes: { currentModeId: "a", availableModes: [a, b].map(({ value, name }) => ({ id: value, name })) },
  models: { currentModelId: "a", availableModels: [a, b].map(({ value, name }) => ({ modelId: value, name })) }
}

it.scoped.each([
  { offers: asOptions, calls: "set_config_option llm=b set_config_option how=b" },
  { offers: asLists, calls: "set_model model:b set_mode mode:b" }
])("the model and the mode are set on a new session, and again on a resumed one: %#", ({ offers, calls }) =>
  Effect.gen(function* () {
    const { agent, id } = yield* restarted({ offers }, { model: "large", mode: "b" })
    yield* openSession(agent, id)
    yield* openSession(agent, id)
    expect(yield* callsOf(agent, yield* openSession(agent))).toBe(`resume ${calls} new ${calls} prompt`)
  })
)

it.scoped("each answer names the model that the session has by then", () =>
  Effect.gen(function* () {
    const agent = yield* startScripted({ offers: asOptions }, { model: "b" })
    const id = yield* openSession(agent)
    const first = turnOf(agent, id, ["Hi", { update: { sessionUpdate: "config_option_update", ...asOptions } }])
    const second = turnOf(agent, id, ["Hi"])
    yield* Effect.all([first.run, second.run])
    expect(second.events).toEqual([
      { type: "meta", model: "a" },
      { type: "text", text: "Hi" }
    ])
  })
)

it.scoped("a mode that the agent lacks opens no session, and the failure lists the choices", () =>
  Effect.gen(function* () {
    const fault = (behaviour) =>
      Effect.flatMap(startScripted(behaviour, { mode: "careful" }), (agent) => Effect.flip(openSession(agent)))
    expect(yield* fault({ offers: asLists })).toMatchObject({
      reason: "misconfigured",
      message: 'The agent\'s mode cannot be "careful". It offers: a, b'
    })
    expect((yield* fault({ lacks: ["session/set_mode"] })).message).toMatch(/It offers no choice of mode/)
  })
)

it.scoped("an open session is changed when the request differs from the last, and survives a choice that fails", () =>
  Effect.gen(function* () {
    const agent = yield* startScripted({ offers: asLists, commands: ["review"] })
    const id = yield* openSession(agent)
    const session = { channel: "ops", sessionId: id }
    const modeAfter = (choices) =>
      agent.open({ sessionKey: "key", channel: "ops", resume: id, ...choices }).pipe(
        Effect.flatMap(() => agent.describe(session)),
        Effect.map((info) => info.mode.current)
      )
    expect(yield* modeAfter({ mode: "b" })).toBe("b")
    yield* turnOf(agent, id, ["Hi", { update: { sessionUpdate: "current_mode_update", currentModeId: "a" } }]).run
    expect(yield* modeAfter({ mode: "b" })).toBe("a")
    expect(yield* modeAfter({ mode: "b", justChosen: "mode" })).toBe("b")
    expect((yield* Effect.flip(modeAfter({ mode: "c" }))).reason).toBe("misconfigured")
    expect(yield* modeAfter({})).toBe("a")
    expect([yield* agent.hasCommand(session, "review"), yield* agent.hasCommand(session, "var")]).toEqual([true, false])
  })
)

it.scoped("a list of sessions that never ends is cut off, with the latest first", () =>
  Effect.gen(function* () {
    const cwd = yield* scratchFolder
    const agent = yield* startScripted({ capabilities: { sessionCapabilities: { resume: {}, list: {} } } }, { cwd })
    const listed = yield* agent.listSessions("ops")
    expect([listed.length, listed[0]]).toEqual([10, { sessionId: "s9", title: cwd, at: 1009 }])
  })
)

it.scoped("a turn reports its plan, its tokens and its own share of the cost, even if it fails", () =>
  Effect.gen(function* () {
    const agent = yield* startScripted({ name: "gemini-cli" })
    const id = yield* openSession(agent)
    const cost = (amount) => ({
      update: { sessionUpdate: "usage_update", used: 1, size: 9, cost: { amount, currency: "USD" } }
    })
    const plan = {
      update: { sessionUpdate: "plan", entries: [{ content: "Look", priority: "high", status: "pending" }] }
    }
    const usage = { inputTokens: 100, cachedReadTokens: 30, outputTokens: 10, thoughtTokens: 5 }
    const first = turnOf(agent, id, [plan, "Hi", cost(1), { stopReason: "end_turn", usage }])
    const second = turnOf(agent, id, [cost(3), { fail: { code: -32603, message: "Broken" } }])
    yield* Effect.all([first.run, Effect.flip(second.run)])
    expect([...first.events, ...second.events]).toEqual([
      { type: "plan", steps: [{ text: "Look", status: "pending" }] },
      { type: "text", text: "Hi" },
      {
        type: "usage",
        agent: "gemini",
        usage: { inputTokens: 70, cachedTokens: 30, outputTokens: 15, cost: { USD: 1 } }
      },
      { type: "usage", agent: "gemini", usage: { cost: { USD: 2 } } }
    ])
  })
)

it.scoped.each([true, false])("a session is deleted only by an agent that says it can: %s", (can) =>
  Effect.gen(function* () {
    const sessionCapabilities = { resume: {}, close: {}, ...(can && { delete: {} }) }
    const { agent, id } = yield* restarted({ capabilities: { sessionCapabilities } })
    expect(yield* agent.forget({ channel: "ops", sessionId: id })).toBe(can)
    expect((yield* openSession(agent, id)) === id).toBe(!can)
  })
)
