import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer, Stream, TestClock } from "effect"
import { Agent, AgentError, Channels, Lifecycle, LogListener, MemoryState, Postrider } from "postrider"
import { QaPlatform, TestGateway } from "postrider/testing"
import { from, inChat, paced, scenario, tool } from "../programs/turn/Scenario.js"

const recorder = () => {
  const seen = []
  return { seen, layer: Lifecycle.listener({ onTaskLifecycle: ({ type }) => void seen.push(type) }) }
}
const plainTurn = ["started", "text_chunk", "completed"]
const refuse = new AgentError({ reason: "failed", message: "no luck" })

describe("events", () => {
  const working = (_, emit) => Effect.all([emit({ type: "text", text: "a" }), emit(tool())])
  scenario(
    "have the specified fields, and deliveries tie the turn to its messages",
    { agent: working },
    function* (qa) {
      yield* qa.inject("hi")
      const turnId = "qa/qa-bot/chat/in-1"
      const fields = {
        channelName: "qa",
        chatId: "chat",
        target: { kind: "direct", id: "chat" },
        sessionId: "session-1",
        messageId: "in-1",
        turnId,
        attempt: 1,
        identity: { id: "channel:qa", displayName: "qa" },
        memoryScope: { namespace: "channel:qa", mode: "metadata-only" }
      }
      const steps = [{ type: "started" }, { type: "text_chunk", chunk: "a" }, tool(), { type: "completed" }]
      expect(yield* qa.events).toEqual(steps.map((step) => ({ ...fields, ...step })))
      expect(yield* qa.deliveries).toMatchObject([
        { type: "queued", turnId },
        { type: "part_sent", turnId },
        { type: "sent", turnId, platformMessageIds: ["out-1"] }
      ])
    }
  )

  for (const [what, setup] of [
    ["the prompt", { agent: () => refuse }],
    ["opening the session", { open: refuse }]
  ] as const)
    scenario(`end in failed when ${what} fails`, setup, function* (qa) {
      yield* qa.inject("hi")
      expect(yield* qa.events).toMatchObject([{ type: "started" }, { type: "failed", error: "no luck" }])
    })

  scenario("end in failed when the delivery does", {}, function* (qa) {
    yield* qa.failNext("permission")
    yield* qa.inject("hi")
    expect(yield* qa.steps).toEqual(["started", "text_chunk", "failed"])
    expect((yield* qa.events)[2].error).toMatch(/^Delivery failed: .*permission/)
  })

  it.scoped("carry text only to those who want it, and give the first of them all of it, with no secret", () => {
    const platform = new QaPlatform()
    const agent = Agent.fromEffect(
      Effect.fnUntraced(function* (_, emit) {
        for (const text of ["It is hunter2-", "5ecret, ", "they say."]) {
          yield* emit({ type: "text", text })
          yield* Effect.sleep("1 second")
        }
      })
    )
    const channels = Channels.layer({ qa: platform.channel({ token: "hunter2-5ecret" }) })
    const listen = Effect.fnUntraced(function* (textChunks) {
      const seen = []
      yield* (yield* Lifecycle).listen({ textChunks, onTaskLifecycle: (it) => void seen.push(it.chunk ?? it.type) })
      return seen
    })
    const wait = (times) => Effect.repeatN(TestClock.adjust("100 millis"), times)
    return Effect.gen(function* () {
      const without = yield* listen(false)
      platform.inject("hi")
      yield* wait(5)
      const late = yield* listen(undefined)
      yield* wait(40)
      expect(without).toEqual(["started", "completed"])
      expect(late).toEqual(["It is [redacted], ", "they say.", "completed"])
    }).pipe(Effect.provide(Layer.provide(Postrider.layer, [agent, channels, MemoryState.layer])))
  })

  scenario("come as a Stream too, whose reader may leave", {}, function* (qa) {
    const reader = yield* Effect.fork(Stream.runCollect(Stream.take(Lifecycle.tasks, 3)))
    yield* qa.advance(0)
    yield* qa.say("one", "two")
    expect([...(yield* Fiber.join(reader))].map(({ type }) => type)).toEqual(plainTurn)
    expect(yield* qa.visible()).toEqual(["re: one", "re: two"])
  })

  it.effect("an agent made from a Stream reports through them", () =>
    Effect.gen(function* () {
      const qa = yield* TestGateway
      yield* qa.inject("hi")
      expect(yield* qa.visible()).toEqual(["ab"])
      expect((yield* qa.events).map(({ type }) => type).join()).toBe(
        "started,text_chunk,tool_call,text_chunk,completed"
      )
    }).pipe(
      Effect.provide(
        Layer.provide(
          TestGateway.layer(),
          Agent.fromStream(() => Stream.make("a", tool(), "b"))
        )
      )
    )
  )
})

describe("listeners", () => {
  for (const [how, combine] of Object.entries({
    merged: (app, a, b) => Effect.provide(Layer.provide(app, Layer.merge(a, b))),
    "in a list": (app, a, b) => Effect.provide(Layer.provide(app, [a, b])),
    chained: (app, a, b) => Effect.provide(app.pipe(Layer.provide(a), Layer.provide(b))),
    nested: (app, a, b) => Effect.provide(Layer.provide(app, Layer.provide(a, b))),
    "beside the gateway": (app, a, b) => Effect.provide(Layer.mergeAll(a, app, b)),
    "on top of the gateway": (app, a, b) => Effect.provide(Layer.provideMerge(Layer.merge(a, b), app)),
    "provided one by one": (app, a, b) => (body) => body.pipe(Effect.provide(app), Effect.provide(a), Effect.provide(b))
  }))
    it.effect(`add up when ${how}`, () =>
      Effect.gen(function* () {
        const [a, b] = [recorder(), recorder()]
        yield* Effect.flatMap(TestGateway, (qa) => qa.inject("hi")).pipe(combine(TestGateway.layer(), a.layer, b.layer))
        expect([a.seen, b.seen]).toEqual([plainTurn, plainTurn])
      })
    )

  const early = recorder()
  scenario("hear a rerun from its start", { provide: early.layer }, function* (qa) {
    yield* qa.inject("slow")
    yield* qa.crashAndRestart()
    yield* qa.settle
    expect(early.seen).toEqual(["started", ...plainTurn])
  })

  const good = recorder()
  const bad = {
    Thrower: () => JSON.parse("{"),
    Rejecter: () => Promise.reject(new Error("no")),
    Failer: () => Effect.fail("no"),
    Dier: () => Effect.die("no")
  }
  const layers = Object.entries(bad).map(([name, onTaskLifecycle]) => Lifecycle.listener({ name, onTaskLifecycle }))
  scenario(
    "that fail are logged each time, and touch nothing",
    { provide: Layer.mergeAll(...layers, good.layer) },
    function* (qa) {
      yield* qa.inject("hi")
      expect([yield* qa.visible(), good.seen]).toEqual([["re: hi"], plainTurn])
      for (const name of Object.keys(bad))
        expect(qa.logs.filter((line) => line.startsWith(`ERROR ${name} failed`))).toHaveLength(3)
    }
  )

  const released = Effect.unsafeMakeLatch()
  const late = []
  const hung = Lifecycle.listener({
    name: "Hung",
    onTaskLifecycle: ({ type }) => Effect.map(released.await, () => late.push(type))
  })
  const chatty = (_, emit) => Effect.repeatN(emit({ type: "text", text: "a" }), 99)
  scenario(
    "that hang hold up nothing, lose text chunks first, and are reported",
    { provide: hung, agent: chatty, limits: { listenerBacklog: 10 } },
    function* (qa) {
      yield* qa.say("one", "two", "three")
      expect(yield* qa.visible()).toEqual(Array(3).fill("a".repeat(100)))
      expect(qa.logs.join()).toContain("Hung has fallen behind")
      yield* released.open
      yield* qa.advance(0)
      expect(late.length).toBeLessThanOrEqual(11)
      expect(late.filter((type) => type !== "text_chunk")).toEqual(Array(3).fill(["started", "completed"]).flat())
    }
  )

  const stuck = Lifecycle.listener({ onTaskLifecycle: () => Effect.uninterruptible(Effect.never) })
  scenario("that cannot be interrupted do not hold up shutdown", { provide: stuck }, function* (qa) {
    yield* qa.inject("hi")
    expect(yield* qa.visible()).toEqual(["re: hi"])
  })

  scenario(
    "the log has ids and trouble, and no message text",
    { provide: LogListener.layer(), settings: { senderPolicy: "allowlist", allowedUsers: ["user"] } },
    function* (qa) {
      yield* qa.say("private", from("eve", "private"))
      const log = qa.logs.join("\n")
      expect(log).toMatch(/INFO turn completed.*qa\/qa-bot\/chat\/in-1/)
      expect(log).toMatch(/INFO send sent.*out-1/)
      expect(log).toMatch(/WARN message refused.*allowedUsers/)
      expect(log).not.toContain("private")
    }
  )
})

describe("typing", () => {
  const settings = { typing: true }
  scenario("shows only once a turn has lasted 300 ms", { settings }, function* (qa) {
    yield* qa.say(inChat("quick", "hi"), "slow")
    yield* qa.advance(299)
    expect(qa.calls("typing")).toEqual([])
    yield* qa.advance(1)
    expect(qa.calls("typing")).toMatchObject([{ chatId: "chat" }])
  })

  scenario("can be turned off", {}, function* (qa) {
    yield* qa.inject("slow")
    yield* qa.settle
    expect(qa.calls("typing")).toEqual([])
  })

  const endings = { answer: Effect.succeed("ok"), error: refuse, silence: Effect.void, cancel: Effect.never }
  const ending = ({ text }) => Effect.delay(endings[text], 1000)
  scenario(
    "ends with the turn, however that ends, with a call still pending",
    { settings, agent: ending },
    function* (qa) {
      yield* qa.failNext({ kind: "transient", delayMs: 3000 }, { op: "typing", times: 4 })
      yield* qa.inject(...Object.keys(endings).map((text) => inChat(text, text)))
      yield* qa.advance("1 second")
      yield* qa.inject(inChat("cancel", "/cancel"))
      expect(yield* qa.visible("answer")).toEqual(["ok"])
      yield* qa.advance("1 minute")
      expect(qa.calls("typing")).toHaveLength(4)
    }
  )

  scenario("ends when the answer is stored, though its delivery waits", { settings }, function* (qa) {
    yield* qa.failNext({ delayMs: 30_000 })
    yield* qa.inject("hi")
    yield* qa.advance("20 seconds")
    expect([qa.calls("typing"), yield* qa.steps]).toEqual([[], ["started", "text_chunk"]])
  })

  const longTool = (prompt, emit) => Effect.andThen(emit(tool()), Effect.delay(paced(prompt), "5 minutes"))
  scenario("never lapses during a quiet tool of five minutes", { settings, agent: longTool }, function* (qa) {
    yield* qa.inject("go")
    yield* qa.advance("5 minutes")
    const times = [0, ...qa.calls("typing").map(({ at }) => at), 300_000]
    expect(Math.max(...times.slice(1).map((at, index) => at - times[index]))).toBeLessThan(5000)
  })
})
