import { describe, expect } from "@effect/vitest"
import { Effect, Option } from "effect"
import { Lifecycle, Receive, State, Turn } from "postrider"
import { storedQuote } from "../../../src/programs/turn/prompt/StoredQuote.js"
import { from, inChat, inRoom, paced, room, scenario } from "../../programs/turn/Scenario.js"

const edit = (id, text, more = {}) => ({ _tag: "Edit", id, text, ...more })
const correction = "(correcting an earlier message, which now reads) "

const listen = Effect.gen(function* () {
  const heard = []
  yield* (yield* Lifecycle).listen({ onChatActivity: (event) => void heard.push(event) })
  return heard
})

describe("an edit", () => {
  scenario("replaces a waiting message in its place, also across a restart", {}, function* (qa) {
    yield* qa.say("slow", { id: "a", text: "on Monday" }, "please", edit("a", "on Tuesday"), edit("a", "on Friday"))
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect(qa.heard().at(-1)).toBe("on Friday\n\nplease")
    expect(JSON.stringify(yield* qa.records)).not.toMatch(/Monday|Tuesday/)
  })

  scenario("is a correction once the agent has the message, and a redelivery is not", {}, function* (qa) {
    const first = edit("a", "on Tuesday", { eventId: "e1" })
    yield* qa.say({ id: "a", text: "on Monday" }, first, edit("a", "on Monday"), first)
    expect(qa.heard()).toEqual(["on Monday", `${correction}on Tuesday`, `${correction}on Monday`])
  })

  scenario("that changes no words starts nothing, and repeats no command", {}, function* (qa) {
    yield* qa.inject({ id: "a", text: "see a.example" }, edit("a", "see a.example"))
    yield* qa.say({ id: "b", text: "/who" }, edit("b", "/who"))
    expect(yield* qa.visible()).toHaveLength(2)
  })

  scenario("by somebody else is not the author's word", { settings: { sessionScope: "thread" } }, function* (qa) {
    yield* qa.say(inRoom("ann", "slow"), inRoom("ann", "keep it", { id: "a" }))
    yield* qa.say(edit("a", "", inRoom("mod", "drop it")))
    yield* qa.settle
    expect(qa.heard()).toEqual(["[ann]: slow", "[ann]: keep it"])
  })

  scenario("that adds a forgotten mention is a new message, but not on an old one", {}, function* (qa) {
    yield* qa.advance("1 hour")
    yield* qa.say(edit("old", "", inRoom("ann", "pinned", { timestamp: 1000 })))
    yield* qa.say(edit("new", "", inRoom("ann", "help", { timestamp: 3_590_000 })))
    expect(qa.heard()).toEqual(["[ann]: help"])
  })

  scenario("that is refused withdraws the waiting text", { limits: { messageLength: 20 } }, function* (qa) {
    yield* qa.say("slow", { id: "a", text: "wipe production" }, edit("a", "wipe staging, and not production"))
    yield* qa.settle
    expect(qa.heard()).toEqual(["slow"])
    expect(yield* qa.visible()).toContain("That message is too long. I can read 20 characters.")
  })

  scenario("with no mention replaces a waiting message, and corrects no other", {}, function* (qa) {
    yield* qa.say(inRoom("ann", "slow", { id: "a" }), inRoom("ann", "on Monday", { id: "b" }))
    for (const id of ["a", "b"]) yield* qa.say(edit(id, "", from("ann", "on Friday", { target: room })))
    yield* qa.settle
    expect(qa.heard()).toEqual(["[ann]: slow", "[ann]: on Friday"])
  })

  scenario("into a command withdraws the waiting text, and runs the command", {}, function* (qa) {
    yield* qa.say("slow", { id: "a", text: "/cancle" }, edit("a", "/cancel"))
    yield* qa.settle
    expect([qa.heard(), yield* qa.visible()]).toEqual([["slow"], ["Cancelled."]])
  })

  const asks = ({ text }) => (text === "book" ? Effect.map(Turn.askText("Where?"), Option.getOrNull) : Effect.void)
  scenario("is no answer to a question that was asked after its message", { agent: asks }, function* (qa) {
    yield* qa.say({ id: "a", text: "book" }, edit("a", "book two"), "Oslo")
    expect((yield* qa.visible()).at(-1)).toBe("Oslo")
    expect(qa.heard()).toEqual(["book", `${correction}book two`])
  })
})

describe("a deletion", () => {
  scenario("withdraws a waiting message and its text, and leaves a running turn alone", {}, function* (qa) {
    const heard = yield* listen
    const deletions = ["a", "b", "b"].map((id) => ({ _tag: "Deletion", id }))
    yield* qa.say({ id: "a", text: "slow" }, { id: "b", text: "my password" }, { id: "c", text: "next" }, ...deletions)
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["re: slow", "re: next"])
    expect(yield* qa.outcomes).toEqual(["answered", "cancelled", "answered"])
    expect(JSON.stringify(yield* qa.records)).not.toContain("password")
    expect(heard).toMatchObject([{ _tag: "Deletion", id: "a", channelName: "qa" }, { id: "b" }])
  })

  scenario("keeps its message out of a /retry", {}, function* (qa) {
    yield* qa.say("slow", { id: "a", text: "drop the table" }, { id: "b", text: "count the rows" })
    yield* qa.settle
    yield* qa.say({ _tag: "Deletion", id: "a" }, "/retry")
    expect(qa.heard().slice(1)).toEqual(["drop the table\n\ncount the rows", "count the rows"])
    yield* qa.say({ _tag: "Deletion", id: "b" }, "/retry")
    expect((yield* qa.visible()).at(-1)).toBe("There is no message of yours to try again.")
  })

  scenario("keeps its message out of the recap for a lost session", {}, function* (qa) {
    yield* qa.say({ id: "a", text: "my password" }, "keep this", { _tag: "Deletion", id: "a" })
    qa.sessions.lose()
    yield* qa.inject("go on")
    expect(qa.heard()[2]).toMatch(/ended with:\n\[User\]: keep this\n\(you\): re: keep this\n\ngo on$/)
  })

  scenario("keeps its message out of a reply that has only its id", {}, function* (qa) {
    yield* qa.inject({ id: "a", text: "my password" })
    const [{ message, sessionKey }] = yield* qa.records
    const quote = storedQuote(yield* State, { ...message, id: "b" }, "a", sessionKey)
    expect(yield* quote).toMatchObject({ text: "my password" })
    yield* qa.inject({ _tag: "Deletion", id: "a" })
    expect(yield* quote).toBeUndefined()
  })

  scenario("and an edit also change what was overheard", { settings: { groupHistoryLimit: 5 } }, function* (qa) {
    const target = { ...room, threadId: "t" }
    const talk = (id, text) => from("bob", text, { id, target })
    yield* qa.say(talk("a", "secret"), talk("b", "it is red"), edit("b", "", talk("b", "it is green")))
    yield* qa.say({ _tag: "Deletion", id: "a", target: room }, inRoom("ann", "why?", { target }))
    expect(qa.heard()[0]).toMatch(/context:\n\[bob\]: it is green\n\n\[ann\]: why\?$/)
  })
})

describe("a reaction", () => {
  const react = (who, id, emoji, more = {}) => ({ _tag: "Reaction", id, sender: { id: who }, added: [emoji], ...more })

  scenario(
    "reaches listeners once, if its sender is let in",
    { settings: { senderPolicy: "pairing", allowedUsers: ["ann"] } },
    function* (qa) {
      const heard = yield* listen
      const anns = react("ann", "out-1", "🎉", { eventId: "r" })
      yield* qa.say(anns, anns, react("eve", "out-1", "🎉"), react("qa-bot", "in-1", "👀"))
      expect(heard).toMatchObject([{ _tag: "Reaction", id: "out-1", sender: { id: "ann" }, added: ["🎉"] }])
      expect([yield* qa.visible(), yield* qa.records]).toEqual([[], []])
    }
  )

  const agent = (_, emit) => emit({ type: "permission", title: "deploy" })
  scenario("decides an approval, for those who may", { agent, settings: { operators: ["ann"] } }, function* (qa) {
    const target = { ...room, threadId: "t" }
    const open = Effect.flatMap(Receive, (receive) => receive.questions)
    yield* qa.inject(inRoom("ann", "go", { target }))
    const [{ id }] = qa.platform.visible()
    yield* qa.say(react("ann", id, "🎉", { target: room }), react("ann", "in-1", "👍", { target: room }))
    yield* qa.say(
      react("ann", id, "👍", { target: { ...room, id: "other" } }),
      react("bob", id, "👍", { target: room })
    )
    expect(yield* open).toHaveLength(1)
    expect(qa.platform.visible().at(-1)).toMatchObject({ text: "Only an operator can decide this.", target })
    yield* qa.say(react("ann", id, "👍🏽", { target: room }))
    expect((yield* qa.visible()).at(-1)).toBe("approved")
  })

  const asksUser = { agent, settings: { operators: ["user"] } }
  scenario("decides an approval whose message is on screen before its receipt has come", asksUser, function* (qa) {
    qa.platform.failNext({ delayMs: 3000 })
    yield* qa.inject("go")
    yield* qa.inject(react("user", qa.platform.visible()[0].id, "👍"))
    yield* qa.advance("4 seconds")
    expect((yield* qa.visible()).at(-1)).toBe("approved")
  })

  scenario("holds up other chats for five seconds at most, if that receipt does not come", asksUser, function* (qa) {
    qa.platform.failNext({ delayMs: 25_000 })
    yield* qa.inject("go")
    const [{ id }] = qa.platform.visible()
    yield* qa.say(react("user", id, "👍"), react("user", id, "👎"), inChat("other", "me too"))
    yield* qa.advance("6 seconds")
    expect(qa.heard()).toEqual(["go", "me too"])
  })

  const chooses = ({ text }) => Effect.map(Turn.choose("Which?", text.split(" ")), Option.getOrNull)
  scenario("chooses by a number, or by a thumb for yes and no", { agent: chooses }, function* (qa) {
    for (const [options, emoji, chosen] of [
      ["red green", "2️⃣", "green"],
      ["Yes No", "👎", "No"]
    ]) {
      yield* qa.inject(options)
      yield* qa.inject(react("user", qa.platform.visible().at(-1).id, emoji))
      expect((yield* qa.visible()).at(-1)).toBe(chosen)
    }
  })
})

describe("a chat that moves", () => {
  const settings = { groupPolicy: "allowlist", groups: { room: null } }
  const [second, third] = ["second", "third"].map((id) => ({ kind: "group", id }))
  const moved = (target, to) => ({ _tag: "ChatMoved", target, to })
  const close = (qa, ...ids) => {
    qa.platform.script = ({ op, chatId }) =>
      op !== "listen" && ids.includes(chatId) ? { kind: "not_found" } : undefined
  }

  const agent = (prompt, emit) => Effect.zipRight(emit({ type: "text", text: "Well, " }), paced(prompt))
  scenario(
    "keeps its access, its session and the answers that it waits for",
    { agent, settings: { ...settings, streaming: "partial" } },
    function* (qa) {
      yield* qa.say(inRoom("ann", "slow"), inRoom("ann", "waiting"))
      yield* qa.advance("3 seconds")
      close(qa, "room", "second")
      yield* qa.inject(moved(room, second), moved(second, third), { _tag: "BotRemoved", target: room })
      yield* qa.settle
      yield* qa.crashAndRestart()
      yield* qa.inject(inRoom("ann", "later", { target: third }))
      expect(qa.platform.visible("third")).toMatchObject([
        { text: "Well, re: \\[ann\\]: slow", replyToId: undefined },
        { text: expect.stringContaining("waiting"), replyToId: undefined },
        { text: expect.stringContaining("later"), replyToId: "in-6" }
      ])
      expect(new Set(qa.prompts.map(({ sessionId }) => sessionId)).size).toBe(1)
    }
  )

  scenario("is followed when only a refusal tells of it", { settings }, function* (qa) {
    yield* qa.failNext({ kind: "not_found", movedTo: "second" })
    yield* qa.say(inRoom("ann", "one"), inRoom("ann", "two", { target: second }))
    expect(yield* qa.visible("second")).toHaveLength(2)
    expect((yield* qa.steps).filter((step) => step === "completed")).toHaveLength(2)
  })

  scenario("hands its access on only once", { settings }, function* (qa) {
    yield* qa.inject(moved(room, second), moved(room, third), inRoom("ann", "hi", { target: third }))
    expect(yield* qa.outcomes).toEqual(["refused"])
  })
})

scenario("the bot's removal cancels that chat's turns, and its redelivery cancels no later one", {}, function* (qa) {
  const removal = { _tag: "BotRemoved", target: room, eventId: "kick" }
  yield* qa.say(inRoom("ann", "hang"), inRoom("ann", "waiting"), "slow", removal, inRoom("ann", "slow"), removal)
  yield* qa.settle
  expect(yield* qa.outcomes).toEqual(["cancelled", "cancelled", "answered", "answered"])
})

describe("a follow-up with no mention", () => {
  const target = { ...room, threadId: "t" }
  const inThread = (who, text, more) => from(who, text, { target, ...more })

  scenario("is heard from the person who asked, while the thread is fresh", {}, function* (qa) {
    yield* qa.say(inRoom("ann", "slow", { target }), inThread("ann", "meanwhile"), inThread("bob", "not me"))
    yield* qa.advance("9 minutes")
    yield* qa.say(inThread("ann", "@bob look"), inThread("ann", "yes", { relation: { kind: "reply", replyToId: "b" } }))
    yield* qa.say(inThread("ann", "and then?"), from("ann", "outside", { target: room }))
    yield* qa.advance("11 minutes")
    yield* qa.say(inThread("ann", "too late"))
    expect(qa.heard()).toEqual(["[ann]: slow", "[ann]: meanwhile", "[ann]: and then?"])
  })

  scenario("is heard after a message that was deleted or refused", { limits: { messageLength: 20 } }, function* (qa) {
    yield* qa.say(inRoom("ann", "slow", { target }), inThread("ann", "oops", { id: "a" }))
    yield* qa.say({ _tag: "Deletion", id: "a", target }, inThread("ann", "long ".repeat(9)), inThread("ann", "short"))
    yield* qa.settle
    expect(qa.heard()).toEqual(["[ann]: slow", "[ann]: short"])
  })

  scenario("is heard in a thread that begins at the question", {}, function* (qa) {
    yield* qa.say(inRoom("ann", "first", { id: "t" }), inThread("ann", "second"))
    yield* qa.say(from("ann", "elsewhere", { target: { ...room, threadId: "u" } }))
    expect(qa.heard()).toEqual(["[ann]: first", "[ann]: second"])
  })
})
