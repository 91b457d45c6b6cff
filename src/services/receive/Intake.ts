import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ConfigError, StoreError } from "../../schema/Failure.js"
import { type InboxRecord, newRecord } from "../../schema/Inbox.js"
import type { ChannelMessage } from "../../schema/Message.js"
import { Adapters, type OpenChannel } from "../Adapters.js"
import { ChannelIdentity } from "../ChannelIdentity.js"
import type { Channels } from "../Channels.js"
import { Lifecycle } from "../Lifecycle.js"
import { scrubAll } from "../Secrets.js"
import { Sessions } from "../Sessions.js"
import { State } from "../State.js"
import { type Outbound, Outbox } from "../send/Outbox.js"
import type { Transaction } from "../state/Transaction.js"
import { Inbox } from "./Inbox.js"
import { makeScreening, type Screening } from "./Screening.js"

export interface Arrival {
  readonly message: ChannelMessage
  /** What the adapter's preflight wants the sender told. */
  readonly refusal?: string | undefined
  readonly as?: Partial<Pick<InboxRecord, "kind" | "sessionKey" | "answerAs">> | undefined
}

export interface AcceptResult {
  readonly status: "recorded" | "duplicate" | "refused"
  /** The inbox record's id. */
  readonly id: string
  /** Why it was refused. */
  readonly reason?: string | undefined
}

export interface IntakeService {
  /** Stores messages in order. `last` joins the commit of the last of them, which is how a cursor is kept. */
  readonly accept: (
    channel: OpenChannel,
    arrivals: ReadonlyArray<Arrival>,
    last?: (tx: Transaction) => void
  ) => Effect.Effect<ReadonlyArray<AcceptResult>, StoreError>
  readonly screen: Screening["screen"]
}

const make = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox
  const lifecycle = yield* Lifecycle
  const { scrub } = yield* Adapters
  const { screen, isControl } = yield* makeScreening

  const announce = ({ id, channel, message, status, reason }: InboxRecord) =>
    lifecycle.receive({
      type: status === "refused" ? "refused" : "recorded",
      channelName: channel,
      chatId: message.target.id,
      messageId: message.id,
      inboxId: id,
      reason
    })

  const acceptTogether = (
    channel: OpenChannel,
    arrivals: ReadonlyArray<Arrival>,
    last: ((tx: Transaction) => void) | undefined
  ) =>
    state.transact(
      Effect.fnUntraced(function* (tx) {
        const results: Array<AcceptResult> = []
        const ids = new Set<string>()
        for (const { message, refusal, as } of arrivals) {
          // People paste tokens into chats. Any string in a message may hold one, the adapter's own data included.
          const fresh = { ...newRecord(scrubAll(message, scrub), "", "message", tx.now), ...as }
          const { id } = fresh
          // A redelivery is rare, so the store is asked only once the commit has met one.
          if (ids.has(id) || (tx.isRerun && (yield* state.store.get("inbox", id)))) {
            results.push({ status: "duplicate", id })
            continue
          }
          ids.add(id)
          const record = yield* screen(tx, channel, fresh, refusal)
          if ("ignored" in record) {
            results.push({ status: "refused", id, reason: record.ignored })
            continue
          }
          tx.onSettled((committed) => committed && announce(record))
          inbox.put(tx, record)
          results.push(
            record.status === "refused" ? { status: "refused", id, reason: record.reason } : { status: "recorded", id }
          )
        }
        last?.(tx)
        return results
      })
    )

  const accept: IntakeService["accept"] = Effect.fnUntraced(function* (channel, arrivals, last) {
    // A built-in command gets a commit of its own, between what came before it and what comes after.
    const runs: Array<Array<Arrival>> = [[]]
    let afterControl = false
    for (const arrival of arrivals) {
      const control = isControl(arrival.message)
      if (control || afterControl) runs.push([])
      runs.at(-1)?.push(arrival)
      afterControl = control
    }
    const results: Array<AcceptResult> = []
    for (const run of runs)
      results.push(...(yield* acceptTogether(channel, run, run === runs.at(-1) ? last : undefined)))
    return results
  })

  return { accept, screen }
})

/** Dedupes, screens and records what arrives. */
export class Intake extends Context.Tag("postrider/Intake")<Intake, IntakeService>() {
  static readonly layer: Layer.Layer<
    Intake | Inbox | ChannelIdentity | Outbound,
    ConfigError | StoreError,
    State | Channels
  > = Layer.effect(Intake, make).pipe(
    Layer.provide(Sessions.layer),
    Layer.provideMerge(ChannelIdentity.layer),
    Layer.provideMerge(Inbox.layer),
    Layer.provideMerge(Outbox.layer)
  )
}
