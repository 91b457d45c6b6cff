import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { ChannelTaskLifecycleEvent, DeliveryEvent, ReceiveEvent } from "../schema/Events.js"
import { Backlog } from "./Backlog.js"
import { Limits } from "./Limits.js"

type Handler<Event> = (event: Event) => Effect.Effect<unknown, unknown> | Promise<unknown> | void

/** An observer. Its handlers get events one at a time and in order, and nothing that they do can affect a turn. */
export interface Listener {
  /** For the log, when it fails or falls behind. */
  readonly name?: string
  readonly onTaskLifecycle?: Handler<ChannelTaskLifecycleEvent>
  readonly onDelivery?: Handler<DeliveryEvent>
  readonly onReceive?: Handler<ReceiveEvent>
}

export interface LifecycleService {
  readonly task: (event: ChannelTaskLifecycleEvent) => void
  readonly delivery: (event: DeliveryEvent) => void
  readonly receive: (event: ReceiveEvent) => void
  /** Adds a listener for as long as the scope lasts. */
  readonly listen: (listener: Listener) => Effect.Effect<void, never, Scope.Scope>
}

/** One event on its way to one listener. */
interface Job {
  readonly call: () => ReturnType<Handler<never>>
  readonly cheap: boolean
}

class Call<Event> implements Job {
  constructor(
    private readonly handler: Handler<Event>,
    private readonly listener: Listener,
    private readonly event: Event,
    readonly cheap: boolean
  ) {}

  call(): ReturnType<Handler<Event>> {
    return this.handler.call(this.listener, this.event)
  }
}

const make = (): LifecycleService => {
  let subscribers: ReadonlyArray<{ readonly listener: Listener; readonly offer: (job: Job) => void }> = []

  const publisher =
    <Event extends { readonly type: string }>(pick: (listener: Listener) => Handler<Event> | undefined) =>
    (event: Event) => {
      for (const { listener, offer } of subscribers) {
        const handler = pick(listener)
        if (handler) offer(new Call(handler, listener, event, event.type === "text_chunk"))
      }
    }

  const listen = Effect.fnUntraced(function* (listener: Listener) {
    const name = listener.name ?? "A lifecycle listener"
    const backlog = new Backlog<Job>((yield* Limits).listenerBacklog, ({ cheap }) => cheap)
    const waiting = Effect.unsafeMakeLatch()
    const overflowed = Effect.unsafeMakeLatch()

    /** Calls handlers until one has something to wait for. */
    const next = Effect.suspend((): Effect.Effect<unknown, unknown> => {
      for (let job = backlog.take(); job; job = backlog.take()) {
        const result = job.call()
        if (result instanceof Promise) return Effect.promise(() => result)
        if (result && Effect.EffectTypeId in Object(result)) return result
      }
      waiting.unsafeClose()
      return waiting.await
    })
    const step = Effect.catchAllCause(next, (cause) =>
      Cause.isInterruptedOnly(cause) ? Effect.void : Effect.logError(`${name} failed`, cause)
    )
    const drain: Effect.Effect<never> = Effect.flatMap(step, () => drain)
    // On a fiber of its own, since the one that calls a hung listener can report nothing.
    const report = Effect.all([
      overflowed.await,
      overflowed.close,
      Effect.suspend(() => Effect.logWarning(`${name} has fallen behind, and has lost ${backlog.lost} events`)),
      Effect.sleep("1 minute")
    ])
    yield* Effect.forkScoped(Effect.interruptible(Effect.forever(report)))
    const worker = yield* Effect.forkDaemon(Effect.interruptible(drain))

    const offer = (job: Job) => {
      const { lost } = backlog
      backlog.offer(job)
      if (backlog.lost > lost) overflowed.unsafeOpen()
      if (backlog.size === 1) waiting.unsafeOpen()
    }
    subscribers = [...subscribers, { listener, offer }]
    yield* Effect.addFinalizer(() =>
      Effect.gen(function* () {
        subscribers = subscribers.filter((other) => other.offer !== offer)
        // The last events get a moment to be heard, and a hung listener gets no more than that.
        for (let turn = 0; turn < 100 && backlog.size > 0; turn++) yield* Effect.yieldNow()
        yield* Fiber.interruptFork(worker)
      })
    )
  })

  return {
    task: publisher((listener) => listener.onTaskLifecycle),
    delivery: publisher((listener) => listener.onDelivery),
    receive: publisher((listener) => listener.onReceive),
    listen
  }
}

const streamOf = <Event>(toListener: (handler: Handler<Event>) => Listener): Stream.Stream<Event, never, Lifecycle> =>
  Stream.unwrapScoped(
    Effect.gen(function* () {
      const queue = yield* Queue.bounded<Event>(16)
      yield* (yield* Lifecycle).listen(toListener((event) => Queue.offer(queue, event)))
      return Stream.fromQueue(queue)
    })
  )

/** Events about turns and deliveries. They are ordered, and not durable. */
export class Lifecycle extends Context.Tag("postrider/Lifecycle")<Lifecycle, LifecycleService>() {
  /** Shares the one that is already provided, so that listeners add up however their layers are combined. */
  static readonly layer: Layer.Layer<Lifecycle> = Layer.effect(
    Lifecycle,
    Effect.map(Effect.serviceOption(Lifecycle), Option.getOrElse(make))
  )

  /** A listener, or an effect that makes one. Provided to `Postrider.layer`, it is in place before recovery begins. */
  static readonly listener = <E = never, R = never>(
    listener: Listener | Effect.Effect<Listener, E, R>
  ): Layer.Layer<Lifecycle, E, Exclude<R, Scope.Scope>> =>
    Layer.flatMap(Lifecycle.layer, (context) =>
      Layer.scopedContext(
        Effect.flatMap(Effect.isEffect(listener) ? listener : Effect.succeed(listener), (made) =>
          Effect.as(Context.get(context, Lifecycle).listen(made), context)
        )
      )
    )

  /** Task events, from when the stream is run. */
  static readonly tasks: Stream.Stream<ChannelTaskLifecycleEvent, never, Lifecycle> = streamOf((onTaskLifecycle) => ({
    onTaskLifecycle
  }))

  static readonly deliveries: Stream.Stream<DeliveryEvent, never, Lifecycle> = streamOf((onDelivery) => ({
    onDelivery
  }))
}
