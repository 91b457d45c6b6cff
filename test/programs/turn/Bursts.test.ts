import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { Turn } from "postrider"
import { echo, from, inRoom, paced, room, scenario, tool } from "./Scenario.js"

const forward = (text, more = {}) => ({ forwarded: [{ text, senderName: "Bob" }], ...more })
const quoted = (text) => `Forwarded from Bob:\n> ${text}`
const thinking = (prompt) => Effect.delay(echo(prompt), "3 seconds")

for (const dispatchMode of ["collect", "followup", "steer"])
  describe(`a burst is one turn (${dispatchMode})`, () => {
    const settings = { dispatchMode }

    scenario("forwards and the comment after them", { settings }, function* (qa) {
      yield* qa.say(forward("one"), forward("two"))
      yield* qa.advance("500 millis")
      yield* qa.say("Is that so?")
      expect(qa.heard()).toEqual([`${quoted("one")}\n\n${quoted("two")}\n\nIs that so?`])
    })

    scenario("a comment and the forward that comes with it", { settings }, function* (qa) {
      yield* qa.inject("Is that so?", forward("one"))
      yield* qa.settle
      expect(qa.heard()).toEqual([`Is that so?\n\n${quoted("one")}`])
    })

    scenario("a comment whose turn has begun, and its forward", { settings, agent: thinking }, function* (qa) {
      yield* qa.say("Is that so?")
      expect(qa.heard()).toHaveLength(1)
      yield* qa.advance("200 millis")
      yield* qa.say(forward("one"), forward("two"))
      yield* qa.settle
      expect(qa.prompts.slice(1)).toMatchObject([
        { text: `Is that so?\n\n${quoted("one")}\n\n${quoted("two")}`, attempt: 2 }
      ])
      expect([(yield* qa.visible()).length, yield* qa.outcomes]).toEqual([1, Array(3).fill("answered")])
    })

    scenario("a paste that the client has split", { settings, agent: () => Effect.void }, function* (qa) {
      yield* qa.say("a".repeat(4096), "b".repeat(4000), "the end")
      expect(qa.heard().map(({ length }) => length)).toEqual([4096 + 2 + 4000 + 2 + 7])
    })
  })

scenario("a lone message and a command are not delayed, and neither takes a later forward", {}, function* (qa) {
  yield* qa.inject("/who", forward("one"))
  expect(yield* qa.visible()).toHaveLength(1)
  yield* qa.advance("1 second")
  yield* qa.say("hello")
  expect(qa.heard()).toEqual([quoted("one"), "hello"])
})

const shown = { settings: { streaming: "progress" }, agent: thinking }
scenario("a turn that begins again for a forward goes on with its preview", shown, function* (qa) {
  yield* qa.say("Is that so?")
  yield* qa.advance("200 millis")
  yield* qa.say(forward("one"))
  yield* qa.settle
  expect([qa.calls("send").length, yield* qa.visible()]).toEqual([1, [expect.stringMatching(/Is that so[^]*one$/)]])
})

const acting = (prompt, emit) => Effect.zipRight(emit(tool()), thinking(prompt))
scenario("a turn that has acted is not begun again for a forward", { agent: acting }, function* (qa) {
  yield* qa.say("deploy", forward("one"))
  yield* qa.settle
  expect([qa.heard(), (yield* qa.visible()).length]).toEqual([["deploy", quoted("one")], 2])
})

scenario("in a room only the comment needs the mention", {}, function* (qa) {
  const inTheRoom = (who, text) => from(who, undefined, forward(text, { target: room }))
  yield* qa.inject(inRoom("ann", "Is that so?"), inTheRoom("ann", "one"), inTheRoom("bob", "not hers"))
  yield* qa.advance("5 seconds")
  yield* qa.inject(inTheRoom("ann", "much later"))
  yield* qa.settle
  expect(qa.heard()).toEqual(["[ann]: Is that so?\n\n[ann]: Forwarded from Bob:\n  > one"])
})

describe("a message that has to wait", () => {
  scenario("has a reaction until it is answered, and no other has one", {}, function* (qa) {
    yield* qa.say(forward("slow"))
    yield* qa.advance("5 seconds")
    yield* qa.say(...Array.from({ length: 7 }, (_, index) => `more ${index}`), "/status")
    yield* qa.advance("1 second")
    const marked = ["in-2", "in-3", "in-4", "in-5", "in-6"]
    expect(qa.platform.reactions).toEqual(new Map(marked.map((id) => [id, ["👀"]])))
    yield* qa.settle
    expect(qa.platform.reactions).toEqual(new Map(marked.map((id) => [id, []])))
  })

  scenario("has none if that is turned off", { settings: { waitingReaction: false } }, function* (qa) {
    yield* qa.say("slow", "more")
    yield* qa.settle
    expect(qa.calls("react")).toEqual([])
  })
})

describe("dispatchMode: inject", () => {
  const settings = { dispatchMode: "inject", sessionScope: "thread" }
  /** It looks for new messages after five seconds, and answers after ten. */
  const agent = ({ text }) =>
    Turn.takeMessages.pipe(
      Effect.delay("5 seconds"),
      Effect.flatMap((more) => Effect.delay(Effect.succeed(`${text} + ${more?.text}`), "5 seconds"))
    )

  scenario("gives the running turn what its asker has sent since", { agent, settings }, function* (qa) {
    yield* qa.say("one", "two", from("bob", "not hers"), "four")
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["one + two", "not hers + undefined", "four + undefined"])
    expect((yield* qa.records).map(({ turnId }) => turnId.at(-1))).toEqual(["1", "1", "3", "4"])
  })

  scenario(
    "runs them again with the turn after a crash, and cancels them with it",
    { agent, settings },
    function* (qa) {
      yield* qa.say("one", "two")
      yield* qa.advance("6 seconds")
      yield* qa.crashAndRestart()
      expect(qa.heard()).toEqual(["one", "one\n\ntwo"])
      yield* qa.say("three")
      yield* qa.advance("6 seconds")
      yield* qa.say("/cancel")
      yield* qa.settle
      expect(yield* qa.outcomes).toEqual(["cancelled", "cancelled", "cancelled", "answered"])
    }
  )

  scenario("collects them for an agent that takes none", { agent: paced, settings }, function* (qa) {
    yield* qa.say("slow", "two", "three")
    yield* qa.settle
    expect(qa.heard()).toEqual(["slow", "two\n\nthree"])
  })

  scenario("is the only mode that gives any", { agent }, function* (qa) {
    yield* qa.say("one", "two")
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["one + undefined", "two + undefined"])
  })
})
