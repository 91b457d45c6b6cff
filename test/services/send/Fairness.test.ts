import { describe, expect, it } from "@effect/vitest"
import { Effect, TestClock } from "effect"
import { Agent, Commands, EchoAgent, Send } from "postrider"
import { Timers } from "../../../src/services/internal/runtime/Timers.js"
import { Scheduler } from "../../../src/services/internal/send/Scheduler.js"
import { callsOf, message, scene } from "./Scene.js"

const direct = (id) => ({ kind: "direct", id: `${id}` })
const numbers = (length) => Array.from({ length }, (_, index) => index)
const paced = (pacing, more = {}) => ({ capabilities: { pacing, ...more } })
const perSecond = (count) => ({ account: [{ count, perMs: 1000 }] })
const telegram = paced({ chat: [{ count: 3, perMs: 3000 }], ...perSecond(30) })

const broadcast = (chats) =>
  Effect.forEach(chats, (id) => Send.enqueue(message("news", { target: direct(id), relation: { kind: "broadcast" } })))

/** The clock moves in small steps, so that the gateway keeps up with it. */
const pass = (qa, ms, stepMs = 500) => Effect.forEach(numbers(ms / stepMs), () => qa.advance(stepMs))

/** The most that any one second holds. */
const peak = (times) => Math.max(...times.map((from) => times.filter((at) => at >= from && at < from + 1000).length))

/** It writes a word every half second. */
const streaming = (seconds) =>
  Agent.fromEffect((_, emit) =>
    Effect.forEach(
      numbers(seconds * 2),
      () => Effect.zipRight(emit({ type: "text", text: "word " }), Effect.sleep(500)),
      {
        discard: true
      }
    )
  )

describe("during a broadcast that is too large to have all of its lanes open", () => {
  // Recovery opens lanes in the order of their keys, so these chats come last.
  const chats = [...numbers(1200), "x", "y"]

  scene("an answer, a command and a single send all go within a second", { platform: telegram }, function* (qa) {
    yield* broadcast(chats)
    yield* qa.inject({ text: "hello", target: direct("x") }, { text: "/help", target: direct("z") })
    yield* Send.enqueue(message("alert", { target: direct("w") }))
    yield* pass(qa, 1000)
    expect(yield* qa.visible("x")).toEqual(["news", "hello"])
    expect(yield* qa.visible("z")).toEqual([expect.stringContaining("/cancel")])
    expect(yield* qa.visible("w")).toEqual(["alert"])
    expect(peak(callsOf(qa, "send").map(({ at }) => at))).toBeLessThanOrEqual(30)
  })

  scene("a slow answer has its previews", { platform: telegram, provide: [streaming(10)] }, function* (qa) {
    yield* broadcast(chats)
    yield* qa.inject({ text: "go", target: direct("y") })
    yield* pass(qa, 6000)
    expect(yield* qa.visible("y")).toEqual(["news", expect.stringMatching(/^(word ){6}/)])
  })
})

scene(
  "an answer waits for no more than the bulk sends of its own chat",
  { platform: paced(perSecond(10)) },
  function* (qa) {
    yield* broadcast([...numbers(100), ...Array(6).fill("x")])
    yield* qa.inject({ text: "hello", target: direct("x") })
    yield* pass(qa, 7000)
    expect(yield* qa.visible("x")).toEqual([...Array(6).fill("news"), "hello"])
  }
)

scene("a command's reply goes before the answers that wait", { platform: paced(perSecond(1)) }, function* (qa) {
  yield* qa.inject(...numbers(4).map((id) => ({ text: "hello", target: direct(id) })))
  yield* qa.inject({ text: "/help", target: direct("x") })
  yield* qa.settle
  expect(callsOf(qa, "send").map(({ chatId }) => chatId)).toEqual(["0", "x", "1", "2", "3"])
})

scene("a send that is not stored waits in the same line", { platform: paced(perSecond(1)) }, function* (qa) {
  const send = (id) => Send.send(message("hello", { target: direct(id) }), { durability: "disabled" })
  yield* Effect.fork(Effect.forEach(numbers(3), send, { concurrency: "unbounded" }))
  yield* pass(qa, 2000)
  expect(callsOf(qa, "send").map(({ at }) => at)).toEqual([0, 1000, 2000])
})

describe("one member's flood of commands", () => {
  const room = { kind: "group", id: "room" }
  const says = (id, text) => ({ text, target: room, mentioned: true, sender: { id } })
  const platform = paced({ chat: [{ count: 1, perMs: 1000 }] })
  const provide = [Commands.layer([{ name: "ping", description: "Pings", run: () => Effect.succeed("pong") }])]

  for (const command of ["/help", "/ping"])
    scene(`${command} puts only a few replies ahead of the group's`, { platform, provide }, function* (qa) {
      yield* qa.inject(...Array(60).fill(says("mallory", command)))
      yield* qa.inject(says("ada", "/ping"), says("ada", "hello"))
      yield* qa.settle
      const shown = yield* qa.visible()
      expect(shown.length).toBeLessThanOrEqual(14)
      expect(shown.filter((text) => text.includes("still replying"))).toHaveLength(1)
      expect(shown.slice(-2).toSorted()).toEqual([expect.stringContaining("hello"), "pong"])

      yield* qa.inject(says("mallory", "/ping"))
      yield* qa.settle
      expect((yield* qa.visible()).slice(shown.length)).toEqual(["pong"])
    })

  const slow = [EchoAgent.layer({ delayMs: 60_000 })]
  scene("does not keep their /cancel from working", { platform, provide: slow }, function* (qa) {
    yield* qa.inject(says("mallory", "hello"), ...Array(20).fill(says("mallory", "/help")), says("mallory", "/cancel"))
    expect((yield* qa.events).at(-1)).toMatchObject({ type: "cancelled" })
  })
})

describe("one member's flood of messages", () => {
  const inRoom = (id, text, more = {}) => ({
    text,
    target: { kind: "group", id: "room" },
    mentioned: true,
    sender: { id },
    ...more
  })
  const platform = paced({ chat: [{ count: 1, perMs: 1000 }] })
  const followup = { dispatchMode: "followup" }
  const slow = [EchoAgent.layer({ delayMs: 500 })]

  for (const [text, settings, provide] of [
    ["spam", followup, []],
    ["spam", { ...followup, sessionScope: "thread" }, slow],
    ["/model", {}, []]
  ] as const)
    scene(`${text} with ${JSON.stringify(settings)} has 20 answers`, { platform, settings, provide }, function* (qa) {
      yield* qa.inject(...Array(60).fill(inRoom("mallory", text)))
      yield* qa.inject(inRoom("ada", "hello"))
      yield* qa.settle
      const shown = yield* qa.visible()
      // The first answer may have left before the last message came.
      expect(shown.findIndex((each) => each.includes("hello"))).toBeLessThanOrEqual(22)
      expect(shown.at(-1)).toContain("hello")
      expect(shown.filter((each) => each.includes("too many messages"))).toHaveLength(1)

      yield* qa.inject(inRoom("mallory", "sorry"))
      yield* qa.settle
      expect((yield* qa.visible()).slice(shown.length)).toEqual([expect.stringContaining("sorry")])
    })

  const forward = (n) => inRoom("ada", "", { forwarded: [{ text: `line ${n}.` }] })
  for (const [name, settings, said] of [
    ["a burst of forwards", followup, forward],
    ["messages that are collected", {}, (n) => inRoom("ada", `line ${n}.`)],
    ["a direct chat", followup, (n) => `line ${n}.`]
  ] as const)
    scene(`does not cover ${name}`, { settings, provide: slow }, function* (qa) {
      yield* qa.inject(...numbers(30).map(said))
      yield* qa.settle
      expect((yield* qa.visible()).join().match(/line \d+/g)).toHaveLength(30)
    })
})

scene(
  "in a crowd, everyone gets a first preview before anyone gets a second",
  { platform: paced(perSecond(10)), provide: [streaming(20)] },
  function* (qa) {
    yield* qa.inject(...numbers(45).map((id) => ({ text: "go", target: direct(id) })))
    yield* pass(qa, 8000)
    const writes = callsOf(qa, "send", "edit")
    expect(new Set(writes.slice(0, 45).map(({ chatId }) => chatId)).size).toBe(45)
    expect(writes[44].at).toBeLessThan(6000)
    expect(peak(callsOf(qa, "send", "edit", "typing").map(({ at }) => at))).toBeLessThanOrEqual(10)
  }
)

// These are the rates of Teams, which leave room for one call in two seconds.
const hourly = paced({ chat: [{ count: 1800, perMs: 3_600_000 }] })

scene("typing stops once text shows", { platform: hourly, provide: [streaming(20)] }, function* (qa) {
  yield* qa.inject("go")
  yield* qa.settle
  expect(callsOf(qa, "typing").map(({ at }) => at)).toEqual([300])
  expect(callsOf(qa, "send").map(({ at }) => at)).toEqual([700])
  expect(callsOf(qa, "edit").length).toBeGreaterThanOrEqual(10)
})

scene("calls that arrive late do not crowd the next second", { platform: paced(perSecond(2)) }, function* (qa) {
  yield* qa.failNext({ delayMs: 300 }, { times: 2 })
  yield* broadcast(numbers(4))
  yield* qa.settle
  expect(callsOf(qa, "send").map(({ at }) => at)).toEqual([0, 0, 1300, 1300])
})

scene("a call that hangs does not keep its place", { platform: paced(perSecond(1)) }, function* (qa) {
  yield* qa.failNext({ delayMs: 60_000 })
  yield* broadcast(numbers(2))
  yield* qa.settle
  expect(callsOf(qa, "send").map(({ at }) => at)).toEqual([0, 2000])
})

describe("the scheduler", () => {
  const request = (id, priority) => ({ id, target: direct(id), priority })
  const withScheduler = (name, test) =>
    it.effect(name, () =>
      Effect.gen(function* () {
        const scheduler = new Scheduler(yield* Timers, () => 1)
        scheduler.setRates(perSecond(1))
        yield* Effect.gen(() => test(scheduler))
      }).pipe(Effect.provide(Timers.layer))
    )

  /** Puts requests in line behind a first call, and gives the order in which their turns come. */
  const order = Effect.fnUntraced(function* (scheduler, requests) {
    const called = []
    scheduler.start(request("first", "answer"))()
    for (const each of requests) scheduler.join(each, () => called.push(each.id) && scheduler.start(each)())
    yield* TestClock.adjust(0)
    yield* TestClock.adjust(requests.length * 1000)
    return called
  })

  withScheduler("serves its line by priority", function* (scheduler) {
    const inOrder = ["urgent", "answer", "preview", "extra", "bulk"]
    const requests = inOrder.toReversed().map((priority) => request(priority, priority))
    expect(yield* order(scheduler, requests)).toEqual(inOrder)
  })

  withScheduler("gives bulk sends every tenth call, however many answers wait", function* (scheduler) {
    const answers = numbers(20).map((id) => request(`${id}`, "answer"))
    const called = yield* order(scheduler, [...answers, request("a", "bulk"), request("b", "bulk")])
    expect([called.indexOf("a"), called.indexOf("b")]).toEqual([9, 19])
  })

  withScheduler("lets chats take turns, however many threads one of them has", function* (scheduler) {
    const threads = ["a1", "a2", "a3"].map((id) => ({ ...request("a", "answer"), id }))
    expect(yield* order(scheduler, [...threads, request("b", "answer")])).toEqual(["a1", "b", "a2", "a3"])
  })

  withScheduler("checks the rate again when calls that a pause has held up start together", function* (scheduler) {
    const [early, late] = [request("early", "bulk"), request("late", "bulk")]
    expect([scheduler.book(early), scheduler.book(late)]).toEqual([true, false])
    yield* TestClock.adjust(3000)
    expect(scheduler.book(late)).toBe(true)
    expect([early, late].map((each) => scheduler.start(each) !== undefined)).toEqual([true, false])
  })
})
