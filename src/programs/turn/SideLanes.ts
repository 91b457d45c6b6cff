/** The records that do not wait in a session: hosts' commands, messages still to be screened, and hosts' own turns. */

import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { parseCommand } from "../../schema/Command.js"
import { describe, type StoreError } from "../../schema/Failure.js"
import { begun, finished, type InboxRecord, newRecord, postponed } from "../../schema/Inbox.js"
import { withoutContent } from "../../schema/inbound/Sanitize.js"
import { personalKey } from "../../schema/Keys.js"
import { addressOf, answerId } from "../../schema/Reply.js"
import { agentIn, withAgent } from "../../schema/Route.js"
import { phrase } from "../../schema/Words.js"
import { Commands } from "../../services/Commands.js"
import type { OpenChannel } from "../../services/internal/channels/OpenChannels.js"
import type { Lane } from "../../services/internal/queue/Lane.js"
import { retryWhileUnavailable } from "../../services/internal/queue/Retries.js"
import type { Transaction } from "../../services/internal/queue/Transaction.js"
import { Acceptor } from "../../services/internal/receive/Accept.js"
import { postFor } from "../../services/internal/receive/Notices.js"
import { notAddressed } from "../../services/internal/receive/Recording.js"
import type { ComposeNotice, Saying } from "../../services/internal/send/Composer.js"
import { inSpan } from "../../services/internal/telemetry/Spans.js"
import { Ownership } from "../../services/Ownership.js"
import type { Records } from "./Run.js"
import type { RunServices } from "./RunServices.js"

export type SideWork = (lane: Lane, channel: OpenChannel, record: InboxRecord) => Effect.Effect<unknown, StoreError>

export interface SideLanes extends Record<"command" | "unscreened" | "hosted", SideWork> {
  /** For a lane whose first record has a channel that this gateway does not have. */
  readonly withoutChannel: (lane: Lane, front: Records) => Effect.Effect<unknown, StoreError>
}

/** About an hour of tries, after which an operator can retry the message. */
const screeningAttempts = 64

const commandDeadlineMs = 60_000

/** How long a message waits behind one whose channel is gone. That channel may only be late, as when a node starts. */
const channelGraceMs = 10_000

export const makeSideLanes: (services: RunServices) => Effect.Effect<SideLanes, never, Acceptor | Ownership> =
  Effect.fnUntraced(function* ({ state, inbox, outbox, composer, timers, limits }) {
    const { screen, carryOut } = yield* Acceptor
    const commands = yield* Commands
    const ownership = yield* Ownership

    /** Stores a record's next state. Undefined if someone else has changed the record. */
    const change = (
      lane: Lane,
      record: InboxRecord,
      next: (tx: Transaction, compose: ComposeNotice) => Saying<InboxRecord>
    ) =>
      composer.transact(
        (tx, compose) =>
          Effect.flatMap(state.inbox.get(record.id), (stored) =>
            stored?.revision === record.revision
              ? Effect.map(next(tx, compose), (changed) => inbox.put(tx, changed, stored))
              : Effect.succeed(undefined)
          ),
        { lease: lane.lease, waitForStore: true }
      )

    /** Waits until the record is as old as `maxAge`, and then fails it. */
    const failWhenOld = (lane: Lane, record: InboxRecord, reason: string, mayStillEnd: boolean) => {
      const timeLeft = record.createdAt + limits.maxAgeMs - timers.now()
      if (timeLeft > 0 && mayStillEnd) return lane.rest(timeLeft)
      return change(lane, record, () => Effect.succeed(finished(record, { status: "failed", reason })))
    }

    const command: SideWork = Effect.fnUntraced(function* (lane, channel, waiting) {
      const record = yield* change(lane, waiting, (tx) => Effect.succeed(begun(waiting, waiting.id, tx.now)))
      if (record === undefined) return
      const { id, message, sessionKey, attempt, trace } = record
      const parsed = parseCommand(message.body?.text ?? "", message.mentioned)
      const known = attempt <= limits.turnAttempts ? commands.find(({ name }) => name === parsed?.name) : undefined
      const run = Effect.suspend(
        () => known?.run({ args: parsed?.args ?? "", message, sessionKey }) ?? Effect.fail("The command cannot be run")
      )
      const runAndReply = Effect.gen(function* () {
        const exit = yield* Effect.exit(
          timers.timeout(run, commandDeadlineMs, () => "The command took more than a minute")
        )
        const reason = Exit.isFailure(exit) ? channel.scrub(describe(Cause.squash(exit.cause))) : undefined
        if (reason !== undefined) yield* Effect.logError(`The command /${parsed?.name} failed: ${reason}`)
        const text = Exit.isSuccess(exit) ? exit.value : phrase(channel.settings, "commandFailed")
        const hasText = typeof text === "string" && text.trim() !== ""
        const reply = hasText
          ? yield* composer.composeNotice({ ...addressOf(record), body: { text } }, answerId(record))
          : undefined
        return yield* change(lane, record, (tx) => {
          const intentId = postFor(tx, outbox, record, reply)
          if (reason !== undefined) return Effect.succeed(finished(record, { status: "failed", reason, intentId }))
          return Effect.succeed(finished(record, reply ? { status: "answered", intentId } : { status: "silent" }))
        })
      })
      yield* inSpan("turn", Effect.annotateLogs(runAndReply, { channel: channel.name, turnId: id }), () => ({
        channel: channel.name,
        chatId: message.target.id,
        parent: trace,
        attributes: { "postrider.turn_id": id, "postrider.attempt": attempt },
        outcomeOf: (ended) => ({
          outcome: ended?.status === "failed" ? "failed" : "completed",
          isError: ended?.status === "failed"
        })
      }))
    })

    const unscreened: SideWork = Effect.fnUntraced(function* (lane, channel, record) {
      const wait = record.updatedAt + Math.min(60_000, 1000 * 2 ** record.attempt) - timers.now()
      if (wait > 0) return yield* lane.rest(Math.min(wait, 60_000))
      if (record.attempt === 0 && record.reason)
        yield* Effect.logError(`The message ${record.id} is waiting: ${record.reason}`)
      const decision = yield* retryWhileUnavailable(screen(channel, record.message, {}))
      yield* change(lane, record, (tx, compose) => {
        if (decision._tag === "Undecided") {
          const tried = { ...record, attempt: record.attempt + 1 }
          const { reason } = decision
          return Effect.succeed(
            tried.attempt < screeningAttempts ? postponed(tried, reason) : finished(tried, { status: "failed", reason })
          )
        }
        const { createdAt, revision, retries, trace } = record
        const fresh = { ...newRecord(record.message, createdAt), revision, retries, trace }
        const ignored = finished(
          { ...record, message: withoutContent(record.message) },
          { status: "refused", reason: notAddressed }
        )
        return Effect.map(carryOut({ tx, compose, channel }, fresh, decision), (screened) => screened ?? ignored)
      })
    })

    const withoutChannel: SideLanes["withoutChannel"] = (lane, front) => {
      const [record] = front
      const { channel, message, sessionKey } = record
      const reason = `No channel is named ${channel} any more`
      const heldUp = front.find((other) => outbox.channels.transports.has(other.channel))
      // Another config on this store may have the channel, so the record is given up only when it is old.
      if (heldUp === undefined) return failWhenOld(lane, record, reason, true)
      const wait = heldUp.createdAt + channelGraceMs - timers.now()
      if (wait > 0) return lane.rest(wait)
      // The session is shared with a channel that runs, so the record goes on waiting in a session of its own chat.
      const own = withAgent(personalKey(channel, message.target, message.sender?.id ?? ""), agentIn(sessionKey))
      const mayMove = record.status === "pending" && own !== sessionKey
      const next = mayMove ? { ...record, sessionKey: own } : finished(record, { status: "failed", reason })
      return change(lane, record, () => Effect.succeed(next))
    }

    return {
      command,
      unscreened,
      hosted: (lane, _, record) =>
        failWhenOld(
          lane,
          record,
          "The host did not finish its own turn",
          inbox.hosted.has(record.id) || ownership.nodes() > 1
        ),
      withoutChannel
    }
  })
