import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { addTo, oncePerGraph } from "./internal/host/Composition.js"

const second = 1000
const minute = 60 * second
const day = 24 * 60 * minute
const MiB = 1024 * 1024

export const defaultLimits = {
  /** Characters in an inbound message. */
  messageLength: 256 * 1024,
  /** Characters in an answer, or in any other outbound message. */
  answerLength: 4 * MiB,
  /** Platform messages that one intent may become. */
  parts: 4000,
  attachmentBytes: 50 * MiB,
  /** Files on one message. */
  attachments: 20,
  webhookBytes: 4 * MiB,
  /** Messages waiting in one session. */
  sessionBacklog: 1000,
  /** Messages of one person that wait for an answer each, where others wait behind them. */
  senderBacklog: 20,
  concurrentTurns: 2000,
  /** Sends under way that are kept only in memory. */
  unstoredSends: 10_000,
  /** Open pairing requests in one channel. */
  pairingRequests: 50,
  /** Turns that bots may start in one conversation before a person speaks again. */
  botTurns: 10,
  /** Messages that an agent may send between turns, before someone speaks in its session again. */
  followUps: 100,
  /** Reminders that one person has in one channel. */
  reminders: 25,
  /** The least time between two ticks of a reminder, and before a reminder's first prompt. */
  reminderIntervalMs: minute,
  /** Events waiting for one listener. */
  listenerBacklog: 10_000,
  /** Runs of one turn. */
  turnAttempts: 5,
  /** Tries of one part. */
  sendAttempts: 8,
  /** Marked repeats of one part, before it is parked. */
  resends: 3,
  /** Look-ups of an unknown outcome, before the next rung. */
  reconciliations: 4,
  /** The longest that any one call into an adapter may take. */
  callTimeoutMs: 3 * minute,
  /** How long an approval or any other question stays open. */
  approvalTimeoutMs: 5 * minute,
  /** How long after an answer in a thread its asker is heard there without a mention. */
  threadFollowUpMs: 10 * minute,
  /** How long a cancelled agent has to stop, before its session is retired. */
  cancelGraceMs: 5 * second,
  /** How long shutdown waits for work under way. */
  drainMs: 10 * second,
  /** An intent that is not sent by this age fails as expired. */
  maxAgeMs: day,
  /** How long a file stays at the address that a platform was given for it. */
  fileLinkMs: day,
  /** How long finished records, and so idempotency keys, are kept. */
  retentionMs: 7 * day,
  failedRetentionMs: 30 * day,
  /** Finished records in each of the inbox and the outbox. The oldest go first. */
  records: 5_000_000
}

export type LimitValues = Readonly<typeof defaultLimits>

/** Every bound that the runtime keeps to. */
export class Limits extends Context.Reference<Limits>()("postrider/Limits", {
  defaultValue: (): LimitValues => defaultLimits
}) {
  /** Changes some limits. Several of these add up, wherever they are provided. */
  static readonly layer = (overrides: Partial<LimitValues>): Layer.Layer<never> =>
    addTo("Limits.layer", Limits, sharedLimits, (limits) => Effect.sync(() => Object.assign(limits, overrides)))
}

/**
 * The one set of limits that a graph of layers shares. Read a limit when it is needed, since a later layer may change it.
 * @internal
 */
export const sharedLimits: Layer.Layer<Limits> = oncePerGraph(Limits, (outer) => ({ ...outer }))
