/** What a host sees through its own tracer and logger. */
import { createServer } from "node:http"
import * as OtlpSerialization from "@effect/opentelemetry/OtlpSerialization"
import * as OtlpTracer from "@effect/opentelemetry/OtlpTracer"
import { FetchHttpClient, HttpRouter, HttpServer } from "@effect/platform"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import { expect, it } from "@effect/vitest"
import { Effect, Layer, Logger, Option, Redacted, TestClock } from "effect"
import { Agent, Channels, Commands, Limits, MemoryState, Postrider, Receive, Schedules, Send, State } from "postrider"
import { web } from "postrider/channels/web"
import { gatewayApp, Metrics, webhooks } from "postrider/http"
import { QaPlatform, TestGateway } from "postrider/testing"
import { Collector } from "../support/Collector.js"
import { eventually } from "../support/Eventually.js"
import { serve } from "../support/Serve.js"

const collector = Effect.suspend(() => serve(new Collector()))

const exportTo = ({ url }) =>
  OtlpTracer.layer({ url, resource: { serviceName: "host" }, shutdownTimeout: "30 seconds" }).pipe(
    Layer.provide([FetchHttpClient.layer, OtlpSerialization.layerJson])
  )

const thinking = Agent.fromEffect(() => Effect.withSpan(Effect.as(Effect.log("thinking"), "yes"), "think"))

const chat = { channel: "qa", target: { kind: "direct", id: "chat" } } as const

it.scopedLive("one trace runs from a host's request through the agent's span to the receipt, across two restarts", () =>
  Effect.gen(function* () {
    const server = yield* collector
    const platform = new QaPlatform({ kind: "keyed" })
    const state = yield* Layer.build(MemoryState.layer)
    /** A life of the host's program. Only the store and the platform outlast it. */
    const life = (agent, story) =>
      Effect.gen(function* () {
        const app = yield* gatewayApp({ token: Redacted.make("the-token") })
        yield* HttpServer.serveEffect(app)
        yield* story(yield* HttpServer.addressFormattedWith(Effect.succeed))
      }).pipe(
        Effect.scoped,
        Effect.provide(
          Postrider.layer.pipe(
            Layer.provideMerge(Metrics.layer),
            Layer.provideMerge(
              Layer.mergeAll(agent, Channels.layer({ qa: platform.channel() }), Layer.succeedContext(state))
            ),
            Layer.provideMerge(NodeHttpServer.layer(createServer, { host: "127.0.0.1", port: 0 })),
            Layer.provide([exportTo(server), Limits.layer({ drainMs: 0 }), Logger.remove(Logger.defaultLogger)])
          )
        )
      )

    const hasBegun = yield* Effect.makeLatch()
    const stuck = Agent.fromEffect(() => Effect.zipRight(hasBegun.open, Effect.never))
    const body = JSON.stringify({ ...chat, prompt: "report" })
    const headers = { authorization: "Bearer the-token" }
    yield* life(stuck, (url) =>
      Effect.zipRight(
        Effect.promise(() => fetch(`${url}/api/hooks?note=hush`, { method: "POST", headers, body })),
        hasBegun.await
      )
    )
    const sends = () => platform.calls.filter(({ op }) => op === "send")
    platform.script = ({ op }) => (op === "send" ? { delayMs: 60_000 } : undefined)
    yield* life(thinking, () => eventually(() => sends().length > 0))
    platform.script = undefined
    const isSent = Effect.map(
      Effect.flatMap(State, ({ outbox }) => outbox.get(sends()[0].intentId)),
      (intent) => intent.status === "sent"
    )
    yield* life(thinking, () => Effect.repeat(Effect.delay(isSent, 5), { until: (sent) => sent }))

    const turn = "http.server POST > postrider.receive > postrider.turn"
    expect(server.paths("think")).toEqual([`${turn} > think`])
    expect(server.paths("postrider.send")).toEqual([`${turn} > postrider.send`, `${turn} > postrider.send`])
    expect(server.named("postrider.send").at(-1).values).toMatchObject({
      "postrider.outcome": "sent",
      "postrider.platform_message_ids": platform.visible()[0].id
    })
    expect(new Set(server.spans.map(({ traceId }) => traceId)).size).toBe(1)
    expect(JSON.stringify(server.spans)).not.toMatch(/hush|the-token|report/)
  })
)

const withOwnSend = Layer.provide(thinking, Send.layer)

const wirings = {
  "beneath everything": (base, seen) =>
    Postrider.layer.pipe(Layer.provide(withOwnSend), Layer.provide(base), Layer.provide(seen)),
  "beside an agent that has its own Send": (base, seen) =>
    Postrider.layer.pipe(Layer.provide([withOwnSend, seen]), Layer.provide(base)),
  "after that agent has been built": (base, seen) =>
    Postrider.layer.pipe(Layer.provide(seen), Layer.provide(withOwnSend), Layer.provide(base)),
  "beside the store": (base, seen) => Postrider.layer.pipe(Layer.provide(withOwnSend), Layer.provide([base, seen]))
}

it.scopedLive.each(Object.keys(wirings))("a tracer and a logger are used when provided %s", (wiring) =>
  Effect.gen(function* () {
    const server = yield* collector
    const platform = new QaPlatform()
    const lines = []
    const logger = Logger.make(({ message, annotations }) =>
      lines.push([String(message), Object.fromEntries(annotations)])
    )
    const seen = Layer.merge(exportTo(server), Logger.replace(Logger.defaultLogger, logger))
    const base = Layer.merge(MemoryState.layer, Channels.layer({ qa: platform.channel() }))
    platform.inject("a")
    yield* Effect.provide(
      eventually(() => platform.visible().length > 0),
      wirings[wiring](base, seen)
    )
    expect(server.paths("think")).toEqual(["postrider.receive > postrider.turn > think"])
    expect(server.paths("postrider.send")).toEqual(["postrider.receive > postrider.turn > postrider.send"])
    const turnId = server.named("postrider.turn")[0].values["postrider.turn_id"]
    expect(lines).toEqual([["thinking", { channel: "qa", turnId }]])
  })
)

it.scoped("polled messages, schedules and the agent's spans are not in the trace of the start-up", () =>
  Effect.gen(function* () {
    const server = yield* collector
    const schedules = Schedules.layer({
      tick: { every: "1 minute", channel: "qa", to: "other", text: "tick" }
    })
    const platform = new QaPlatform()
    platform.inject("a")
    yield* TestClock.adjust("61 seconds").pipe(
      Effect.provide(
        schedules.pipe(
          Layer.provide(Postrider.layer),
          Layer.provide([thinking, MemoryState.layer, Channels.layer({ qa: platform.channel() })]),
          Layer.provide(Logger.remove(Logger.defaultLogger))
        )
      ),
      Effect.withSpan("start-up"),
      Effect.provide(exportTo(server))
    )
    expect(server.paths("think")).toEqual(["postrider.receive > postrider.turn > think"])
    expect(server.paths("postrider.send")).toEqual([
      "postrider.receive > postrider.turn > postrider.send",
      "postrider.send"
    ])
  })
)

it.scoped("a command is a turn in the trace, and its log lines carry the turn's id", () =>
  Effect.gen(function* () {
    const server = yield* collector
    const lines = []
    const logger = Logger.make(({ annotations }) => lines.push(Object.fromEntries(annotations)))
    const run = () => Effect.withSpan(Effect.as(Effect.log("looking"), "late"), "look up")
    const commands = Commands.layer([{ name: "order", description: "Where my order is", run }])
    const seen = [commands, exportTo(server), Logger.replace(Logger.defaultLogger, logger)] as const
    yield* Effect.flatMap(TestGateway, (qa) => qa.inject("/order")).pipe(
      Effect.provide(Layer.provide(TestGateway.layer(), seen))
    )
    expect(server.paths("look up")).toEqual(["postrider.receive > postrider.turn > look up"])
    expect(server.paths("postrider.send")).toEqual(["postrider.receive > postrider.turn > postrider.send"])
    expect(lines).toEqual([{ channel: "qa", turnId: server.named("postrider.turn")[0].values["postrider.turn_id"] }])
  })
)

it.scoped("a function without a span of its own leaves no gap in the trace", () =>
  Effect.gen(function* () {
    const server = yield* collector
    const notify = Effect.fn(function* () {
      yield* (yield* Send).enqueue({ ...chat, body: { text: "shipped" } })
    })
    yield* Effect.flatMap(TestGateway, (qa) => Effect.zipRight(Effect.withSpan(notify(), "ship"), qa.settle)).pipe(
      Effect.provide(Layer.provide(TestGateway.layer(), exportTo(server)))
    )
    expect(server.paths("postrider.send")).toEqual(["ship > postrider.send"])
  })
)

it.effect("with no tracer no span is made, and none is stored", () =>
  Effect.gen(function* () {
    const seen = []
    const agent = Agent.fromEffect(() =>
      Effect.map(Effect.option(Effect.currentParentSpan), (span) => (seen.push(span), "yes"))
    )
    const stored = yield* Effect.gen(function* () {
      const trigger = (yield* Receive).trigger({ ...chat, prompt: "a", key: "1", reason: "hook" })
      const { id } = yield* Effect.withSpan(trigger, "request")
      yield* (yield* TestGateway).settle
      return yield* (yield* State).inbox.get(id)
    }).pipe(Effect.provide(Layer.provide(TestGateway.layer(), agent)))
    expect(seen).toEqual([Option.none()])
    expect(stored.status).toBe("answered")
    expect(stored.trace).toBeUndefined()
  })
)

it.scopedLive("the span of a webhook's request keeps its path, and neither its query nor its headers", () =>
  Effect.gen(function* () {
    const server = yield* collector
    yield* Effect.gen(function* () {
      yield* HttpServer.serveEffect(HttpRouter.mountApp(HttpRouter.empty, "/hooks", webhooks))
      const url = yield* HttpServer.addressFormattedWith(Effect.succeed)
      yield* Effect.promise(() => fetch(`${url}/hooks/pane?token=hush-1`, { headers: { "x-bot-secret": "hush-2" } }))
    }).pipe(
      Effect.scoped,
      Effect.provide(
        Postrider.layer.pipe(
          Layer.provide([thinking, MemoryState.layer, Channels.layer({ pane: web({ token: "a".repeat(32) }) })]),
          Layer.provideMerge(NodeHttpServer.layer(createServer, { host: "127.0.0.1", port: 0 })),
          Layer.provide(exportTo(server))
        )
      )
    )
    expect(server.named("http.server GET")[0].values["url.path"]).toBe("/hooks/pane")
    expect(JSON.stringify(server.spans)).not.toContain("hush")
  })
)
