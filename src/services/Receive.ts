import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { ChannelHealth } from "../schema/Events.js"
import { ConfigError, type StoreError } from "../schema/Failure.js"
import { lackOfId, mended } from "../schema/Inbound.js"
import { isCancellable, requeued } from "../schema/Inbox.js"
import { conversationKey } from "../schema/Keys.js"
import { ChannelMessage, type MessageTarget, type SystemReason } from "../schema/Message.js"
import type { WebhookRequest, WebhookResponse } from "./Adapter.js"
import { Adapters } from "./Adapters.js"
import { Alarms } from "./Alarms.js"
import type { Channels } from "./Channels.js"
import { Limits } from "./Limits.js"
import { listenerOf, Ownership } from "./Ownership.js"
import { makeAcks } from "./receive/Acks.js"
import { Inbox } from "./receive/Inbox.js"
import type { InletServices } from "./receive/Inlet.js"
import { type AcceptResult, type Arrival, Intake } from "./receive/Intake.js"
import { makeListening } from "./receive/Listening.js"
import { type MessageReceiveContext, makeReceiveContext, onlyResult } from "./receive/ReceiveContext.js"
import { State } from "./State.js"
import { Outbox } from "./send/Outbox.js"

/** A message from anywhere. It goes through the same gates as one from a platform. */
export type IncomingMessage = Omit<ChannelMessage, "direction">

/** A turn that the gateway's own side asks for, and that `Access` is therefore not asked about. */
export interface Trigger {
  readonly channel: string
  readonly target: MessageTarget
  readonly prompt: string
  /** The same key starts no second turn. */
  readonly key: string
  readonly reason: SystemReason
  /** By default each conversation has one session for each reason. */
  readonly sessionKey?: string | undefined
}

export interface ReceiveService {
  /** Once this has answered `recorded`, the message will get its outcome, whatever happens to the process. */
  readonly accept: (message: IncomingMessage) => Effect.Effect<AcceptResult, StoreError>
  readonly trigger: (trigger: Trigger) => Effect.Effect<AcceptResult, StoreError>
  readonly begin: (message: IncomingMessage) => Effect.Effect<MessageReceiveContext, ConfigError>
  /** Releases the transport that is waiting, under the `manual` policy, for this inbox record. */
  readonly ack: (id: string) => Effect.Effect<void>
  /** Runs a failed or cancelled message again. False if there is none. */
  readonly retry: (id: string) => Effect.Effect<boolean, StoreError>
  /** Withdraws a waiting message, or stops the turn that has taken it, as `/cancel` does. False if it is too late. */
  readonly cancel: (id: string) => Effect.Effect<boolean, StoreError>
  readonly webhook: (channel: string, request: WebhookRequest) => Effect.Effect<WebhookResponse>
  readonly health: Effect.Effect<ReadonlyArray<ChannelHealth>>
  /** Polls and holds connections for as long as the scope lasts. `Postrider.layer` runs it. */
  readonly listen: Effect.Effect<void, never, Scope.Scope>
}

const validate = Schema.validateEither(ChannelMessage)

/** How many batches may be acknowledged and not yet stored, under the `immediate` policy. */
const unstoredBatches = 1000

const make = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox
  const intake = yield* Intake
  const ownership = yield* Ownership
  const { channels } = yield* Adapters
  const { now } = yield* Alarms
  const { sessionBacklog } = yield* Limits
  const acks = yield* makeAcks

  const background = yield* FiberSet.make()
  yield* Effect.addFinalizer(() =>
    Effect.ignore(Effect.timeout(Effect.interruptible(FiberSet.awaitEmpty(background)), "5 seconds"))
  )
  const room = yield* Effect.makeSemaphore(unstoredBatches)
  const inOrder = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const later: InletServices["later"] = (store) =>
    Effect.asVoid(
      Effect.zipRight(
        room.take(1),
        FiberSet.run(background, Effect.ensuring(Effect.ignoreLogged(inOrder(store)), room.release(1)))
      )
    )
  const services = { state, intake, acks, later, outbox: yield* Outbox }
  const listening = new Map([...channels].map(([name, channel]) => [name, makeListening(services, channel, now)]))

  const check = (input: IncomingMessage) => {
    const channel = channels.get(input.channel)
    if (channel === undefined) return `No channel is named ${input.channel}`
    const message = validate({ ...input, direction: "inbound" })
    if (message._tag === "Right") return lackOfId(message.right) ?? { channel, message: mended(message.right) }
    const [issue] = ParseResult.ArrayFormatter.formatErrorSync(message.left)
    return `${issue?.path.join(".")}: ${issue?.message.slice(0, 200)}`
  }

  const accept = (input: IncomingMessage, as?: Arrival["as"]): Effect.Effect<AcceptResult, StoreError> =>
    Effect.suspend(() => {
      const checked = check(input)
      if (typeof checked === "string") return Effect.succeed({ status: "refused", id: "", reason: checked } as const)
      return Effect.map(intake.accept(checked.channel, [{ message: checked.message, as }]), onlyResult)
    })

  return {
    accept: (message) => accept(message),
    trigger: ({ channel, target, prompt, key, reason, sessionKey }) =>
      accept(
        { id: key, eventId: `${reason}:${key}`, channel, target, body: { text: prompt } },
        {
          answerAs: { kind: "system", reason },
          sessionKey: sessionKey ?? `${conversationKey(channel, target)}/~~${reason}`
        }
      ),
    begin: (input) =>
      Effect.suspend(() => {
        const checked = check(input)
        if (typeof checked === "string") return new ConfigError({ message: checked })
        return Effect.succeed(makeReceiveContext({ state, inbox, intake }, checked.channel, checked.message, acks.ack))
      }),
    ack: acks.ack,
    retry: (id) =>
      state.transact((tx) =>
        Effect.map(state.inbox.get(id), (record) => {
          const next = record && requeued(record)
          return next !== undefined && inbox.put(tx, next, record) !== undefined
        })
      ),
    cancel: (id) =>
      state.transact(
        Effect.fnUntraced(function* (tx) {
          const record = yield* state.inbox.get(id)
          if (record === undefined || !isCancellable(record)) return false
          const lane = record.turnId === undefined ? [] : yield* state.inbox.lane(record.sessionKey, 2 * sessionBacklog)
          for (const each of [record, ...lane.filter((other) => other.turnId === record.turnId && other.id !== id)])
            inbox.put(tx, { ...each, status: "cancelled", reason: "cancel_command" }, each)
          return true
        })
      ),
    webhook: (channel, request) =>
      listening.get(channel)?.webhook(request) ??
      Effect.succeed({ status: 404, contentType: "text/plain", body: "No such channel" }),
    health: Effect.sync(() =>
      [...listening].map(([name, { health }]) => ({
        ...health(),
        outage: services.outbox.routes.get(name)?.gate.outage
      }))
    ),
    listen: Effect.forEach(
      listening,
      ([name, { run }]) => (run ? ownership.singleton(listenerOf(name), run) : Effect.void),
      { discard: true }
    )
  } satisfies ReceiveService
})

/** Everything inbound comes through here, and is stored before anyone is told that we have it. */
export class Receive extends Context.Tag("postrider/Receive")<Receive, ReceiveService>() {
  static readonly layer: Layer.Layer<Receive, ConfigError | StoreError, State | Channels> = Layer.provide(
    Layer.scoped(Receive, make),
    Intake.layer
  )

  static readonly accept = (message: IncomingMessage): Effect.Effect<AcceptResult, StoreError, Receive> =>
    Effect.flatMap(Receive, (receive) => receive.accept(message))

  static readonly trigger = (trigger: Trigger): Effect.Effect<AcceptResult, StoreError, Receive> =>
    Effect.flatMap(Receive, (receive) => receive.trigger(trigger))
}
