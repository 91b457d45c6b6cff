/** OpenTelemetry traces, made from lifecycle events and exported as OTLP JSON. They hold ids and outcomes only. */
import { hash, randomBytes } from "node:crypto"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { Http } from "../../services/Http.js"
import { Lifecycle, type Listener } from "../../services/Lifecycle.js"

export interface TracingOptions {
  /** The collector's address for traces, such as `http://127.0.0.1:4318/v1/traces`. */
  readonly url: string
  readonly headers?: Readonly<Record<string, string>> | undefined
  /** `postrider` if absent. */
  readonly serviceName?: string | undefined
}

interface OpenSpan {
  readonly spanId: string
  readonly parentSpanId?: string | undefined
  readonly startedAt: number
}

const kinds = { turn: 1, send: 4, receive: 5 }
const mostHeld = 10_000
const batchSize = 1000

// Ids come from the stored turn's id, so a trace goes on across a restart and between nodes.
const traceIdOf = (id: string) => hash("sha256", id).slice(0, 32)
const receiveSpanOf = (id: string) => hash("sha256", id).slice(32, 48)

const nanos = (ms: number) => `${Math.floor(ms)}000000`

const attributesOf = (values: Readonly<Record<string, string | number | undefined>>) =>
  Object.entries(values).flatMap(([key, value]) =>
    value === undefined ? [] : { key, value: typeof value === "number" ? { intValue: value } : { stringValue: value } }
  )

/** Spans wait here for the collector. While it is away, those past the bound are dropped. */
const makeExporter = Effect.fnUntraced(function* ({ url, headers, serviceName = "postrider" }: TracingOptions) {
  const http = yield* Http
  const resource = { attributes: attributesOf({ "service.name": serviceName }) }
  const waiting: Array<object> = []
  let lastProblem: string | undefined

  const flush = Effect.gen(function* () {
    while (waiting.length > 0) {
      const spans = waiting.slice(0, batchSize)
      const json = { resourceSpans: [{ resource, scopeSpans: [{ scope: { name: "postrider" }, spans }] }] }
      const { status, problem } = yield* Effect.match(
        http.request({ method: "POST", url, headers, json, timeoutMs: 5000 }),
        {
          onFailure: ({ message }) => ({ status: 503, problem: message }),
          onSuccess: ({ status }) => ({ status, problem: status < 300 ? undefined : `it answered ${status}` })
        }
      )
      if (problem && problem !== lastProblem) yield* Effect.logWarning(`The trace collector takes no spans: ${problem}`)
      lastProblem = problem
      if (status === 429 || status >= 500) return
      waiting.splice(0, spans.length)
    }
  })
  yield* Effect.addFinalizer(() => Effect.ignore(Effect.timeout(Effect.interruptible(flush), "2 seconds")))
  yield* Effect.forkScoped(Effect.interruptible(Effect.forever(Effect.delay(flush, "1 second"))))
  return (span: object) => {
    if (waiting.length < mostHeld) waiting.push(span)
  }
})

const makeListener = Effect.fnUntraced(function* (options: TracingOptions) {
  const exportSpan = yield* makeExporter(options)
  const clock = yield* Effect.clock
  const now = () => clock.unsafeCurrentTimeMillis()
  const turns = new Map<string, OpenSpan>()
  const sends = new Map<string, OpenSpan>()

  const begin = (open: Map<string, OpenSpan>, id: string, parentSpanId: string | undefined): OpenSpan => {
    const span = open.get(id) ?? { spanId: randomBytes(8).toString("hex"), parentSpanId, startedAt: now() }
    if (open.size >= mostHeld) open.delete(open.keys().next().value ?? "")
    open.set(id, span)
    return span
  }

  const end = (
    name: keyof typeof kinds,
    root: string,
    { startedAt, ...ids }: OpenSpan,
    { type, channelName, chatId }: { readonly type: string; readonly channelName: string; readonly chatId: string },
    more: Parameters<typeof attributesOf>[0]
  ) =>
    exportSpan({
      traceId: traceIdOf(root),
      ...ids,
      name: `postrider.${name}`,
      kind: kinds[name],
      startTimeUnixNano: nanos(startedAt),
      endTimeUnixNano: nanos(now()),
      status: { code: type === "failed" || type === "parked" ? 2 : 0 },
      attributes: attributesOf({
        "postrider.channel": channelName,
        "postrider.chat_id": chatId,
        "postrider.outcome": type,
        ...more
      })
    })

  return {
    name: "The tracing",
    onReceive: (event) => {
      const span = { spanId: receiveSpanOf(event.inboxId), startedAt: now() }
      end("receive", event.inboxId, span, event, { "postrider.inbox_id": event.inboxId })
    },
    onTaskLifecycle: (event) => {
      const { type, turnId, attempt } = event
      if (type === "text_chunk" || type === "tool_call") return
      const span = begin(turns, turnId, receiveSpanOf(turnId))
      if (type === "started") return
      turns.delete(turnId)
      end("turn", turnId, span, event, { "postrider.turn_id": turnId, "postrider.attempt": attempt })
    },
    onDelivery: (event) => {
      const { type, intentId, turnId, failure, platformMessageIds } = event
      const span = begin(sends, intentId, turnId && (turns.get(turnId)?.spanId ?? receiveSpanOf(turnId)))
      if (type === "queued" || type === "part_sent" || type === "waiting") return
      sends.delete(intentId)
      end("send", turnId ?? intentId, span, event, {
        "postrider.intent_id": intentId,
        "postrider.platform_message_ids": platformMessageIds.slice(0, 20).join(",") || undefined,
        "error.type": type === "sent" ? undefined : failure?.kind
      })
    }
  } satisfies Listener
})

/** One trace for each message, with a span for its receipt, each run of its turn, and each send. */
export const layer = (options: TracingOptions): Layer.Layer<Lifecycle, never, Http> =>
  Lifecycle.listener(makeListener(options))
