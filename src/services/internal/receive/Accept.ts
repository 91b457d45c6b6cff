/** The way of one inbound message into the inbox: dedupe, the echo gates, preflight, filters, screening, and the commit. */

import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type ConfigError, StoreError } from "../../../schema/Failure.js"
import { type InboxRecord, inboxId, newRecord, type RecordOptions } from "../../../schema/Inbox.js"
import { type ChannelMessage, isRoomish } from "../../../schema/Message.js"
import { Access } from "../../Access.js"
import { sharedAgents } from "../../Agents.js"
import { ChannelIdentity } from "../../ChannelIdentity.js"
import type { Channels } from "../../Channels.js"
import { type ChatCommand, Commands, sharedCommands } from "../../Commands.js"
import { Lifecycle } from "../../Lifecycle.js"
import { Routes } from "../../Routes.js"
import { Send } from "../../Send.js"
import { Sessions } from "../../Sessions.js"
import { State } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { type Engine, engineLayer } from "../Engine.js"
import { sharedOr } from "../host/Composition.js"
import { InboundFilters } from "../host/Filters.js"
import { noteOperatorsChat } from "../questions/Approvers.js"
import { scrubAll } from "../secrets/Scrubber.js"
import { type Composer, makeComposer } from "../send/Composer.js"
import { inSpan } from "../telemetry/Spans.js"
import { makeAddress, noteAddressed } from "./Addressing.js"
import { type Arrival, fromElsewhere } from "./Arrival.js"
import { type HearChatEvent, makeHearChatEvent } from "./ChatEvents.js"
import { makeGates } from "./Gates.js"
import { Inbox } from "./Inbox.js"
import { type CarryOut, makeCarryOut, notAddressed } from "./Recording.js"
import { heldByRestore } from "./Restored.js"
import { type Decision, dependsOnEarlier, makeScreen, type Screen } from "./Screening.js"
import { makeWaitingSigns } from "./WaitingSigns.js"

/** A message from anywhere. It goes through the same gates as one from a platform. */
export type IncomingMessage = Omit<ChannelMessage, "direction">

export interface AcceptResult {
  readonly status: "recorded" | "duplicate" | "refused"
  /** The inbox record's id. */
  readonly id: string
  /** Why it was refused. */
  readonly reason?: string | undefined
}

/**
 * A message that has passed the gates, as it is to be stored, and what is to become of it.
 * @internal
 */
export interface Examined {
  readonly message: ChannelMessage
  readonly decision: Decision
}

/** @internal */
export interface AcceptorService {
  readonly accept: (
    channel: OpenChannel,
    message: ChannelMessage,
    options?: RecordOptions,
    arrival?: Arrival
  ) => Effect.Effect<AcceptResult, StoreError>
  /** All of `accept` but the commit, for a host's own turn. It gives the result if a gate has stopped the message. */
  readonly examine: (
    channel: OpenChannel,
    message: ChannelMessage
  ) => Effect.Effect<Examined | AcceptResult, StoreError>
  /** `accept` for a host's own turn, with what `examine` gives or has given. */
  readonly acceptHosted: (
    channel: OpenChannel,
    message: ChannelMessage,
    examined: Effect.Effect<Examined | AcceptResult, StoreError>
  ) => Effect.Effect<AcceptResult, StoreError>
  /** The two halves of `accept`, with which the inbox's worker tries a message again if `Access` or `Sessions` failed. */
  readonly screen: Screen
  readonly carryOut: CarryOut
  readonly hearChatEvent: HearChatEvent
  /** Composes through the `Send` that the host sees. */
  readonly composer: Composer
  readonly hostCommands: ReadonlyArray<ChatCommand>
  /** A message as the host's filters leave it. Undefined if one of them refuses it, or fails. */
  readonly filter: (channel: OpenChannel, message: ChannelMessage) => Effect.Effect<ChannelMessage | undefined>
}

const hosted: RecordOptions = { kind: "hosted" }

const make = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox
  const lifecycle = yield* Lifecycle
  const { echoIn, filter } = yield* makeGates
  const address = yield* makeAddress
  const showIfWaiting = yield* makeWaitingSigns
  const composer = yield* makeComposer(yield* Send)
  const screen = yield* makeScreen
  const carryOut = yield* makeCarryOut
  const startedAt = yield* Clock.currentTimeMillis

  const announce = ({ id, channel, message, status, reason, paused }: InboxRecord) =>
    lifecycle.receive({
      type: status === "refused" ? "refused" : "recorded",
      channelName: channel,
      chatId: message.target.id,
      messageId: message.id,
      inboxId: id,
      paused,
      reason
    })

  /** The first commit of a message's life. */
  const commit = (channel: OpenChannel, message: ChannelMessage, options: RecordOptions, decision: Decision) =>
    composer.transact(
      Effect.fnUntraced(function* (tx, compose) {
        const fresh = { ...newRecord(message, tx.now, options), trace: tx.trace }
        const { id } = fresh
        // The same message may have come twice at once.
        if (yield* tx.latest(state.inbox, id, undefined)) return { status: "duplicate", id } satisfies AcceptResult
        // A restore comes before the start, so a message that is newer than that costs no read.
        const held =
          (message.timestamp ?? startedAt) < startedAt ? yield* heldByRestore(tx, fresh, decision) : undefined
        const record = held ?? (yield* carryOut({ tx, compose, channel }, fresh, decision))
        if (record === undefined) return { status: "refused", id, reason: notAddressed } satisfies AcceptResult
        tx.onCommit(() => announce(record))
        showIfWaiting(tx, channel, record)
        inbox.put(tx, record)
        noteOperatorsChat(tx, channel, message)
        noteAddressed(tx, record)
        const result: AcceptResult =
          record.status === "refused" ? { status: "refused", id, reason: record.reason } : { status: "recorded", id }
        return result
      })
    )

  const examine = Effect.fnUntraced(function* (
    channel: OpenChannel,
    given: ChannelMessage,
    options: RecordOptions,
    arrival: Arrival
  ) {
    const id = inboxId(given)
    if (yield* state.store.get("inbox", id)) return { status: "duplicate", id } satisfies AcceptResult

    const echo = yield* echoIn(channel, given)
    if (echo) return { status: "refused", id, reason: echo } satisfies AcceptResult
    const check = arrival.preflight && (yield* arrival.preflight)
    if (check?.kind === "drop")
      return { status: "refused", id, reason: "the adapter dropped it" } satisfies AcceptResult

    const filtered = yield* filter(channel, given)
    const refusal =
      filtered.refusal ?? (check?.kind === "refuse" ? { reason: check.notice, notice: check.notice } : undefined)
    // People paste tokens into chats. Any string in a message may hold one, the adapter's own data included.
    const scrubbed = scrubAll(filtered.message, channel.scrub)

    if (dependsOnEarlier(scrubbed)) yield* arrival.afterEarlier
    const message = isRoomish(scrubbed.target) ? yield* address(channel, scrubbed) : scrubbed
    const decision = yield* screen(channel, message, options, refusal)
    // Only the host can run its own turn again, so it must not take this for a refusal.
    if (decision._tag === "Undecided" && options.kind === "hosted")
      return yield* new StoreError({ reason: "unavailable", message: decision.reason })

    yield* arrival.afterEarlier
    return { message, decision } satisfies Examined
  })

  /** Commits a message that `examined` lets through. Both steps are in the message's span. */
  const commitIfLetThrough = (
    channel: OpenChannel,
    message: ChannelMessage,
    options: RecordOptions,
    examined: Effect.Effect<Examined | AcceptResult, StoreError>
  ) => {
    const accepted = Effect.flatMap(examined, (found) =>
      "status" in found ? Effect.succeed(found) : commit(channel, found.message, options, found.decision)
    )
    return inSpan("receive", accepted, () => ({
      channel: channel.name,
      chatId: message.target.id,
      attributes: { "postrider.inbox_id": inboxId(message) },
      outcomeOf: ({ status }: AcceptResult) => ({ outcome: status, isError: false })
    }))
  }

  return {
    screen,
    carryOut,
    hearChatEvent: yield* makeHearChatEvent,
    composer,
    hostCommands: yield* Commands,
    filter: (channel, given) =>
      Effect.map(filter(channel, given), ({ message, refusal }) => (refusal ? undefined : message)),
    accept: (channel, message, options = {}, arrival = fromElsewhere) =>
      commitIfLetThrough(
        channel,
        message,
        arrival.isContinued ? { ...options, isContinued: true } : options,
        examine(channel, message, options, arrival)
      ),
    examine: (channel, message) => examine(channel, message, hosted, fromElsewhere),
    acceptHosted: (channel, message, examined) => commitIfLetThrough(channel, message, hosted, examined)
  } satisfies AcceptorService
})

/** @internal */
export class Acceptor extends Context.Tag("postrider/Acceptor")<Acceptor, AcceptorService>() {
  /** With the engine beneath it, and a default for each rule that the host has not provided. */
  static readonly layer: Layer.Layer<Acceptor | Inbox | Engine, ConfigError | StoreError, State | Channels> =
    Layer.scoped(Acceptor, make).pipe(
      Layer.provideMerge(Inbox.layer),
      Layer.provideMerge(engineLayer),
      Layer.provide(sharedOr(Send, Send.layer)),
      Layer.provide(sharedOr(Access, Access.layer)),
      Layer.provide(sharedOr(Sessions, Sessions.layer)),
      Layer.provide(sharedOr(Routes, Routes.layer)),
      Layer.provide(sharedOr(ChannelIdentity, ChannelIdentity.layer)),
      Layer.provide(Layer.mergeAll(InboundFilters.shared, sharedCommands, sharedAgents))
    )
}
