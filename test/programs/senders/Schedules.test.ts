import { expect, it } from "@effect/vitest"
import { Clock, Context, Effect, Layer, Schema, TestClock } from "effect"
import { Agent, Channels, EchoAgent, Ownership, Schedules, State } from "postrider"
import { TestGateway } from "postrider/testing"
import { vi } from "vitest"
import { nextTickOf, ScheduleSettings } from "../../../src/schema/scheduling/Schedule.js"
import { newestTick } from "../../../src/schema/scheduling/Ticks.js"

const chat = { channel: "qa", to: "chat" }

/** Runs schedules until the scope ends. Every such node believes that it is the only one. */
const node = (schedules) =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const guest = Context.get(yield* Layer.build(Ownership.layerGuest), Ownership)
    const ownership = Layer.succeed(Ownership, { ...guest, singleton: (_, run) => Effect.forkScoped(run) })
    const channels = Channels.layer({ qa: qa.platform.channel() })
    const timetable = yield* Layer.build(Layer.provide(Schedules.layer(schedules), [ownership, channels]))
    yield* qa.advance(0)
    return timetable
  })

const runFor = (schedules, minutes) =>
  Effect.scoped(
    Effect.gen(function* () {
      yield* node(schedules)
      for (let minute = 0; minute < minutes; minute++) yield* (yield* TestGateway).advance("1 minute")
    })
  )

const gateway = (agent = EchoAgent.layer()) => Effect.provide(Layer.provide(TestGateway.layer(), agent))

it.scoped("two nodes fire each message and each turn once", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const schedules = { a: { ...chat, every: "2m", text: "note" }, b: { ...chat, cron: "3 * * * *", prompt: "turn" } }
    schedules.b.timezone = "UTC"
    yield* node(schedules)
    yield* runFor(schedules, 5)
    expect(yield* qa.visible()).toEqual(["note", expect.stringMatching(/turn$/), "note"])
    expect((yield* qa.deliveries).at(-1).relation).toEqual({ kind: "system", reason: "cron" })
  }).pipe(gateway())
)

it.effect("a tick that was stored before a crash is sent once after it", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const schedules = { a: { ...chat, every: "5m", text: "note" }, b: { ...chat, every: "5m", prompt: "turn" } }
    yield* qa.failNext({ kind: "rate_limit", retryAfterMs: 30_000 })
    yield* runFor(schedules, 5)
    expect(yield* qa.visible()).toEqual([])
    yield* qa.crashAndRestart()
    yield* runFor(schedules, 4)
    expect(yield* qa.visible()).toEqual(["note", "turn"])
  }).pipe(gateway(EchoAgent.layer({ delayMs: 10_000 })))
)

it.effect("after an outage only the newest tick fires, and none that is later than catchUp", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const schedules = {
      often: { ...chat, cron: "*/10 * * * *", timezone: "UTC", text: "often" },
      daily: { ...chat, cron: "0 1 * * *", timezone: "UTC", text: "stale" },
      patient: { ...chat, cron: "0 1 * * *", timezone: "UTC", text: "patient", catchUp: "12h" }
    }
    yield* runFor(schedules, 0)
    yield* qa.crashAndRestart({ downFor: "303 minutes" })
    yield* runFor(schedules, 2)
    expect((yield* qa.visible()).toSorted()).toEqual(["often", "patient"])
  }).pipe(gateway())
)

it.effect("ticks do not pile up behind a slow turn, or behind a platform that is away", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* qa.failNext({ kind: "rate_limit", retryAfterMs: 240_000 })
    yield* runFor({ a: { ...chat, every: "1m", text: "note" }, b: { ...chat, every: "1m", prompt: "slow" } }, 4)
    yield* qa.settle
    expect(yield* qa.visible()).toEqual(["note", "slow"])
  }).pipe(gateway(EchoAgent.layer({ delayMs: 90_000 })))
)

it.scoped("a tick waits for a store that is full, and then fires", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    yield* node({ a: { ...chat, every: "10m", text: "note" } })
    yield* qa.advance("9 minutes")
    yield* qa.failStore(true)
    yield* qa.advance("61 seconds")
    yield* qa.failStore(false)
    yield* qa.advance("10 seconds")
    expect(yield* qa.visible()).toEqual(["note"])
  }).pipe(gateway())
)

it.effect("a heartbeat is told that it may stay silent, and shows only when it has news", () =>
  Effect.gen(function* () {
    yield* runFor({ pulse: { ...chat, every: "1m", prompt: "Anything new?", heartbeat: true } }, 3)
    expect(yield* (yield* TestGateway).visible()).toEqual(["news"])
    const { items } = yield* (yield* State).inbox.list({ limit: 9 })
    expect(items.map(({ status }) => status)).toEqual(["silent", "answered", "silent"])
  }).pipe(
    gateway(
      Agent.fromEffect(({ text }) =>
        Effect.map(Clock.currentTimeMillis, (now) => (now === 120_000 ? "news" : /answer only (\w+)/.exec(text)[1]))
      )
    )
  )
)

it.effect("a new schedule, or a new timing, owes no tick of the past", () =>
  Effect.gen(function* () {
    yield* TestClock.adjust("61 minutes")
    yield* runFor({ a: { ...chat, every: "1h", text: "note" } }, 1)
    yield* TestClock.adjust("30 minutes")
    yield* runFor({ a: { ...chat, every: "10m", text: "note" } }, 1)
    expect(yield* (yield* TestGateway).visible()).toEqual([])
  }).pipe(gateway())
)

for (const [aheadMinutes, what, count] of [
  [2 * 24 * 60, "fires again at its true time", 3],
  [60, "is not repeated", 2]
])
  it.effect(
    `a clock that was ${aheadMinutes} minutes ahead and is put right ticks on, and the early tick ${what}`,
    () =>
      Effect.gen(function* () {
        const qa = yield* TestGateway
        const schedules = { a: { ...chat, cron: "1 * * * *", timezone: "UTC", text: "note", catchUp: "1m" } }
        const runFrom = Effect.fnUntraced(function* (minute) {
          yield* TestClock.setTime(0)
          yield* qa.crashAndRestart({ downFor: minute * 60_000 })
          yield* runFor(schedules, 2)
          return (yield* qa.visible()).length
        })
        expect([yield* runFrom(aheadMinutes), yield* runFrom(0), yield* runFrom(aheadMinutes)]).toEqual([1, 2, count])
      }).pipe(gateway())
  )

it.scoped("a new set of schedules stops, starts and changes only what differs, and a wrong set changes nothing", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const every = (text) => ({ ...chat, every: "2m", text })
    const timetable = yield* node({ kept: every("kept"), gone: every("gone"), changed: every("old") })
    const replace = (schedules) => Effect.provide(Schedules.replace(schedules), timetable)
    const nextTick = Effect.gen(function* () {
      const before = (yield* qa.visible()).length
      for (const step of [0, "1 minute", "1 minute"] as const) yield* qa.advance(step)
      return (yield* qa.visible()).slice(before).toSorted()
    })
    expect(yield* nextTick).toEqual(["gone", "kept", "old"])
    yield* replace({ kept: every("kept"), changed: every("new"), added: every("added") })
    expect(yield* nextTick).toEqual(["added", "kept", "new"])
    const { message } = yield* Effect.flip(replace({ stray: { ...every("stray"), channel: "q" } }))
    expect(message).toMatch(/^schedules\.stray\.channel: no channel is named q;/)
    expect(yield* nextTick).toEqual(["added", "kept", "new"])
  }).pipe(gateway())
)

it.effect("a cancelled schedule stays silent across a restart, and owes nothing when it is resumed", () =>
  Effect.gen(function* () {
    const qa = yield* TestGateway
    const schedules = { a: { ...chat, every: "2m", text: "note" } }
    const setCancelled = (isCancelled) =>
      Effect.scoped(
        Effect.flatMap(node(schedules), (own) => Context.get(own, Schedules.Timetable).setCancelled("a", isCancelled))
      )
    yield* setCancelled(true)
    yield* qa.crashAndRestart()
    yield* runFor(schedules, 5)
    yield* setCancelled(false)
    yield* runFor(schedules, 0)
    expect(yield* qa.visible()).toEqual([])
    yield* runFor(schedules, 1)
    expect(yield* qa.visible()).toEqual(["note"])
  }).pipe(gateway())
)

it.scoped("a wrong schedule is refused with its path", () =>
  Effect.gen(function* () {
    const refusal = (a) => Effect.map(Effect.flip(node({ a: { ...chat, text: "x", ...a } })), (error) => error.message)
    expect(yield* refusal({ cron: "0 9 * *" })).toMatch(/^schedules\.a\.cron: expected a cron line/)
    expect(yield* refusal({ cron: "0 0 31 2 *" })).toBe("schedules.a.cron: expected a date that exists")
    expect(yield* refusal({ cron: "@daily", timezone: "Berlin" })).toMatch(/^schedules\.a\.timezone: expected a time/)
    expect(yield* refusal({})).toBe("schedules.a: expected either cron or every, to say when")
    expect(yield* refusal({ every: "1m", prompt: "y" })).toMatch(/^schedules\.a: expected either text/)
    expect(yield* refusal({ every: "1m", channel: "q" })).toMatch(/^schedules\.a\.channel: no channel is named q;/)
  }).pipe(gateway())
)

it("a daily tick keeps to its zone, and fires once on each day that the clocks change", () => {
  const after = nextTickOf(
    Schema.decodeSync(ScheduleSettings)({ ...chat, text: "x", cron: "30 2 * * *", timezone: "Europe/Berlin" })
  )
  const three = (from) => {
    const first = after(Date.parse(from))
    const all = [first, after(first), after(after(first))]
    for (const tick of all) {
      for (const lateMs of [0, 2_400_000]) {
        expect(newestTick(after, first - 2 * 86_400_000, tick + lateMs)).toBe(tick)
        expect(after(tick + lateMs)).toBe(after(tick))
      }
    }
    return all.map((tick) => new Date(tick).toISOString().slice(5, 16))
  }
  expect(three("2027-03-26T12:00Z")).toEqual(["03-27T01:30", "03-28T01:30", "03-29T00:30"])
  expect(three("2027-10-29T12:00Z")).toEqual(["10-30T00:30", "10-31T00:30", "11-01T01:30"])
})

/** The next ticks of a cron line, as days and times in UTC. */
const ticks = (cron, timezone, from, count) => {
  const after = nextTickOf(Schema.decodeSync(ScheduleSettings)({ ...chat, text: "x", cron, timezone }))
  let time = Date.parse(from)
  return Array.from({ length: count }, () => new Date((time = after(time))).toISOString().slice(8, 16)).join(" ")
}

it("a cron with no timezone follows the machine's zone through a change of its clocks", () => {
  const { timeZone } = new Intl.DateTimeFormat().resolvedOptions()
  vi.stubEnv("TZ", "Europe/Berlin")
  try {
    expect(ticks("0 9 * * *", undefined, "2027-10-29T12:00Z", 3)).toBe("30T07:00 31T08:00 01T08:00")
  } finally {
    vi.stubEnv("TZ", timeZone)
    vi.unstubAllEnvs()
  }
})

it.each([
  ["*/30 * * * *", "Europe/Berlin", "2027-10-30T23:45Z", "31T00:00 31T00:30 31T01:00 31T01:30 31T02:00"],
  ["0,30 2 * * *", "Europe/Berlin", "2027-10-30T12:00Z", "31T00:00 31T00:30 01T01:00"],
  ["0,30 2 * * *", "Europe/Berlin", "2027-03-27T12:00Z", "28T01:00 28T01:30 29T00:00"],
  ["*/30 * * * *", "Europe/Berlin", "2027-03-28T00:15Z", "28T00:30 28T01:00 28T01:30 28T02:00"],
  ["0 9 1 1,7 *", "Europe/Berlin", "2027-02-01T00:00Z", "01T07:00 01T08:00 01T07:00"],
  ["@daily", "America/Santiago", "2027-09-03T12:00Z", "04T04:00 05T04:00 06T03:00"],
  ["15,40 2 3 10 *", "Australia/Lord_Howe", "2027-01-01T00:00Z", "02T15:40 02T15:45"]
])("%s in %s misses no tick and repeats none after %s", (cron, zone, from, expected) => {
  expect(ticks(cron, zone, from, expected.split(" ").length)).toBe(expected)
})
