/** Where features meet: reminders, routes, moved chats, pauses, edits and erasing. */
import { expect } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Agent, Agents, Channels, Conversations, Receive, Reminders, Routes, Send, State, Turn, turn } from "postrider"
import { pairingOf } from "../../../src/services/internal/receive/Pairing.js"
import { from, inRoom, paced, room, scenario } from "./Scenario.js"

const ann = { id: "ann", name: "ann" }
const annInRoom = { channel: "qa", target: room, sender: ann }
const newRoom = { kind: "group", id: "new-room" }
const move = { _tag: "ChatMoved", target: room, to: newRoom }
const toSite = { agent: "site", instructions: "Work on the site only.", person: "Ann" }
const routes = (routeOf) => Layer.succeed(Routes, { routeOf: () => Effect.sync(routeOf) })

const site = { prompts: [], route: toSite }
const siteAgent = Agent.fromEffect((prompt) => Effect.as(Effect.succeed(site.prompts.push(prompt)), "site"))
scenario(
  "a reminder's prompt takes the route that its person has when it is due",
  {
    provide: Layer.merge(
      Agents.layer("site", siteAgent),
      routes(() => site.route)
    )
  },
  function* (qa) {
    yield* qa.say(inRoom("ann", "remind me"), inRoom("ann", "/clear"))
    yield* Reminders.add(site.prompts[0], { every: "1 minute", prompt: "Deploy" })
    yield* qa.advance("1 minute")
    expect(site.prompts[1]).toMatchObject({ person: "Ann", parts: { instructions: toSite.instructions } })
    site.route = {}
    yield* qa.advance("1 minute")
    expect([site.prompts.length, qa.heard()]).toEqual([2, [expect.stringContaining("Deploy")]])
  }
)

const asksFirst = (prompt, emit, count) =>
  count === 1 ? Effect.asVoid(emit({ type: "permission", title: "deploy" })) : paced(prompt)
scenario(
  "a message that a host hands on, and the words after /deny, keep their route",
  {
    agent: asksFirst,
    settings: { operators: ["ann"] },
    provide: routes(() => ({ ...toSite, agent: undefined }))
  },
  function* (qa) {
    const context = yield* (yield* Receive).begin({ ...annInRoom, id: "1", mentioned: true, body: { text: "go" } })
    yield* Effect.zipRight(context.record, context.dispatch)
    yield* qa.advance("1 second")
    yield* qa.say(inRoom("ann", "/deny not today"))
    expect(qa.prompts).toMatchObject([
      { person: "Ann", parts: { instructions: toSite.instructions } },
      { person: "Ann" }
    ])
  }
)

scenario("a message that a host hands on during a pause is left to the human", {}, function* (qa) {
  yield* Conversations.pause({ channel: "qa", chat: "room" })
  const context = yield* (yield* Receive).begin({ ...annInRoom, id: "1", mentioned: true, body: { text: "refund" } })
  yield* Effect.zipRight(context.record, context.dispatch)
  yield* qa.settle
  expect([qa.heard(), yield* qa.records]).toMatchObject([[], [{ status: "silent", paused: true }]])
})

scenario("a message that was deleted while it waited cannot be tried again", {}, function* (qa) {
  yield* qa.say("slow", { id: "oops", text: "my password" }, { _tag: "Deletion", id: "oops" })
  yield* qa.settle
  const deleted = (yield* qa.records).find(({ message }) => message.id === "oops")
  expect(yield* (yield* Receive).retry(deleted.id)).toBe(false)
  yield* qa.say("/retry")
  yield* qa.settle
  expect(qa.heard()).toEqual(["slow", "slow"])
})

scenario("a reminder follows its room to a new id, where it can be cancelled", {}, function* (qa) {
  yield* Reminders.add(annInRoom, { every: "1 minute", text: "Stand-up" })
  yield* qa.say(move)
  yield* qa.crashAndRestart({ settings: { groupPolicy: "allowlist", groups: { "new-room": null } } })
  yield* qa.advance("1 minute")
  yield* qa.say(inRoom("ann", "/reminders cancel all", { target: newRoom }))
  expect(yield* qa.visible("new-room")).toEqual(["Stand-up", expect.stringMatching(/^Cancelled/)])
  expect(yield* Reminders.list()).toEqual([])
})

scenario(
  "under a room's new id, a human's answer is kept for the agent and a hook's turn can be cancelled",
  { settings: { operators: ["ann"] } },
  function* (qa) {
    const here = { channel: "qa", target: newRoom }
    const say = (text) => qa.say(inRoom("ann", text, { target: newRoom }))
    yield* qa.say(move)
    yield* say("/pause")
    yield* Send.enqueue({ ...here, body: { text: "Refunded" } })
    yield* qa.advance("1 second")
    yield* Effect.forEach(["/unpause", "thanks"], say)
    expect(qa.heard()[0]).toContain("(sent in your place): Refunded")

    yield* Receive.trigger({ ...here, prompt: "hang", key: "1", reason: "hook" })
    yield* qa.advance("1 second")
    yield* say("/cancel")
    expect((yield* qa.visible("new-room")).at(-1)).toBe("Cancelled.")
  }
)

scenario("a channel that is removed with its work leaves no reminder for the next bot of its name", {}, function* () {
  yield* Reminders.add(annInRoom, { in: "1 hour", text: "Tea" })
  yield* Channels.remove("qa")
  expect(yield* Reminders.list()).toHaveLength(1)
  yield* Channels.remove("qa", { waiting: "cancel" })
  expect(yield* Reminders.list()).toEqual([])
})

scenario("erasing a person takes what their reminders have posted in a room, and no one else's", {}, function* (qa) {
  yield* Reminders.add(annInRoom, { in: "1 minute", text: "See the oncologist" })
  yield* Reminders.add({ ...annInRoom, sender: { id: "bob" } }, { in: "1 minute", text: "Water the plants" })
  yield* qa.advance("61 seconds")
  yield* Conversations.erase({ channel: "qa", person: "ann" })
  const { outbox, entries } = yield* Conversations.export({ channel: "qa", all: true })
  for (const left of [outbox, entries]) {
    expect(JSON.stringify(left)).toContain("plants")
    expect(JSON.stringify(left)).not.toContain("oncologist")
  }
})

scenario(
  "someone who is taken off the list while their message waits is not entered as asking to be paired",
  { settings: { senderPolicy: "pairing", allowedUsers: ["ann"] } },
  function* (qa) {
    yield* qa.say(from("ann", "slow"), from("ann", "waiting"))
    yield* qa.crashAndRestart({ settings: { senderPolicy: "pairing" } })
    yield* qa.settle
    expect((yield* qa.outcomes).at(-1)).toBe("refused")
    expect(yield* pairingOf(yield* State).list).toEqual([])
  }
)

scenario(
  "a question in a reminder's own session does not promise to take plain words",
  { agent: () => Effect.asVoid(Turn.askText("Which city?")) },
  function* (qa) {
    yield* Reminders.add(annInRoom, { in: "1 minute", prompt: "Book a hotel" })
    yield* qa.advance("61 seconds")
    expect(yield* qa.visible()).toEqual([expect.stringContaining("Reply with your own words after /answer")])
  }
)

scenario("erasing a person takes what a host's own turn has answered them in a room", {}, function* (qa) {
  const reply = () => Effect.succeed([{ text: "Your results are in" }])
  const asked = { ...annInRoom, id: "1", mentioned: true, body: { text: "news?" } }
  yield* turn.run(asked, { reply, deliver: () => Effect.void, durable: true })
  expect(yield* qa.visible()).toEqual(["Your results are in"])
  yield* Conversations.erase({ channel: "qa", person: "ann" })
  expect(JSON.stringify(yield* Conversations.export({ channel: "qa", all: true }))).not.toContain("results")
})
