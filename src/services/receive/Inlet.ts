/** From a platform's events to stored records: normalize, classify, preflight, and acknowledge by policy. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { ReceiveAckPolicy } from "../../schema/Capabilities.js"
import { conforms } from "../../schema/Conforms.js"
import { ChannelError, type StoreError } from "../../schema/Failure.js"
import { lackOfId, mended } from "../../schema/Inbound.js"
import { inboxId } from "../../schema/Inbox.js"
import { segment } from "../../schema/Keys.js"
import { ChannelMessage } from "../../schema/Message.js"
import { undelivered } from "../../schema/Transitions.js"
import type { Account, Inlet, MessageOriginAdapter, MessageReceiveAdapter } from "../Adapter.js"
import { asChannelError, type OpenChannel } from "../Adapters.js"
import { type StateService } from "../State.js"
import type { OutboxService } from "../send/Outbox.js"
import { insist } from "../state/Retries.js"
import { defineSpace } from "../state/Space.js"
import type { Transaction } from "../state/Transaction.js"
import type { Acks } from "./Acks.js"
import type { Arrival, IntakeService } from "./Intake.js"

export interface InletServices {
  readonly state: StateService
  readonly intake: IntakeService
  readonly outbox: OutboxService
  readonly acks: Acks
  /** Stores in the background, in order. It waits only if too much is waiting already. */
  readonly later: (store: Effect.Effect<unknown, StoreError>) => Effect.Effect<void>
}

interface Event extends Arrival {
  readonly policy: ReceiveAckPolicy
}

/** By account, so that another bot under the same name starts afresh. */
const cursors = defineSpace("cursor", Schema.String)

const afterRecord: ReceiveAckPolicy = { kind: "after-record" }

/** The platform may answer next time, so the event must come again. */
const mayPass = ({ kind }: ChannelError) =>
  kind === "transient" || kind === "rate_limit" || kind === "auth" || kind === "unknown"

const isMessage = conforms(ChannelMessage)

export const makeInlet = <Raw>(
  { state, intake, outbox, acks, later }: InletServices,
  channel: OpenChannel,
  receive: MessageReceiveAdapter<Raw>,
  origin: MessageOriginAdapter<Raw> | undefined,
  account: Account,
  alive: Effect.Effect<void>
): Inlet<Raw> => {
  const cursorKey = `${channel.name}/${segment(account.id)}`

  const translate = Effect.fnUntraced(function* (raw: Raw) {
    const inbound = yield* receive.normalize(raw, account)
    if (inbound === undefined) return undefined
    const tagged = origin?.decode(raw) ?? inbound.origin
    const given = {
      channel: channel.name,
      accountId: account.id,
      direction: "inbound" as const,
      ...inbound,
      origin: tagged
    }
    // What is stored must be readable again, whatever an adapter lets through.
    if (!isMessage(given) || lackOfId(given))
      return yield* new ChannelError({ kind: "invalid_payload", message: "normalize returned no valid message" })
    const message = mended(given)
    const event = receive.classify?.(message) ?? { kind: "message" }
    if (event.kind === "ignore") return undefined
    const check = receive.preflight && (yield* receive.preflight(message, event))
    if (check?.kind === "drop") return undefined
    const refusal = check?.kind === "refuse" ? check.notice : undefined
    return { message, refusal, policy: receive.ackPolicy?.(message, event) ?? afterRecord } satisfies Event
  })

  const translateOrSkip = (raw: Raw): Effect.Effect<Event | undefined, ChannelError> =>
    Effect.catchAllCause(translate(raw), (cause) => {
      const error = channel.classify(cause)
      if (cause._tag === "Fail" && mayPass(error)) return error
      return Effect.as(
        Effect.logWarning(`${channel.name} skipped an event that it cannot read: ${error.message}`),
        undefined
      )
    })

  const store = (events: ReadonlyArray<Event>, cursor: string | undefined): Effect.Effect<unknown, StoreError> => {
    const keepCursor = cursor === undefined ? undefined : (tx: Transaction) => tx.write(cursors, cursorKey, cursor)
    if (events.every(({ policy }) => policy.kind === "after-record")) return intake.accept(channel, events, keepCursor)
    if (events.every(({ policy }) => policy.kind === "immediate"))
      return later(insist(intake.accept(channel, events, keepCursor)))
    // The cursor is an acknowledgement too, so it waits with them.
    const waits = events.map(({ message, policy }) => acks.expect(inboxId(message), policy))
    return intake.accept(channel, events).pipe(
      Effect.flatMap((results) => Effect.forEach(results, (result, index) => waits[index]?.(result) ?? Effect.void)),
      Effect.zipRight(intake.accept(channel, [], keepCursor)),
      Effect.ensuring(Effect.sync(() => events.forEach(({ message }) => acks.forget(inboxId(message)))))
    )
  }

  let storedCursor: string | undefined
  return {
    account,
    alive,
    cursor: asChannelError(state.read(cursors, cursorKey)),
    deliver: Effect.fnUntraced(function* (raws, cursor) {
      const events: Array<Event> = []
      for (const raw of raws) {
        const event = yield* translateOrSkip(raw)
        if (event) events.push(event)
      }
      const moved = cursor === storedCursor ? undefined : cursor
      if (events.length > 0 || moved !== undefined) yield* asChannelError(store(events, moved))
      storedCursor = cursor ?? storedCursor
      yield* alive
    }),
    undelivered: Effect.fnUntraced(function* (intentId, { kind, message }) {
      let isInFlight = false
      const failure = (at: number) => ({ kind, at, message: channel.scrub(message) })
      yield* asChannelError(
        outbox.change(intentId, (intent, now) => {
          isInFlight = intent.status === "sending"
          const applies =
            intent.channel === channel.name &&
            !isInFlight &&
            intent.status !== "failed" &&
            intent.status !== "cancelled"
          return applies ? undelivered(intent, failure(now)) : undefined
        })
      )
      if (isInFlight)
        return yield* new ChannelError({ kind: "transient", message: "The report came before the send's own response" })
    })
  }
}
