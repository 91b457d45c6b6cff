import { expect } from "@effect/vitest"
import { Effect, Layer, Schema } from "effect"
import { Access, Agent, ChannelIdentity, Channels, Lifecycle, Receive, Send, State } from "postrider"
import { defineChannel, Secret } from "postrider/channel-message"
import { QaPlatform } from "postrider/testing"
import { message, scene, stored, unreachable } from "../send/Scene.js"

const texts = (platform) => platform.visible().map(({ text }) => text)
const names = Effect.map(Channels.list, (channels) => channels.map(({ name }) => name))
const outcomes = Effect.flatMap(State, (state) =>
  Effect.map(state.inbox.list({ limit: 50 }), ({ items }) => items.toReversed().map(({ status }) => status))
)
const slow = Agent.fromEffect(({ parts }) => Effect.as(Effect.sleep("10 seconds"), `Done: ${parts.messages[0].text}`))
const quiet = { streaming: "off", dispatchMode: "followup" }

/** The events about channels from now on, in a few words each. */
const channelEvents = Effect.gen(function* () {
  const events = []
  const onChannel = ({ channelName, type, side, failure }) =>
    void events.push([channelName, type, side, failure?.kind].filter(Boolean).join(" "))
  yield* (yield* Lifecycle).listen({ onChannel })
  return events
})

scene("a channel that is added hears and answers, and one that is removed does neither", function* (qa) {
  const events = yield* channelEvents
  const acme = new QaPlatform()
  yield* Channels.add("acme", acme.channel({ identity: { displayName: "Acme" } }))
  acme.inject("one")
  yield* qa.settle
  expect(texts(acme)).toEqual([expect.stringMatching(/display name: Acme.*one$/s)])
  expect(yield* names).toEqual(["qa", "acme"])
  expect((yield* ChannelIdentity.get("acme")).identity.displayName).toBe("Acme")

  yield* Channels.remove("acme")
  acme.inject("two")
  yield* qa.inject("still here")
  yield* qa.settle
  expect(acme.acknowledged).toBe(1)
  expect(yield* qa.visible()).toEqual(["still here"])
  expect((yield* (yield* Receive).health).map(({ channel }) => channel)).toEqual(["qa"])
  expect(yield* Effect.flip(Send.enqueue(message("a", { channel: "acme" })))).toMatchObject({
    _tag: "not_found",
    message: "No channel is named acme"
  })
  expect(events).toEqual(["acme added", "acme removed"])
})

scene("adding the same settings again does not connect again", function* (qa) {
  const events = yield* channelEvents
  yield* qa.advance(0)
  yield* Channels.add("qa", qa.platform.channel(), { trusted: true })
  yield* qa.advance(0)
  expect(qa.platform.calls.filter(({ op }) => op === "listen")).toHaveLength(1)
  expect(events).toEqual([])
})

scene(
  "new settings let a running turn finish, and put out someone's waiting messages",
  { provide: [slow], settings: { ...quiet, senderPolicy: "allowlist", allowedUsers: ["user", "ada"] } },
  function* (qa) {
    const ada = { sender: { id: "ada" }, target: { kind: "direct", id: "ada" } }
    yield* qa.inject("first", "second", { ...ada, text: "hers" }, { ...ada, text: "hers too" })
    yield* Channels.add("qa", qa.platform.channel({ ...quiet, senderPolicy: "allowlist", allowedUsers: ["ada"] }))
    yield* qa.inject("third")
    yield* qa.settle
    expect(yield* qa.visible("chat")).toEqual(["Done: first"])
    expect(yield* qa.visible("ada")).toEqual(["Done: hers", "Done: hers too"])
    expect((yield* outcomes).filter((status) => status === "refused")).toHaveLength(2)
  }
)

scene(
  "a message that waits for a place among the turns is put out too",
  { provide: [slow], limits: { concurrentTurns: 1 }, settings: quiet },
  function* (qa) {
    yield* qa.inject("first")
    yield* qa.inject({ sender: { id: "eve" }, target: { kind: "direct", id: "eve" }, text: "hers" })
    yield* Channels.add("qa", qa.platform.channel({ ...quiet, senderPolicy: "allowlist", allowedUsers: ["user"] }))
    yield* qa.settle
    expect(yield* outcomes).toEqual(["answered", "refused"])
  }
)

let isAccessDown = false
const flakyAccess = Layer.succeed(Access, {
  admit: () => (isAccessDown ? Effect.fail("down") : Effect.succeed({ kind: "admit" }))
})

scene(
  "a waiting message stays if Access fails when it is asked again",
  { provide: [slow, flakyAccess], settings: quiet },
  function* (qa) {
    yield* qa.inject("first", "second")
    isAccessDown = true
    yield* Channels.add("qa", qa.platform.channel({ ...quiet, typing: false }))
    yield* qa.advance("1 minute")
    expect(yield* outcomes).toEqual(["answered", "pending"])
    isAccessDown = false
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["Done: first", "Done: second"])
  }
)

const asking = Agent.fromEffect((_, emit) => emit({ type: "permission", title: "Deploy" }))

scene(
  "an open question outlasts new settings, and the new operator decides it",
  { provide: [asking], settings: { operators: ["user"] } },
  function* (qa) {
    yield* qa.inject("go")
    yield* qa.advance("1 second")
    yield* Channels.add("qa", qa.platform.channel({ operators: ["ada"] }))
    yield* qa.press("Approve")
    yield* qa.advance("1 second")
    expect((yield* qa.visible()).at(-1)).toBe("Only an operator can decide this.")
    yield* qa.press("Approve", { sender: { id: "ada" } })
    yield* qa.settle
    expect((yield* qa.visible()).at(-1)).toBe("approved")
  }
)

scene(
  "kept work waits while its channel is away, and goes on in order when it is back",
  { provide: [slow], settings: quiet },
  function* (qa) {
    yield* qa.inject("first", "second")
    qa.platform.failNext(unreachable)
    yield* Send.enqueue(message("news"))
    yield* qa.advance(0)
    yield* Channels.remove("qa", { waiting: "keep" })
    const calls = qa.platform.calls.length
    yield* qa.advance("1 hour")
    expect(qa.platform.calls).toHaveLength(calls)
    expect(yield* outcomes).toEqual(["answered", "pending"])

    yield* Channels.add("qa", qa.platform.channel(quiet))
    yield* Send.enqueue(message("later"))
    yield* qa.advance("11 seconds")
    expect(yield* qa.visible()).toEqual(["news", "Done: first", "later", "Done: second"])
  }
)

scene(
  "cancelled work stops, and does not come back with the channel",
  { provide: [slow], settings: quiet },
  function* (qa) {
    yield* qa.inject("first", "second")
    qa.platform.failNext(unreachable)
    const { id } = yield* Send.enqueue(message("news"))
    yield* qa.advance(0)
    yield* Channels.remove("qa", { waiting: "cancel" })
    expect(yield* outcomes).toEqual(["cancelled", "cancelled"])
    expect((yield* stored(id)).status).toBe("cancelled")
    yield* Channels.add("qa", qa.platform.channel(quiet))
    yield* qa.advance("1 minute")
    expect(yield* qa.visible()).toEqual([])
    expect((yield* qa.events).at(-1).type).toBe("cancelled")
  }
)

scene(
  "another bot under the same name shows nothing that was meant for the first",
  { provide: [slow] },
  function* (qa) {
    yield* qa.inject("first")
    qa.platform.failNext(unreachable)
    const { id } = yield* Send.enqueue(message("news"))
    yield* qa.advance(0)
    const other = Object.assign(new QaPlatform(), { accountId: "other-bot" })
    yield* Channels.add("qa", other.channel({ token: "another-token" }))
    yield* qa.settle
    expect(texts(other)).toEqual([])
    expect((yield* stored(id)).failure.message).toBe(
      "This was for the account qa-bot to send, and the channel now has other-bot"
    )
  }
)

const broken = defineChannel({
  type: "broken",
  about: { title: "Broken", example: {} },
  config: Schema.Struct({ token: Secret }),
  make: () => Effect.dieMessage("Cannot read the-broken-token")
})

scene("wrong settings fail alone, say so, and leave the earlier ones in place", function* (qa) {
  const events = yield* channelEvents
  const mistake = (...args) => Effect.map(Effect.flip(Channels.add(...args)), ({ message }) => message)
  expect(yield* mistake("qa", qa.platform.channel({ senderPolicy: "all" }))).toContain("channels.qa.senderPolicy")
  expect(yield* mistake("qa", broken({ token: "the-broken-token" }))).toBe("channels.qa: Cannot read [redacted]")
  expect(yield* mistake("a/b", qa.platform.channel())).toContain("a name has up to 64 letters")
  yield* qa.inject("hello")
  yield* qa.settle
  expect(yield* qa.visible()).toEqual(["hello"])
  expect(yield* names).toEqual(["qa"])
  expect(events).toEqual(["qa rejected", "qa rejected", "a/b rejected"])
})

scene("a revoked token is told once for each side, and so is its replacement", function* (qa) {
  const events = yield* channelEvents
  const acme = new QaPlatform()
  acme.script = () => ({ kind: "auth" })
  yield* Channels.add("acme", acme.channel({ token: "revoked-token" }))
  yield* qa.advance(0)
  yield* Send.enqueue(message("news", { channel: "acme" }))
  yield* qa.advance("10 minutes")
  expect(events.splice(0)).toEqual(["acme added", "acme failing receiving auth", "acme failing sending auth"])

  acme.script = undefined
  yield* Channels.add("acme", acme.channel({ token: "a-working-token" }))
  yield* qa.advance(0)
  expect(texts(acme)).toEqual(["news"])
  expect(new Set(events)).toEqual(new Set(["acme recovered receiving", "acme recovered sending", "acme replaced"]))
})

scene("a send that is stored nowhere ends when its channel is removed", function* (qa) {
  qa.platform.script = ({ op }) => (op === "send" ? unreachable : undefined)
  yield* Effect.fork(Send.send(message("news"), { durability: "disabled" }))
  yield* qa.advance(0)
  yield* Channels.remove("qa")
  yield* qa.advance("1 minute")
  expect((yield* qa.deliveries).at(-1).type).toBe("cancelled")
})
