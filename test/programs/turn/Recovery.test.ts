import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { Receive } from "postrider"
import { echo, inChat, paced, scenario, tool } from "./Scenario.js"

const interrupted = expect.stringContaining("was interrupted")
const setAside = expect.stringContaining("set it aside")
const onA = (act) => ({ agent: (prompt, emit) => (prompt.text === "A" ? act(emit) : paced(prompt)) })

scenario("a rerun has the same messages, turn id and session, and the next attempt", {}, function* (qa) {
  yield* qa.say("slow", "a", "b slow")
  yield* qa.advance("11 seconds")
  yield* qa.inject("later")
  yield* qa.crashAndRestart()
  yield* qa.settle
  const [, first, second] = qa.prompts
  expect(second).toEqual({ ...first, attempt: 2 })
  expect(yield* qa.visible()).toEqual(["re: slow", "re: a\n\nb slow", "re: later"])
})

const actsOnce = {
  agent: (prompt, emit) =>
    prompt.text === "A" && prompt.attempt === 1 ? Effect.andThen(emit(tool()), Effect.never) : echo(prompt)
}

scenario(
  "a turn that had begun a tool asks once whether to go on, and runs only after a yes",
  actsOnce,
  function* (qa) {
    yield* qa.say("A", "B")
    yield* qa.crashAndRestart()
    yield* qa.crashAndRestart({ downFor: "2 minutes" })
    expect([qa.heard(), yield* qa.visible()]).toEqual([["A"], [expect.stringContaining("Shall I go on?")]])
    yield* qa.press("Yes")
    yield* qa.settle
    expect(qa.prompts.map(({ sessionId, attempt }) => `${sessionId} ${attempt}`)).toEqual([
      "session-1 1",
      "session-1 2",
      "session-1 1"
    ])
    expect((yield* qa.visible()).slice(1)).toEqual([expect.stringMatching(/^re: .*A$/s), "re: B"])
  }
)

for (const [what, answer] of Object.entries({
  "a no": (qa) => qa.press("No"),
  "no answer": (qa) => qa.advance("6 minutes"),
  "a message about something else": (qa) => Effect.andThen(qa.advance(1000), qa.inject("C"))
}))
  scenario(`after ${what} it is not run again, and the next message is answered`, actsOnce, function* (qa) {
    yield* qa.say("A", "B")
    yield* qa.crashAndRestart()
    yield* answer(qa)
    yield* qa.settle
    expect(qa.heard().join(" ")).toMatch(/^A B(\s+C)?$/)
    expect((yield* qa.visible()).slice(0, 2)).toEqual([interrupted, expect.stringMatching(/^re: B/)])
  })

scenario(
  "a turn that had posted a block asks too",
  {
    ...onA((emit) => Effect.andThen(emit({ type: "text", text: "First.\n\nSec" }), Effect.never)),
    settings: { streaming: "block" }
  },
  function* (qa) {
    yield* qa.inject("A")
    yield* qa.advance("2 seconds")
    yield* qa.crashAndRestart()
    expect([qa.heard(), yield* qa.visible()]).toEqual([["A"], ["First.", interrupted]])
  }
)

scenario(
  "a tool does not begin until that is stored",
  onA((emit) => Effect.as(Effect.delay(emit(tool()), 1000), "ran")),
  function* (qa) {
    yield* qa.inject("A")
    yield* qa.failStore(true)
    yield* qa.advance("3 seconds")
    expect(yield* qa.steps).toEqual(["started"])
    yield* qa.failStore(false)
    yield* qa.settle
    expect(yield* qa.steps).toEqual(["started", "tool_call", "text_chunk", "completed"])
  }
)

scenario("an answer that meets a full disk is kept, and the agent is not asked again", {}, function* (qa) {
  yield* qa.inject("slow")
  yield* qa.failStore(true)
  yield* qa.advance("15 seconds")
  expect(qa.calls("send")).toEqual([])
  yield* qa.failStore(false)
  yield* qa.settle
  expect([qa.heard(), yield* qa.visible()]).toEqual([["slow"], ["re: slow"]])
})

scenario("a message that kills the process gets five runs, and is then set aside", {}, function* (qa) {
  yield* qa.say("hang", "B")
  for (let crashes = 0; crashes < 6; crashes++) yield* qa.crashAndRestart()
  expect(qa.prompts.map(({ attempt }) => attempt)).toEqual([1, 2, 3, 4, 5, 1])
  expect(yield* qa.visible()).toEqual([setAside, "re: B"])
})

scenario("fifth runs go one at a time, so that a crash is blamed on the right message", {}, function* (qa) {
  yield* qa.say(inChat("a", "slow"), inChat("b", "slow"))
  for (let crashes = 0; crashes < 4; crashes++) yield* qa.crashAndRestart()
  yield* qa.inject(inChat("c", "new"))
  expect(qa.prompts.slice(8)).toMatchObject([{ attempt: 5 }])
  yield* qa.settle
  expect(yield* qa.visible()).toEqual(["re: slow", "re: slow", "re: new"])
})

let isMended = false
scenario(
  "a defect gets five spaced tries, counted across a restart; B follows within 15 s, and A can be retried",
  onA(() => (isMended ? echo({ text: "A" }) : Effect.die("bug"))),
  function* (qa) {
    yield* qa.say("A", "B")
    yield* qa.advance("4 seconds")
    yield* qa.crashAndRestart()
    expect(qa.heard()).toEqual(["A", "A", "A"])
    yield* qa.advance("11 seconds")
    expect(qa.heard()).toEqual(["A", "A", "A", "A", "A", "B"])
    isMended = true
    yield* (yield* Receive).retry(qa.prompts[0].turnId)
    yield* qa.settle
    expect(yield* qa.visible()).toEqual([setAside, "re: B", "re: A"])
  }
)

scenario(
  "a defect after a tool call is not tried again",
  onA((emit) => Effect.andThen(emit(tool()), Effect.die("bug"))),
  function* (qa) {
    yield* qa.inject("A")
    yield* qa.settle
    expect([qa.heard(), yield* qa.visible()]).toEqual([["A"], [interrupted]])
  }
)
