import { expect } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Agent, AgentError, Agents, Alerts, Routes } from "postrider"
import { QaPlatform } from "postrider/testing"
import { echo, inChat, scenario } from "../turn/Scenario.js"

const setUp = { settings: { operators: ["boss"] }, above: Alerts.layer() }

/** In steps, so that the gateway catches up after each look. */
const wait = (qa, seconds) => Effect.repeatN(qa.advance("10 seconds"), seconds / 10 - 1)

const brokenAgent = ({ text }) =>
  text.endsWith("mended") ? echo({ text }) : new AgentError({ reason: "failed", message: "Out of credit" })

scenario(
  "an agent that fails every turn is reported once, across a restart, and again when it has answered",
  { ...setUp, agent: brokenAgent },
  function* (qa) {
    yield* qa.say("one", "two")
    yield* wait(qa, 60)
    expect(yield* qa.visible("boss")).toEqual([])

    yield* qa.say("three")
    yield* wait(qa, 90)
    yield* qa.crashAndRestart()
    yield* wait(qa, 60)
    yield* qa.say("four", "five", "six")
    yield* wait(qa, 60)
    expect(yield* qa.visible("boss")).toEqual(["The agent fails every turn in qa: Out of credit"])

    yield* qa.say("mended")
    yield* wait(qa, 90)
    expect((yield* qa.visible("boss")).slice(1)).toEqual(["The agent is answering again in qa."])
  }
)

const routed = Layer.merge(
  Agents.layer("site", Agent.fromEffect(brokenAgent)),
  Routes.layerTable({ routes: [{ channel: "qa", chat: "web", agent: "site" }] })
)

scenario(
  "an agent that works does not hide a broken one in its channel",
  { ...setUp, provide: routed },
  function* (qa) {
    for (const text of ["one", "two", "three"]) yield* qa.say(inChat("web", text), text)
    yield* wait(qa, 90)
    expect(yield* qa.visible("boss")).toEqual(["The agent site fails every turn in qa: Out of credit"])

    yield* qa.say(inChat("web", "mended"))
    yield* wait(qa, 90)
    expect((yield* qa.visible("boss")).slice(1)).toEqual(["The agent site is answering again in qa."])
  }
)

scenario("a store that is away is reported without it, and a short fault is not", setUp, function* (qa) {
  yield* qa.say("hello")
  for (const seconds of [20, 120]) {
    yield* qa.failStore(true)
    yield* wait(qa, seconds)
    expect(yield* qa.visible("boss")).toHaveLength(seconds === 20 ? 0 : 1)
    yield* qa.failStore(false)
    yield* wait(qa, 60)
  }
  expect(yield* qa.visible("boss")).toEqual([
    "The store is not working, so no message is being answered: database or disk is full",
    "The store is working again."
  ])
})

const other = new QaPlatform()

scenario(
  "a channel that stops receiving is reported through another",
  { ...setUp, channels: { other: other.channel() } },
  function* (qa) {
    other.script = () => ({ kind: "auth" })
    other.inject("wakes the listener")
    yield* wait(qa, 120)
    other.script = undefined
    yield* wait(qa, 120)
    expect(yield* qa.visible("boss")).toEqual([
      expect.stringMatching(/^The channel other is not receiving: .*auth/),
      "The channel other is receiving again."
    ])
  }
)
