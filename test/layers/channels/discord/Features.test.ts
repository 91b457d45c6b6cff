import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { eventually } from "../../../support/Eventually.js"
import { room, setUp } from "./SetUp.js"

it.scopedLive("a mention of the bot's own role counts, and its sender is told if Discord hides the text", () =>
  Effect.gen(function* () {
    for (const messageContent of [true, false]) {
      const { fake, inlet, connect, heard } = yield* setUp({ messageContent })
      yield* connect
      for (const text of ["<@&70> /status", "<@&77> not for the bot"]) fake.say("12", text)
      yield* eventually(() => inlet.events.length === 2)
      const hidden = ["that. Discord shows me only messages that ping me, and not my role"]
      expect(yield* heard).toMatchObject(
        messageContent
          ? [
              { mentioned: true, body: { text: "/status" } },
              { mentioned: false, body: { text: "@admins not for the bot" } }
            ]
          : [{ mentioned: true, body: undefined, unreadable: hidden }, undefined]
      )
      expect(fake.requestsTo("/roles")).toHaveLength(1)
    }
  })
)

it.scopedLive("mentions, emoji, times, embeds and components read as they show, and code stays as it is", () =>
  Effect.gen(function* () {
    const { fake, inlet, connect, texts } = yield* setUp()
    yield* connect
    fake.say("12", "<@100> ask <@200> in <#12> <:party:5> at <t:1800000000:R>, `<@200>`")
    fake.say("11", "https://a.example", {
      more: { embeds: [{ type: "article", url: "https://www.a.example/", title: "A" }] }
    })
    const embeds = [{ type: "rich", title: "Build", fields: [{ name: "State", value: "red" }] }]
    const section = {
      type: 9,
      components: [{ type: 10, content: "Logs" }],
      accessory: { type: 2, label: "Open", url: "https://b.example" }
    }
    fake.say("11", "", { more: { embeds, components: [{ type: 17, components: [section] }] } })
    yield* eventually(() => inlet.events.length === 3)
    expect(yield* texts).toEqual([
      "ask @ada in #ops :party: at 2027-01-15T08:00:00Z, `<@200>`",
      "https://a.example",
      "Build\nState: red\nLogs\n[Button: Open, https://b.example]"
    ])
  })
)

it.scopedLive("a bulk deletion is one for each message, and neither a pin nor an outage is an event", () =>
  Effect.gen(function* () {
    const { fake, inlet, connect, heard, normalize } = yield* setUp()
    yield* connect
    const message = fake.say("13", "<@100> hello")
    yield* eventually(() => inlet.events.length === 1)
    yield* normalize(inlet.events.pop())
    fake.announce("MESSAGE_UPDATE", { ...message, pinned: true })
    fake.broadcast("GUILD_DELETE", { id: "1", unavailable: true })
    fake.broadcast("MESSAGE_DELETE_BULK", { ids: ["5", "6"], channel_id: "12", guild_id: "1" })
    fake.react(message, { id: "9", name: "party" })
    yield* eventually(() => inlet.events.length === 5)
    const deletions = ["5", "6"].map((id) => ({ _tag: "Deletion", id, target: room }))
    expect(yield* heard).toMatchObject([undefined, undefined, ...deletions, { added: [":party:"] }])
  })
)

it.scopedLive("slash commands leave the application's own alone, are set once, and come back as typed", () =>
  Effect.gen(function* () {
    const { fake, inlet, receive, connect, heard } = yield* setUp()
    const theirs = { name: "status", description: "Another program's" }
    fake.commands = [theirs]
    const menu = (...names: Array<string>) =>
      receive.setCommands!(names.map((name) => ({ name, description: "x".repeat(150) })))
    yield* menu("old")
    for (const _ of [1, 2]) yield* menu("deny", "status", "no good")
    expect(fake.commands).toMatchObject([theirs, { name: "deny" }])
    expect(fake.requestsTo(({ method }) => method === "PUT")).toHaveLength(2)

    yield* connect
    fake.command("12", "status")
    fake.command("13", "deny", "AB12 not now")
    yield* eventually(() => inlet.events.length === 2 && fake.unanswered.size === 1)
    expect(yield* heard).toMatchObject([
      undefined,
      { body: { text: "/deny AB12 not now" }, target: { id: "12", threadId: "13" }, mentioned: true }
    ])
    expect(fake.requestsTo("/callback").map(({ json }) => json())).toMatchObject([
      { type: 4, data: { content: "/deny AB12 not now", flags: 64 } }
    ])
  })
)

it.scopedLive("anyone's user id is an address, and a deleted private thread's answer goes nowhere else", () =>
  Effect.gen(function* () {
    const { fake, send } = yield* setUp()
    const body = { text: "hello" }
    yield* send({ target: { kind: "direct", id: fake.person.id }, body })
    for (const target of [
      { kind: "direct", id: "404" },
      { kind: "thread", id: "12", threadId: "405" }
    ] as const)
      expect((yield* Effect.flip(send({ target, body }))).message).toContain("Unknown Channel")
    expect(fake.messages.map(({ channel_id }) => channel_id)).toEqual(["11"])
  })
)

it.scopedLive("doctor is told of an intent that is off", () =>
  Effect.gen(function* () {
    const { fake, adapter } = yield* setUp({ replyInThread: true })
    expect(yield* adapter.checkSetup!).toEqual([])
    fake.hasContentIntent = false
    expect(yield* adapter.checkSetup!).toMatchObject([{ result: "failed", mend: expect.stringContaining("Portal") }])
  })
)
