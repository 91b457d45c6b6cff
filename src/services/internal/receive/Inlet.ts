/** Where an adapter hands over what its platform sends: each message goes to `Receive.accept`, in order with the other events. */

import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Schema from "effect/Schema"
import type { ReceiveAckPolicy } from "../../../schema/Capabilities.js"
import * as Interventions from "../../../schema/delivery/Interventions.js"
import { ChannelError, mayWorkLater, StoreError } from "../../../schema/Failure.js"
import { ChatEvent, type InboundEvent, isUtterance, messageOf, type Utterance } from "../../../schema/InboundEvent.js"
import { inboxId } from "../../../schema/Inbox.js"
import { continuedAmong } from "../../../schema/inbound/Bursts.js"
import { lackOfId, mended } from "../../../schema/inbound/Sanitize.js"
import { segment } from "../../../schema/Keys.js"
import { ChannelMessage } from "../../../schema/Message.js"
import type { MessageOrigin } from "../../../schema/Origin.js"
import { phrase } from "../../../schema/Words.js"
import type { Account, Inlet, MessageEventClass, MessageOriginAdapter, MessageReceiveAdapter } from "../../Adapter.js"
import type { ChatCommand } from "../../Commands.js"
import type { StateService } from "../../State.js"
import { asChannelError } from "../channels/ChannelHost.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { keyspace } from "../queue/Keyspace.js"
import type { OutboxService } from "../send/Outbox.js"
import type { AcceptResult } from "./Accept.js"
import type { Acknowledgements } from "./Acknowledgements.js"
import type { Arrival } from "./Arrival.js"
import type { HearChatEvent } from "./ChatEvents.js"
import { outline } from "./Outline.js"

export interface InletServices {
  /** Hands a message to the `Receive` that the host sees. */
  readonly accept: (
    channel: OpenChannel,
    message: ChannelMessage,
    arrival: Arrival
  ) => Effect.Effect<AcceptResult, StoreError>
  readonly hearChatEvent: HearChatEvent
  readonly state: StateService
  readonly outbox: OutboxService
  readonly acknowledgements: Acknowledgements
  readonly hostCommands: ReadonlyArray<ChatCommand>
}

/** The adapter's side of an inlet. */
export interface Source<Raw> {
  readonly channel: OpenChannel
  readonly receive: MessageReceiveAdapter<Raw>
  readonly origin: MessageOriginAdapter<Raw> | undefined
  readonly account: Account
  /** Tells the health check that the connection works. */
  readonly alive: Effect.Effect<void>
}

/** A platform's event that has turned out to be a message. */
interface Translated {
  readonly message: ChannelMessage
  readonly policy: ReceiveAckPolicy
  readonly preflight: Arrival["preflight"]
}

type Incoming = Translated | ChatEvent

/** By account, so that another bot under the same name starts afresh. */
const cursors = keyspace("cursor", Schema.String)

const afterRecord: ReceiveAckPolicy = { kind: "after-record" }

const isMessage = Schema.is(ChannelMessage)
const isChatEvent = Schema.is(ChatEvent)

const invalid = (what: string) =>
  new ChannelError({ kind: "invalid_payload", message: `normalize returned no valid ${what}` })

export const makeInlet = <Raw>(
  { accept, hearChatEvent, state, outbox, acknowledgements }: InletServices,
  { channel, receive, origin, account, alive }: Source<Raw>
): Inlet<Raw> => {
  const cursorKey = `${channel.name}/${segment(account.id)}`
  const buttonHasExpired: Arrival["preflight"] = Effect.succeed({
    kind: "refuse",
    notice: phrase(channel.settings, "buttonExpired")
  })
  let storedCursor: string | undefined

  /** An event that the adapter cannot read is logged and skipped, so that it does not hold up the others for ever. */
  const orSkip = <A>(step: Effect.Effect<A, ChannelError>, skipped: A): Effect.Effect<A, ChannelError> =>
    Effect.catchAllCause(step, (cause) => {
      const error = channel.classify(cause)
      if (cause._tag === "Fail" && mayWorkLater(error)) return error
      return Effect.as(
        Effect.logWarning(`${channel.name} skipped an event that it cannot read: ${error.message}`),
        skipped
      )
    })

  const preflightOf = (message: ChannelMessage, event: MessageEventClass): Arrival["preflight"] => {
    const { preflight } = receive
    const checked =
      preflight &&
      orSkip(
        Effect.suspend(() => preflight(message, event)),
        { kind: "drop" }
      )
    return checked && Effect.mapError(checked, ({ message }) => new StoreError({ reason: "unavailable", message }))
  }

  const asMessage = (
    said: Utterance,
    decodedOrigin?: MessageOrigin
  ): Effect.Effect<Translated | undefined, ChannelError> => {
    const inbound = messageOf(said)
    const own = { channel: channel.name, accountId: account.id, direction: "inbound" } as const
    const given = { ...own, ...inbound, origin: decodedOrigin ?? inbound.origin }
    // What is stored must be readable again, whatever an adapter lets through.
    if (!isMessage(given) || lackOfId(given)) return invalid("message")
    const message = mended(given)
    const isPress = said._tag === "Press"
    const event = receive.classify?.(message) ?? { kind: isPress ? "action" : "message" }
    if (event.kind === "ignore") return Effect.succeed(undefined)
    const policy = receive.ackPolicy?.(message, event) ?? afterRecord
    const preflight = isPress && message.body === undefined ? buttonHasExpired : preflightOf(message, event)
    return Effect.succeed({ message, policy, preflight })
  }

  const translate = (raw: Raw): Effect.Effect<Incoming | undefined, ChannelError> =>
    Effect.flatMap(
      Effect.suspend(() => receive.normalize(raw, account)),
      (happened: InboundEvent | undefined): Effect.Effect<Incoming | undefined, ChannelError> => {
        if (happened === undefined) return Effect.succeed(undefined)
        if (isUtterance(happened)) return asMessage(happened, origin?.decode?.(raw))
        return isChatEvent(happened) ? Effect.succeed(happened) : invalid("event")
      }
    )

  /** It gives an effect that waits until the platform may be told, which for these events is at once. */
  const hear = Effect.fnUntraced(function* (event: ChatEvent) {
    const press = yield* hearChatEvent(channel, account, event)
    const pressed = press && (yield* Effect.orElseSucceed(asMessage(press), () => undefined))
    if (pressed) yield* accept(channel, pressed.message, { preflight: pressed.preflight, afterEarlier: Effect.void })
    return Effect.void
  })

  const record = (
    { message, policy, preflight }: Translated,
    afterEarlier: Arrival["afterEarlier"],
    isContinued: boolean
  ) => {
    const accepted = accept(channel, message, { preflight, afterEarlier, isContinued })
    // A host's `Receive` may return without having waited, and the next message must still come after them all.
    const inOrder = afterEarlier === Effect.void ? accepted : Effect.zipLeft(accepted, afterEarlier)
    return acknowledgements.acceptUnder(policy, inboxId(message), inOrder)
  }

  /**
   * The messages are screened side by side, so that a slow rule for one holds up no other chat. Within a chat each is
   * stored only after the one before it, and so within the whole channel if that has a single session.
   */
  const acceptAll = Effect.fnUntraced(function* (events: ReadonlyArray<Incoming>) {
    const lastInChat = new Map<string, Fiber.RuntimeFiber<unknown, StoreError>>()
    const messages = events.flatMap((event) => ("message" in event ? [event.message] : []))
    const continued = continuedAmong(messages, channel.adapter.capabilities.text.maxLength)
    const fibers = []
    for (const event of events) {
      const { target } = "message" in event ? event.message : event
      const chat = channel.settings.sessionScope === "single" ? "" : target.id
      const before = lastInChat.get(chat)
      const afterEarlier = before ? Effect.asVoid(Effect.flatten(Fiber.await(before))) : Effect.void
      const fiber = yield* Effect.fork(
        "message" in event
          ? record(event, afterEarlier, continued.has(event.message))
          : Effect.zipRight(afterEarlier, hear(event))
      )
      lastInChat.set(chat, fiber)
      fibers.push(fiber)
      // How the next messages are screened can depend on such an event, even in another chat.
      if (!("message" in event) && Exit.isFailure(yield* Fiber.await(fiber))) break
    }
    // All of them end before any failure is passed on, so that a redelivery does not race with this delivery.
    const exits = []
    for (const fiber of fibers) exits.push(fiber.unsafePoll() ?? (yield* Fiber.await(fiber)))
    for (const exit of exits) {
      const untilAcknowledgeable = yield* exit
      yield* untilAcknowledgeable
    }
  }, Effect.scoped)

  /** The cursor is an acknowledgement too, so it is stored after all that it covers. */
  const store = Effect.fnUntraced(function* (events: ReadonlyArray<Incoming>, cursor: string | undefined) {
    yield* acceptAll(events)
    if (cursor !== undefined) yield* state.transact((tx) => Effect.sync(() => tx.write(cursors, cursorKey, cursor)))
  })

  const deliver: Inlet<Raw>["deliver"] = Effect.fnUntraced(function* (raws, cursor) {
    const events: Array<Incoming> = []
    for (const raw of raws) {
      const event = yield* orSkip(translate(raw), undefined)
      if (event) events.push(event)
      else yield* Effect.logDebug(`${channel.name} passed over an event: ${channel.scrub(outline(raw))}`)
    }
    const stored = store(events, cursor === storedCursor ? undefined : cursor)
    const isImmediate =
      events.length > 0 && events.every((event) => "policy" in event && event.policy.kind === "immediate")
    yield* isImmediate ? acknowledgements.storeLater(stored) : asChannelError(stored)
    storedCursor = cursor ?? storedCursor
    yield* alive
  })

  const undelivered: Inlet<Raw>["undelivered"] = Effect.fnUntraced(function* (intentId, { kind, message }) {
    const found = yield* asChannelError(
      state.transact((tx) =>
        Effect.tap(state.outbox.get(intentId), (intent) => {
          if (intent?.channel !== channel.name || ["Sending", "Failed", "Cancelled"].includes(intent._tag)) return
          outbox.put(
            tx,
            Interventions.undelivered(intent, { kind, at: tx.now, message: channel.scrub(message) }),
            intent
          )
        })
      )
    )
    if (found?._tag === "Sending")
      return yield* new ChannelError({ kind: "transient", message: "The report came before the send's own response" })
  })

  return { account, alive, cursor: asChannelError(state.read(cursors, cursorKey)), deliver, undelivered }
}
