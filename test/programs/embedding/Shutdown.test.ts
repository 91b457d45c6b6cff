/** What a lone gateway does between being told to stop and stopping. */
import { expect, it } from "@effect/vitest"
import { Context, Deferred, Effect, Exit, Fiber, Layer, Scope } from "effect"
import { Agent, Channels, Limits, MemoryState, Postrider, State } from "postrider"
import { QaPlatform } from "postrider/testing"
import { eventually } from "../../support/Eventually.js"

const inChat = (id, text) => ({ text, target: { kind: "direct", id } })

const start = Effect.fnUntraced(function* (agent, limits = {}) {
  const platform = new QaPlatform()
  const state = Context.get(yield* Layer.build(MemoryState.layer), State)
  const scope = yield* Scope.make()
  const gateway = Layer.provide(Postrider.layer, [
    Agent.fromEffect(agent),
    Layer.succeed(State, state),
    Channels.layer({ qa: platform.channel({ operators: ["user"] }) }),
    Limits.layer({ drainMs: 600_000, ...limits })
  ])
  yield* Layer.buildWithScope(gateway, scope)
  const stop = Effect.zipLeft(Effect.fork(Scope.close(scope, Exit.void)), Effect.yieldNow())
  const statuses = Effect.map(state.inbox.list({ limit: 10 }), ({ items }) =>
    Object.fromEntries(items.map(({ message, status }) => [message.body.text, status]))
  )
  return { platform, stop, statuses }
})

it.scopedLive("an approval and a cancel take effect during the drain, and a new message waits for the next start", () =>
  Effect.gen(function* () {
    const { platform, stop, statuses } = yield* start(({ text }, emit) =>
      text === "deploy" ? emit({ type: "permission", title: "Deploy" }) : Effect.never
    )
    platform.inject(inChat("b", "hang"))
    platform.inject(inChat("a", "deploy"))
    const question = yield* eventually(() => platform.messages.find(({ buttons }) => buttons))
    const stopping = yield* stop

    platform.inject(inChat("c", "later"))
    platform.inject(inChat("a", question.buttons[0].command))
    yield* eventually(() => platform.visible("a").some(({ text }) => text === "approved"))
    platform.inject(inChat("b", "/cancel"))
    yield* Fiber.join(stopping)
    expect(yield* statuses).toMatchObject({ deploy: "answered", hang: "cancelled", later: "pending" })
  })
)

it.scopedLive("a turn that is waiting for a place does not begin during the drain", () =>
  Effect.gen(function* () {
    const finish = yield* Deferred.make<void>()
    const begun = []
    const { platform, stop, statuses } = yield* start(({ text }) => (begun.push(text), Effect.as(finish, text)), {
      concurrentTurns: 1
    })
    platform.inject(inChat("a", "first"))
    yield* eventually(() => begun.length === 1)
    platform.inject(inChat("b", "second"))
    yield* eventually(() => platform.acknowledged === 2)
    const stopping = yield* stop
    platform.inject(inChat("c", "third"))
    yield* eventually(() => platform.acknowledged === 3)

    yield* Deferred.succeed(finish, undefined)
    yield* Fiber.join(stopping)
    expect(yield* statuses).toEqual({ first: "answered", second: "pending", third: "pending" })
  })
)
