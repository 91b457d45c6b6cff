import { expect, it } from "@effect/vitest"
import { Context, Effect, Fiber, Layer, TestClock } from "effect"
import { Agent, Channels, Lifecycle, MemoryState, Postrider, State } from "postrider"
import { QaPlatform } from "postrider/testing"
import { eventually } from "../../support/Eventually.js"
import { inChat } from "./Scenario.js"

it.scoped("shutdown lets a turn finish, and records nothing of one that it has to interrupt", () =>
  Effect.gen(function* () {
    const platform = new QaPlatform()
    const events = []
    const finish = Effect.unsafeMakeLatch()
    const lasting = yield* Layer.build(
      Layer.mergeAll(
        MemoryState.layer,
        Channels.layer({ qa: platform.channel({ typing: false }) }),
        Lifecycle.listener({ onTaskLifecycle: ({ chatId, type }) => void events.push(`${chatId} ${type}`) }),
        Agent.fromEffect(({ text, attempt }) =>
          text === "long" && attempt === 1 ? Effect.never : Effect.as(finish.await, `${text} ${attempt}`)
        )
      )
    )
    const start = Effect.forkScoped(Effect.provide(Layer.launch(Postrider.layer), lasting))
    const texts = () => platform.visible().map(({ text }) => text)

    const first = yield* start
    for (const text of ["short", "long"]) platform.inject(inChat(text, text))
    yield* eventually(() => events.length === 2)
    yield* Fiber.interruptFork(first)
    yield* TestClock.adjust("1 second")
    yield* finish.open
    yield* eventually(() => events.includes("short completed"))
    yield* TestClock.adjust("10 seconds")
    yield* Fiber.await(first)
    yield* eventually(() => events.includes("long failed"))
    expect(texts()).toEqual(["short 1"])
    expect(yield* Context.get(lasting, State).inbox.get("qa/qa-bot/long/in-2")).toMatchObject({ status: "running" })

    yield* start
    yield* eventually(() => events.includes("long completed"))
    expect(texts()).toEqual(["short 1", "long 2"])
  })
)

it.scoped("shutdown waits for the receipt of a preview whose turn it interrupts, so the answer shows once", () =>
  Effect.gen(function* () {
    const platform = new QaPlatform()
    let runs = 0
    const lasting = yield* Layer.build(
      Layer.mergeAll(
        MemoryState.layer,
        Channels.layer({ qa: platform.channel({ typing: false, streaming: "partial" }) }),
        Agent.fromEffect((_, emit) =>
          Effect.gen(function* () {
            yield* emit({ type: "text", text: "Well, " })
            if (++runs === 1) yield* Effect.never
            yield* emit({ type: "text", text: "yes." })
          })
        )
      )
    )
    const start = Effect.forkScoped(Effect.provide(Layer.launch(Postrider.layer), lasting))
    const reply = Context.get(lasting, State).outbox.list({ limit: 1 })
    const passTime = TestClock.adjust("1 second")

    platform.failNext({ delayMs: 15_000 })
    const first = yield* start
    platform.inject("Is it so?")
    yield* eventually(() => runs === 1)
    while (platform.visible().length === 0) yield* passTime
    yield* Fiber.interruptFork(first)
    yield* Effect.race(Fiber.await(first), Effect.forever(passTime))
    yield* start
    while ((yield* reply).items[0].status !== "sent") yield* passTime
    expect(platform.messages).toMatchObject([{ text: "Well, yes." }])
  })
)
