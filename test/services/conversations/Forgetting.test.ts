import { readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer, Logger } from "effect"
import { Agent, AgentError, Channels, Conversations, Reminders, Routes, Send, SqliteState, State } from "postrider"
import { QaPlatform, TestGateway } from "postrider/testing"
import { keyspaceOwners } from "../../../src/schema/Keyspaces.js"
import { newFile } from "../../layers/state/Sqlite.js"
import { message, scene, settled, unreachable } from "../send/Scene.js"
import { ada, bob, first, hers, his, leaveWords, overheard, parrot, room, settings } from "./Forgetting.js"

const sayIn = (qa) => (input) => Effect.zipRight(qa.inject(input), qa.advance("3 seconds"))

/** All that the store has, as text. */
const dump = Effect.gen(function* () {
  const { store } = yield* State
  const rows = yield* Effect.forEach(["inbox", "outbox"], (table) => store.list(table, { limit: 1000 }))
  const spaces = Object.keys(keyspaceOwners).flatMap((space) => [false, true].map((secret) => ({ space, secret })))
  return JSON.stringify([rows, yield* Effect.forEach(spaces, (space) => store.entries({ ...space, key: "" }, 0, 1000))])
})

it.scoped("no word of an erased person is left in SQLite's files, and a redelivery brings none back", () =>
  Effect.gen(function* () {
    const filename = yield* newFile
    const folder = dirname(filename)
    // Opening the lock file here would drop the gateway's lock.
    const files = () => readdirSync(folder).filter((name) => !/lock|shm/.test(name))
    const bytes = () =>
      files()
        .map((name) => readFileSync(join(folder, name), "latin1"))
        .join()
    const test = Effect.gen(function* () {
      const qa = yield* TestGateway
      yield* leaveWords(qa, sayIn(qa))
      expect(bytes()).toMatch(/zebra in a file/)

      const exported = JSON.stringify(yield* Conversations.export({ channel: "qa", person: "ada" }))
      for (const words of ["in private", "in the room", "for the agent", "says no", "during a pause"])
        expect(exported).toContain(`zebra ${words}`)
      expect(exported).toContain(Buffer.from("zebra in a file").toString("base64"))
      expect(exported).not.toContain("giraffe")

      yield* Conversations.erase({ channel: "qa", person: "ada" })
      const shown = (yield* qa.visible()).length
      yield* qa.inject(first, overheard)
      yield* qa.advance("3 seconds")
      expect(yield* qa.visible()).toHaveLength(shown)
      expect(bytes().match(/.{0,200}(zebra|Lovelace).{0,50}/s)?.[0]).toBeUndefined()
      const kept = JSON.stringify(yield* Conversations.export({ channel: "qa", person: "bob" }))
      expect(kept).toContain("giraffe of his own")
      expect(kept).toContain("giraffe, and what of this?")
    })
    const gateway = Layer.provide(TestGateway.layer({ settings }), [parrot, SqliteState.layer({ filename })])
    yield* test.pipe(Effect.provide(gateway), Effect.provide(Logger.remove(Logger.defaultLogger)))
  })
)

scene("erasing a chat leaves the same people's other chats alone", { provide: [parrot], settings }, function* (qa) {
  const say = sayIn(qa)
  yield* say({ sender: ada, target: { ...room, threadId: "7" }, mentioned: true, text: "zebra in a thread" })
  yield* say({ sender: bob, target: room, text: "zebra overheard" })
  yield* say({ sender: ada, target: { kind: "group", id: "room2" }, mentioned: true, text: "giraffe next door" })
  expect(yield* Conversations.erase({ channel: "qa", chat: "room" })).toMatchObject({ inbox: 1, outbox: 1 })
  expect(yield* dump).not.toContain("zebra")
  expect((yield* Conversations.export({ channel: "qa", person: "ada" })).inbox).toHaveLength(1)
})

scene("a channel that is erased goes on working, and one that is gone leaves only ids", { settings }, function* (qa) {
  const acme = new QaPlatform()
  yield* Channels.add("qa2", acme.channel())
  acme.inject("giraffe")
  yield* sayIn(qa)("zebra")
  yield* Conversations.erase({ channel: "qa", all: true })
  expect(yield* dump).not.toContain("zebra")
  expect(yield* dump).toContain("giraffe")
  yield* sayIn(qa)("again")
  expect(yield* qa.visible()).toEqual(["zebra", "again"])

  yield* Channels.remove("qa2")
  yield* Conversations.erase({ channel: "qa2", all: true })
  expect((yield* Conversations.export({ channel: "qa2", all: true })).entries).toEqual([])
  expect(yield* dump).not.toMatch(/giraffe|"key":"qa2/)
})

const endless = Agent.fromEffect(({ text }, emit) => Effect.zipRight(emit({ type: "text", text }), Effect.never))

scene("what is under way is stopped, and stores nothing afterwards", { provide: [endless] }, function* (qa) {
  yield* sayIn(qa)("zebra running")
  yield* qa.inject("zebra waiting")
  expect(yield* qa.visible()).toEqual(["zebra running"])
  qa.platform.failNext({ ...unreachable, scope: "chat" })
  const sending = yield* Effect.fork(Effect.flip(Send.send(message("zebra queued"), { idempotencyKey: "k" })))
  yield* qa.advance(0)

  const erasing = yield* Effect.fork(Conversations.erase({ channel: "qa", person: "user" }))
  yield* qa.advance("10 seconds")
  yield* erasing
  yield* Fiber.join(sending)
  yield* Effect.ignore(settled(Send.send(message("zebra queued"), { idempotencyKey: "k" })))
  expect(yield* qa.visible()).toEqual([])
  expect(yield* dump).not.toContain("zebra")
})

const forgotten = []
let opened = 0
const forgetful = Layer.succeed(Agent, {
  open: ({ resume }) => Effect.sync(() => resume ?? `s${++opened}`),
  prompt: ({ sessionId }, emit) => emit({ type: "text", text: sessionId }),
  forget: ({ sessionId }) =>
    sessionId === "s1"
      ? new AgentError({ reason: "failed", message: "It is locked" })
      : Effect.sync(() => forgotten.push(sessionId) > 0)
})

scene(
  "the agent deletes a person's sessions, earlier ones too, or says why not",
  { provide: [forgetful] },
  function* (qa) {
    for (const text of ["one", "/clear", "two"]) yield* sayIn(qa)({ sender: ada, target: hers, text })
    yield* sayIn(qa)({ sender: bob, target: his, text: "his" })
    expect((yield* Conversations.erase({ channel: "qa", person: "ada" })).agentSessions).toMatchObject([
      { sessionId: "s2", deleted: true },
      { sessionId: "s1", deleted: false, reason: "It is locked" }
    ])
    expect(forgotten).toEqual(["s2"])
    for (const [sender, target] of [
      [ada, hers],
      [bob, his]
    ])
      yield* sayIn(qa)({ sender, target, text: "and now?" })
    expect((yield* qa.visible()).slice(-2)).toEqual(["s4", "s3"])
  }
)

scene(
  "a shared session and a reminder are found when the person's records have been pruned",
  { settings: { ...settings, sessionScope: "thread" } },
  function* (qa) {
    yield* sayIn(qa)({ sender: ada, target: room, mentioned: true, text: "zebra began it" })
    yield* Reminders.add({ channel: "qa", target: room, sender: ada }, { text: "zebra is due", in: "20 days" })
    yield* qa.crashAndRestart({ downFor: "10 days" })
    yield* sayIn(qa)({ sender: bob, target: room, mentioned: true, text: "giraffe" })
    expect((yield* dump).match(/zebra [a-z ]+/g)).toEqual(["zebra is due", "zebra began it"])
    expect(yield* Conversations.erase({ channel: "qa", person: "ada" })).toMatchObject({
      inbox: 0,
      agentSessions: [{}]
    })
    expect(yield* dump).not.toContain("zebra")
  }
)

const work = new QaPlatform()
const team = { ...settings, memoryScope: { namespace: "team" } }
const people = Routes.layerTable({ people: { ada: { qa: "ada", work: "U1", old: "A" } } })

scene(
  "a name stands for someone's ids in all of their channels, and an id for that channel alone",
  { provide: [people], settings: team, channels: { work: work.channel(team) } },
  function* (qa) {
    const atWork = (id, text) => work.inject({ sender: { id }, target: { kind: "direct", id: `D${id}` }, text })
    yield* Reminders.add({ channel: "old", target: room, sender: { id: "A" } }, { text: "zebra of old", in: "2 days" })
    yield* sayIn(qa)({ sender: ada, target: hers, text: "zebra at home" })
    atWork("U1", "zebra at work")
    atWork("ada", "giraffe of a namesake")
    yield* qa.settle
    const exported = yield* Conversations.export({ person: "ada" })
    expect([exported.inbox.length, exported.agentSessions.length]).toEqual([2, 1])

    yield* Conversations.erase({ channel: "qa", person: "ada" })
    expect(new Set((yield* dump).match(/zebra [a-z ]+/g))).toEqual(new Set(["zebra at work", "zebra of old"]))
    yield* Conversations.erase({ person: "ada" })
    expect(yield* dump).not.toContain("zebra")
    expect(yield* dump).toContain("giraffe")
  }
)

scene("an id that is missing erases nobody", function* (qa) {
  yield* sayIn(qa)("zebra")
  for (const subject of [{ person: undefined }, { user: "ada" }, { person: "user", chat: "chat" }])
    expect((yield* Effect.flip(Conversations.erase({ channel: "qa", ...subject })))._tag).toBe("PostriderConfigError")
  expect(yield* dump).toContain("zebra")
})
