import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import type { RenderedMessageUnit } from "../../../schema/Batch.js"
import type { ChannelError } from "../../../schema/Failure.js"
import { type InboundEvent, isUtterance, messageOf } from "../../../schema/InboundEvent.js"
import type { InboundMessage } from "../../../schema/Message.js"
import type {
  ChannelMessageAdapter,
  Inlet,
  MessageReceiveAdapter,
  NativeStream,
  UnitContext
} from "../../../services/Adapter.js"

export type Operation =
  | "account"
  | "probe"
  | "send"
  | "edit"
  | "delete"
  | "reconcile"
  | "afterSendSuccess"
  | "afterCommit"
  | "begin"
  | "update"
  | "finalize"
  | "cancel"
  | "typing"
  | "download"
  | "fetchQuote"
  | "setCommands"
  | "react"
  | "deliver"

/** One call between the core and the adapter. */
export interface Call {
  readonly op: Operation
  /** The text of its unit, if it has one. */
  readonly text: string
  /** The adapter says that the platform would ignore a repeat. */
  readonly isKeyed: boolean
  /** Makes the very same call again. */
  readonly repeat: Effect.Effect<unknown, ChannelError>
  /** What the adapter itself answered, whatever the core was told. */
  outcome?: { readonly value?: unknown; readonly error?: ChannelError | undefined; readonly ok: boolean }
}

/** Stands in for a call. `proceed` makes the real one. */
export type Fault = <A>(proceed: Effect.Effect<A, ChannelError>, call: Call) => Effect.Effect<A, ChannelError>

const realClock = Clock.make()

/** Sits between the core and an adapter, to record calls and to put faults in their way. */
export class Tap {
  readonly calls: Array<Call> = []
  /** All that `normalize` has given, and of that the messages and presses. */
  readonly events: Array<InboundEvent> = []
  readonly heard: Array<InboundMessage> = []
  /** Calls that the platform has yet to answer. */
  underWay = 0
  /** The adapter's connection is up. */
  isListening = false
  /** The last file that was downloaded, tried again with another limit. */
  downloadAgain: ((maxBytes: number) => Effect.Effect<Uint8Array, ChannelError>) | undefined
  readonly #faults = new Set<{ readonly matches: (call: Call) => boolean; readonly fault: Fault }>()
  readonly #realTimes = new Map<number, number>()

  /** The next call that matches meets `fault`. The function returned says whether one has. */
  once(matches: (call: Call) => boolean, fault: Fault): () => boolean {
    const planned = { matches, fault }
    this.#faults.add(planned)
    return () => !this.#faults.has(planned)
  }

  /** The adapter runs on real time, as its platform does. Once `isAlive` is false, no call gets through or returns. */
  around(adapter: ChannelMessageAdapter, coreClock: Clock.Clock, isAlive: () => boolean): ChannelMessageAdapter {
    const { send, live, receive } = adapter
    const gate = Effect.suspend(() => (isAlive() ? Effect.void : Effect.interruptible(Effect.never)))
    const through = <A>(op: Operation, make: () => Effect.Effect<A, ChannelError>, text = "", isKeyed = false) =>
      Effect.suspend(() => {
        const repeat = Effect.withClock(Effect.suspend(make), op === "deliver" ? coreClock : realClock)
        const call: Call = { op, text, isKeyed, repeat }
        if (!isAlive()) return Effect.zipRight(gate, repeat)
        this.calls.push(call)
        const planned = [...this.#faults].find(({ matches }) => matches(call))
        if (planned) this.#faults.delete(planned)
        const proceed = this.#recorded(repeat, call)
        return Effect.zipLeft(planned ? planned.fault(proceed, call) : proceed, gate)
      })

    const posting =
      <A>(op: Operation, post: (ctx: UnitContext, unit: RenderedMessageUnit) => Effect.Effect<A, ChannelError>) =>
      (ctx: UnitContext, unit: RenderedMessageUnit) =>
        through(op, () => post(this.#real(ctx), unit), unit.payload.text, isKeyed(ctx, unit))
    const isKeyed = (ctx: UnitContext, unit: RenderedMessageUnit) =>
      send.isKeyed?.(this.#real(ctx), unit) ?? adapter.capabilities.delivery?.idempotencyKey ?? false
    const editing =
      (op: Operation, edit: NativeStream["update"]): NativeStream["update"] =>
      (ctx, part, unit) =>
        through(op, () => edit(this.#real(ctx), part, unit), unit.payload.text)
    const plain = <Args extends ReadonlyArray<unknown>, A>(
      op: Operation,
      make: ((...args: Args) => Effect.Effect<A, ChannelError>) | undefined
    ) => make && ((...args: Args) => through(op, () => make(...args)))

    const inletAround = <Raw>(inlet: Inlet<Raw>): Inlet<Raw> => {
      const heard = Effect.sync(() => {
        this.isListening ||= isAlive()
      })
      return {
        ...inlet,
        alive: Effect.zipLeft(Effect.withClock(inlet.alive, coreClock), heard),
        undelivered: (intentId, error) => Effect.withClock(inlet.undelivered(intentId, error), coreClock),
        deliver: (events, cursor) =>
          events.length > 0
            ? Effect.zipLeft(
                through("deliver", () => inlet.deliver(events, cursor)),
                heard
              )
            : Effect.zipLeft(Effect.withClock(inlet.deliver(events, cursor), coreClock), heard)
      }
    }
    const real = Effect.withClock(realClock)
    const receiving = <Raw>(inner: MessageReceiveAdapter<Raw>): MessageReceiveAdapter<Raw> => {
      const { normalize, preflight, listen, webhook, download } = inner
      return {
        ...inner,
        normalize: (raw, account) => Effect.tap(real(normalize(raw, account)), (event) => event && this.#hear(event)),
        fetchQuote: plain("fetchQuote", inner.fetchQuote),
        setCommands: plain("setCommands", inner.setCommands),
        preflight: preflight && ((message, event) => real(preflight(message, event))),
        listen: listen && ((inlet) => real(listen(inletAround(inlet)))),
        webhook: webhook && {
          ...webhook,
          verify: (request) => real(webhook.verify(request)),
          handle: (request, inlet) => real(webhook.handle(request, inletAround(inlet)))
        },
        download:
          download &&
          ((attachment, maxBytes) => {
            this.downloadAgain = (limit) => download(attachment, limit)
            return through("download", () => download(attachment, maxBytes))
          })
      }
    }

    const { stream, typing, begin, update, finalize, cancel } = live ?? {}
    const { onTaskLifecycle } = adapter
    return {
      capabilities: adapter.capabilities,
      encodeOrigin: adapter.encodeOrigin,
      onTaskLifecycle: onTaskLifecycle && ((event) => real(onTaskLifecycle(event))),
      account: through("account", () => adapter.account),
      probe: through("probe", () => adapter.probe),
      render: { ...adapter.render, units: (...args) => real(adapter.render.units(...args)) },
      send: {
        ...send,
        isKeyed,
        send: posting("send", send.send),
        edit: send.edit && editing("edit", send.edit),
        delete: plain("delete", send.delete),
        react: plain("react", send.react),
        reconcileUnknownSend: send.reconcileUnknownSend && posting("reconcile", send.reconcileUnknownSend),
        afterSendSuccess: plain("afterSendSuccess", send.afterSendSuccess),
        afterCommit: plain("afterCommit", send.afterCommit)
      },
      live: {
        begin: begin && posting("send", begin),
        update: update && editing("edit", update),
        finalize: finalize && editing("edit", finalize),
        cancel: plain("delete", cancel),
        typing: typing && {
          ...typing,
          show: (...args) => through("typing", () => typing.show(...args)),
          hide: plain("typing", typing.hide)
        },
        stream: stream && {
          ...stream,
          begin: posting("begin", stream.begin),
          update: editing("update", stream.update),
          finalize: stream.finalize && editing("finalize", stream.finalize),
          cancel: plain("cancel", stream.cancel)
        }
      },
      receive: receive && ((use) => receive((inner, origin) => use(receiving(inner), origin)))
    }
  }

  #hear(event: InboundEvent): void {
    this.events.push(event)
    if (isUtterance(event) && event._tag !== "Edit") this.heard.push(messageOf(event))
  }

  #recorded<A>(effect: Effect.Effect<A, ChannelError>, call: Call): Effect.Effect<A, ChannelError> {
    return Effect.suspend(() => {
      this.underWay++
      return Effect.onExit(effect, (exit) =>
        Effect.sync(() => {
          this.underWay--
          if (Exit.isSuccess(exit)) call.outcome = { ok: true, value: exit.value }
          else if (!Cause.isInterruptedOnly(exit.cause)) {
            call.outcome = { ok: false, error: Option.getOrUndefined(Cause.failureOption(exit.cause)) }
          }
        })
      )
    })
  }

  /** The core's clock runs ahead, and an adapter compares this time with the platform's. */
  #real(ctx: UnitContext): UnitContext {
    const firstAttemptAt = this.#realTimes.get(ctx.firstAttemptAt) ?? Date.now()
    this.#realTimes.set(ctx.firstAttemptAt, firstAttemptAt)
    return { ...ctx, firstAttemptAt }
  }
}
