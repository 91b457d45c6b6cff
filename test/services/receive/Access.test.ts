import { describe, expect } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Access, AgentError, Receive, Sessions, State } from "postrider"
import { pairingOf } from "../../../src/services/internal/receive/Pairing.js"
import { from, fromBot, inChat, inRoom, room, scenario } from "../../programs/turn/Scenario.js"

const group = (id, text, more) => inRoom("ann", text, { target: { kind: "group", id }, ...more })

describe("senders", () => {
  const allowlist = { senderPolicy: "allowlist", allowedUsers: [7], operators: ["boss"] }
  scenario("an allowlist lets in its users and operators, in groups too", { settings: allowlist }, function* (qa) {
    yield* qa.say(from("7", "a"), from("boss", "b"), from("eve", "private"), from("eve", "/who"), inRoom("eve", "c"))
    expect(yield* qa.visible()).toEqual(["re: a", "re: b"])
    expect(yield* qa.outcomes).toEqual(["answered", "answered", "refused", "refused", "refused"])
    expect(JSON.stringify(yield* qa.records)).not.toContain("private")
  })

  scenario(
    "the operators hear of a request once, and the newcomer of its approval or of a full list",
    { settings: { senderPolicy: "pairing", operators: ["boss"] }, limits: { pairingRequests: 1 } },
    function* (qa) {
      const direct = (id, text) => from(id, text, { target: { kind: "direct", id: `with-${id}` } })
      yield* qa.say(direct("ann", "hi"), direct("ann", "hello?"), direct("bob", "hi"), direct("eve", "hi"))
      const [{ code }] = yield* pairingOf(yield* State).list
      expect(yield* qa.visible("boss")).toEqual([
        `"ann" (id ann) asks to be let in. To allow that, run: postrider pairing approve ${code}`,
        expect.stringContaining("Too many pairing requests")
      ])
      expect(yield* qa.visible("with-bob")).toEqual([expect.stringContaining("too many others are waiting")])
      yield* (yield* Receive).approvePairing(code)
      yield* qa.settle
      expect((yield* qa.visible("with-ann")).slice(1)).toEqual([expect.stringMatching(/^You have been let in\./)])
      expect(qa.logs.join()).not.toContain("ERROR")
    }
  )

  scenario("each person in a room is told of a refusal, up to five", { limits: { messageLength: 3 } }, function* (qa) {
    yield* qa.say(...["a", "a", "b", "c", "d", "e", "f"].map((who) => inRoom(who, "too long")))
    const told = (yield* qa.records).filter(({ intentId }) => intentId).map(({ message }) => message.sender.id)
    expect([told, (yield* qa.visible()).length]).toEqual([["a", "b", "c", "d", "e"], 5])
  })

  const agent = () => Effect.fail(new AgentError({ reason: "failed", message: "down" }))
  scenario("each person in a room is told that their own turn has failed", { agent }, function* (qa) {
    yield* qa.say(inRoom("ann", "one"), inRoom("bob", "two"))
    expect(yield* qa.visible()).toEqual(Array(2).fill(expect.stringContaining("the agent failed")))
  })

  const pairing = { settings: { senderPolicy: "pairing" }, limits: { pairingRequests: 2 } }
  scenario("a stranger gets one code, and is in from its approval to its revocation", pairing, function* (qa) {
    const operator = pairingOf(yield* State)
    yield* qa.say("hi", "hello?")
    const [{ code }] = yield* operator.list
    expect(yield* qa.visible()).toEqual([expect.stringContaining(`postrider pairing approve ${code}`)])
    expect(yield* operator.approve("WRONG")).toBeUndefined()
    yield* operator.approve(code.toLowerCase())
    yield* qa.crashAndRestart()
    yield* qa.inject("now")
    expect(yield* operator.revoke("qa", "user")).toBe(true)
    yield* qa.inject("again")
    expect(qa.heard()).toEqual(["now"])
  })

  scenario("no code shows in a room, and requests are bounded and expire", pairing, function* (qa) {
    const operator = pairingOf(yield* State)
    yield* qa.say(inRoom("a", "hi"), inRoom("b", "hi"), from("c", "hi"))
    expect(yield* qa.visible("room")).toEqual([])
    expect((yield* qa.records)[2].reason).toBe("too many pairing requests are open")
    const [{ code }] = yield* operator.list
    yield* qa.advance("61 minutes")
    expect(yield* operator.approve(code)).toBeUndefined()
    yield* qa.inject(from("c", "hi"))
    expect((yield* qa.visible()).at(-1)).toContain("pairing code")
  })
})

describe("groups", () => {
  const groups = { strict: {}, chatty: { requireMention: false } }
  scenario(
    "only listed groups are served, and only when mentioned unless they say otherwise",
    { settings: { groupPolicy: "allowlist", groups } },
    function* (qa) {
      const aside = { mentioned: false }
      yield* qa.say(group("other", "a"), group("constructor", "b"), group("strict", "c", aside))
      yield* qa.say(group("strict", "d"), group("chatty", "e", aside))
      expect(qa.heard()).toEqual(["[ann]: d", "[ann]: e"])
      expect((yield* qa.records)[0].reason).toBe("group other is not listed in groups")
    }
  )

  const disabled = { settings: { groupPolicy: "disabled", groups: { "*": {} } } }
  scenario("disabled groups get nothing, and direct chats go on", disabled, function* (qa) {
    yield* qa.say(inRoom("ann", "a"), inRoom("ann", "/help"), "b")
    expect(yield* qa.visible()).toEqual(["re: b"])
  })

  for (const [allowBots, heard] of [
    [false, []],
    ["mentions", ["[bot]: named"]],
    [true, ["[bot]: named", "[bot]: unnamed"]]
  ] as const)
    scenario(
      `allowBots: ${allowBots}`,
      { settings: { allowBots, groups: { "*": { requireMention: false } } } },
      function* (qa) {
        yield* qa.say(fromBot("named"), fromBot("unnamed", { mentioned: false }))
        expect(qa.heard()).toEqual(heard)
      }
    )
})

describe("sessions", () => {
  const thread = { target: { ...room, threadId: "7" } }
  for (const [sessionScope, sessions] of [
    ["user", [1, 1, 2, 3, 4]],
    ["thread", [1, 1, 1, 2, 3]],
    ["single", [1, 1, 1, 1, 1]]
  ] as const)
    scenario(`sessionScope: ${sessionScope}`, { settings: { sessionScope } }, function* (qa) {
      yield* qa.say(inRoom("ann", "a"), inRoom("ann", "b"), inRoom("bob", "c"))
      yield* qa.say(inRoom("ann", "d", thread), from("ann", "e"))
      expect(qa.prompts.map(({ sessionId }) => sessionId)).toEqual(sessions.map((n) => `session-${n}`))
      const addresses = qa.platform.visible().map(({ target }) => target.threadId ?? target.id)
      expect(addresses).toEqual(["room", "room", "room", "7", "chat"])
    })

  scenario("ids that look like other keys share no session", {}, function* (qa) {
    yield* qa.say(inChat("a/b", "1"), { text: "2", target: { kind: "direct", id: "a", threadId: "b" } })
    expect(new Set(qa.prompts.map(({ sessionKey }) => sessionKey)).size).toBe(2)
  })

  const byPerson = Layer.succeed(Sessions, { keyOf: ({ sender }) => Effect.succeed(`person-${sender.id}`) })
  scenario("a host's Sessions decides what is shared", { provide: byPerson }, function* (qa) {
    yield* qa.say(from("ann", "a"), inRoom("ann", "b"))
    expect(qa.prompts).toMatchObject(Array(2).fill({ sessionKey: "person-ann", sessionId: "session-1" }))
  })

  let asked = 0
  const hangingOnce = Layer.succeed(Sessions, { keyOf: () => (asked++ === 0 ? Effect.never : Effect.succeed("late")) })
  scenario("a Sessions that hangs is given up on, and asked again", { provide: hangingOnce }, function* (qa) {
    yield* qa.inject("a")
    yield* qa.advance("1 minute")
    expect([yield* qa.visible(), qa.prompts[0].sessionKey]).toEqual([["re: a"], "late"])
  })
})

describe("a host's Access", () => {
  const access = (admit) => ({ provide: Layer.succeed(Access, { admit }) })
  const paying = access(({ message }) =>
    Effect.succeed(
      message.sender.id === "ann" ? { kind: "admit" } : { kind: "refuse", reason: "unpaid", notice: "Pay" }
    )
  )
  scenario("replaces the settings' rules", { ...paying, settings: { senderPolicy: "allowlist" } }, function* (qa) {
    yield* qa.say(from("ann", "a"), from("bob", "b"))
    expect(yield* qa.visible()).toEqual(["re: a", "Pay"])
  })

  const faults = {
    fails: () => Effect.fail("down"),
    hangs: () => Effect.never,
    throws: () => JSON.parse("{")
  }
  for (const [how, fault] of Object.entries(faults)) {
    let isDown = true
    scenario(
      `that ${how} has the message kept and asked about again, across a restart`,
      access((request) => (isDown ? fault() : Effect.succeed({ kind: request.message.body.text }))),
      function* (qa) {
        yield* qa.inject("admit", "ignore")
        yield* qa.advance("20 seconds")
        expect([qa.platform.acknowledged, qa.heard(), yield* qa.outcomes]).toEqual([2, [], ["pending", "pending"]])
        isDown = false
        yield* qa.crashAndRestart()
        yield* qa.settle
        expect([yield* qa.visible(), yield* qa.outcomes]).toEqual([["re: admit"], ["answered", "refused"]])
      }
    )
  }

  let isBack = false
  scenario(
    "that stays down leaves a failed record, which an operator can retry",
    access(() => (isBack ? Effect.succeed({ kind: "admit" }) : Effect.fail("down"))),
    function* (qa) {
      yield* qa.inject("hi")
      yield* qa.advance("70 minutes")
      const [record] = yield* qa.records
      expect(record).toMatchObject({ status: "failed", reason: "Access, Sessions or Routes failed: down" })
      isBack = true
      yield* (yield* Receive).retry(record.id)
      yield* qa.settle
      expect(yield* qa.visible()).toEqual(["re: hi"])
    }
  )
})
