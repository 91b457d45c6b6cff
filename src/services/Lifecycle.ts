import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type {
  ChannelEvent,
  ChannelTaskLifecycleEvent,
  ChatActivityEvent,
  DeliveryEvent,
  ReceiveEvent
} from "../schema/Events.js"
import { startListenerFiber } from "./internal/host/ListenerFiber.js"
import { messages, sends, turns } from "./internal/telemetry/ChannelMetrics.js"
import { sharedLimits } from "./Limits.js"

type Handler<Event, R = never> = (event: Event) => Effect.Effect<unknown, unknown, R> | Promise<unknown> | void

/** An observer. Its handlers get events one at a time and in order, and nothing that they do can affect a turn. */
export interface Listener<
  TaskNeeds = never,
  DeliveryNeeds = TaskNeeds,
  ReceiveNeeds = TaskNeeds,
  ChannelNeeds = TaskNeeds,
  ChatNeeds = TaskNeeds
> {
  /** For the log, when it fails or falls behind. */
  readonly name?: string
  /** The one channel whose events it gets. It gets those of all if this is absent. */
  readonly channel?: string
  /** With `false` it gets no `text_chunk`. Those are most of the events, and are not made if nobody wants them. */
  readonly textChunks?: boolean
  readonly onTaskLifecycle?: Handler<ChannelTaskLifecycleEvent, TaskNeeds>
  readonly onDelivery?: Handler<DeliveryEvent, DeliveryNeeds>
  readonly onReceive?: Handler<ReceiveEvent, ReceiveNeeds>
  readonly onChannel?: Handler<ChannelEvent, ChannelNeeds>
  readonly onChatActivity?: Handler<ChatActivityEvent, ChatNeeds>
}

export interface LifecycleService {
  /** @internal */
  readonly task: (event: ChannelTaskLifecycleEvent) => void
  /** @internal */
  readonly wantsText: (channel: string) => boolean
  /** @internal */
  readonly delivery: (event: DeliveryEvent) => void
  /** @internal */
  readonly receive: (event: ReceiveEvent) => void
  /** @internal */
  readonly channel: (event: ChannelEvent) => void
  /** @internal */
  readonly chatActivity: (event: ChatActivityEvent) => void
  /** Adds a listener for as long as the scope lasts. */
  readonly listen: <R1 = never, R2 = never, R3 = never, R4 = never, R5 = never>(
    listener: Listener<R1, R2, R3, R4, R5>
  ) => Effect.Effect<void, never, R1 | R2 | R3 | R4 | R5 | Scope.Scope>
}

interface Subscriber {
  readonly wantsText: boolean
  readonly onTask: (event: ChannelTaskLifecycleEvent) => void
  readonly onDelivery: (event: DeliveryEvent) => void
  readonly onReceive: (event: ReceiveEvent) => void
  readonly onChannel: (event: ChannelEvent) => void
  readonly onChatActivity: (event: ChatActivityEvent) => void
}

const make = (): LifecycleService => {
  /** By the one channel that they listen to, so that an event costs nothing for each of the other channels. */
  const subscribers = new Map<string | undefined, Set<Subscriber>>()

  const tell = (channel: string, call: (subscriber: Subscriber) => void) => {
    subscribers.get(undefined)?.forEach(call)
    subscribers.get(channel)?.forEach(call)
  }

  const listen = <R1, R2, R3, R4, R5>(listener: Listener<R1, R2, R3, R4, R5>) =>
    Effect.gen(function* () {
      const offer = yield* startListenerFiber<R1 | R2 | R3 | R4 | R5>(listener.name ?? "A lifecycle listener")
      const wantsText = listener.onTaskLifecycle !== undefined && listener.textChunks !== false
      const subscriber: Subscriber = {
        wantsText,
        onTask: (event) => {
          const isText = event.type === "text_chunk"
          if (isText ? wantsText : listener.onTaskLifecycle) offer(() => listener.onTaskLifecycle?.(event), isText)
        },
        onDelivery: (event) => listener.onDelivery && offer(() => listener.onDelivery?.(event), false),
        onReceive: (event) => listener.onReceive && offer(() => listener.onReceive?.(event), false),
        onChannel: (event) => listener.onChannel && offer(() => listener.onChannel?.(event), false),
        onChatActivity: (event) => listener.onChatActivity && offer(() => listener.onChatActivity?.(event), false)
      }
      const { channel } = listener
      const group = subscribers.get(channel) ?? new Set()
      subscribers.set(channel, group.add(subscriber))
      yield* Effect.addFinalizer(() =>
        Effect.sync(() => {
          group.delete(subscriber)
          if (group.size === 0) subscribers.delete(channel)
        })
      )
    })

  return {
    listen,
    wantsText: (channel) => {
      let isWanted = false
      tell(channel, ({ wantsText }) => (isWanted ||= wantsText))
      return isWanted
    },
    task: (event) => {
      if (event.type !== "text_chunk" && event.type !== "tool_call") turns.update(event.channelName, event.type, 1)
      tell(event.channelName, ({ onTask }) => onTask(event))
    },
    delivery: (event) => {
      sends.update(event.channelName, event.type, 1)
      tell(event.channelName, ({ onDelivery }) => onDelivery(event))
    },
    receive: (event) => {
      messages.update(event.channelName, event.type, 1)
      tell(event.channelName, ({ onReceive }) => onReceive(event))
    },
    channel: (event) => tell(event.channelName, ({ onChannel }) => onChannel(event)),
    chatActivity: (event) => tell(event.channelName, ({ onChatActivity }) => onChatActivity(event))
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

/** Events about turns, deliveries, chats and channels. They are ordered, and not durable. */
export class Lifecycle extends Context.Tag("postrider/Lifecycle")<Lifecycle, LifecycleService>() {
  /** Shares the one that is already provided, so that listeners add up however their layers are combined. */
  static readonly layer: Layer.Layer<Lifecycle> = Layer.effect(
    Lifecycle,
    Effect.map(Effect.serviceOption(Lifecycle), Option.getOrElse(make))
  )

  /** A listener, or an effect that makes one. Its handlers may need services. Provided to `Postrider.layer`, it is in place before recovery begins. */
  static readonly listener = <E = never, R = never, R1 = never, R2 = never, R3 = never, R4 = never, R5 = never>(
    listener: Listener<R1, R2, R3, R4, R5> | Effect.Effect<Listener<R1, R2, R3, R4, R5>, E, R>
  ): Layer.Layer<Lifecycle, E, Exclude<R | R1 | R2 | R3 | R4 | R5, Scope.Scope>> =>
    Layer.flatMap(Lifecycle.layer, (context) =>
      Layer.scopedContext(
        Effect.flatMap(Effect.isEffect(listener) ? listener : Effect.succeed(listener), (made) =>
          Effect.as(Context.get(context, Lifecycle).listen(made), context)
        )
      )
    ).pipe(Layer.provide(sharedLimits))

  /** Task events, from when the stream is run. */
  static readonly tasks: Stream.Stream<ChannelTaskLifecycleEvent, never, Lifecycle> = streamOf((onTaskLifecycle) => ({
    onTaskLifecycle
  }))

  static readonly deliveries: Stream.Stream<DeliveryEvent, never, Lifecycle> = streamOf((onDelivery) => ({
    onDelivery
  }))

  static readonly channels: Stream.Stream<ChannelEvent, never, Lifecycle> = streamOf((onChannel) => ({ onChannel }))
}
