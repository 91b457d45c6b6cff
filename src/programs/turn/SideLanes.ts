/** The records that do not wait in a session: hosts' commands, messages still to be screened, and hosts' own turns. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { parseCommand } from "../../schema/Command.js"
import { describe, type StoreError } from "../../schema/Failure.js"
import { begun, type InboxRecord } from "../../schema/Inbox.js"
import { newIntent } from "../../schema/Intent.js"
import type { OpenChannel } from "../../services/Adapters.js"
import { Commands } from "../../services/Commands.js"
import type { Lane } from "../../services/Lane.js"
import { Ownership } from "../../services/Ownership.js"
import { Intake } from "../../services/receive/Intake.js"
import { composeReply } from "../../services/receive/Notices.js"
import type { Transaction } from "../../services/state/Transaction.js"
import type { TurnServices } from "./Turn.js"

export type SideWork = (lane: Lane, channel: OpenChannel, record: InboxRecord) => Effect.Effect<unknown, StoreError>

/** About an hour of tries, after which an operator can retry the message. */
const screeningAttempts = 64

export const makeSideLanes = ({
  state,
  inbox,
  outbox,
  alarms,
  limits
}: TurnServices): Effect.Effect<Record<"command" | "unscreened" | "hosted", SideWork>, never, Intake | Ownership> =>
  Effect.gen(function* () {
    const intake = yield* Intake
    const commands = yield* Commands
    const { nodes } = yield* Ownership

    /** Undefined if someone else has changed the record. */
    const change = (
      lane: Lane,
      record: InboxRecord,
      next: (tx: Transaction) => Effect.Effect<InboxRecord, StoreError>
    ) =>
      state.transact(
        (tx) =>
          Effect.flatMap(state.inbox.get(record.id), (stored) =>
            stored?.revision === record.revision
              ? Effect.map(next(tx), (made) => inbox.put(tx, made, stored))
              : Effect.succeed(undefined)
          ),
        { lease: lane.lease, insist: true }
      )

    const command: SideWork = Effect.fnUntraced(function* (lane, channel, waiting) {
      const record = yield* change(lane, waiting, (tx) => Effect.succeed(begun(waiting, waiting.id, tx.now)))
      if (record === undefined) return
      const { message, sessionKey } = record
      const parsed = parseCommand(message.body?.text ?? "", message.mentioned)
      const known =
        record.attempt <= limits.turnAttempts ? commands.find(({ name }) => name === parsed?.name) : undefined
      const run = Effect.suspend(
        () => known?.run({ args: parsed?.args ?? "", message, sessionKey }) ?? Effect.fail("The command cannot be run")
      )
      const exit = yield* Effect.exit(
        alarms.within(60_000, Effect.flatMap(Effect.fork(run), Fiber.join), () => "The command took more than a minute")
      )
      const reason = exit._tag === "Failure" ? channel.scrub(describe(Cause.squash(exit.cause))) : undefined
      if (reason) yield* Effect.logError(`The command /${parsed?.name} failed: ${reason}`)
      const text = exit._tag === "Success" ? exit.value : "Sorry, that command failed."
      const reply = typeof text === "string" && text.trim() ? yield* composeReply(outbox, record, { text }) : undefined
      yield* change(lane, record, (tx) =>
        Effect.sync(() => {
          const intentId = reply && outbox.add(tx, reply, newIntent(reply.message, tx.now, { turnId: record.id })).id
          return { ...record, status: reason ? "failed" : reply ? "answered" : "silent", reason, intentId }
        })
      )
    })

    const unscreened: SideWork = Effect.fnUntraced(function* (lane, channel, record) {
      const wait = record.updatedAt + Math.min(60_000, 1000 * 2 ** record.attempt) - alarms.now()
      if (wait > 0) return yield* lane.rest(Math.min(wait, 60_000))
      if (record.attempt === 0) yield* Effect.logError(`The message ${record.id} is waiting: ${record.reason}`)
      yield* change(lane, record, (tx) =>
        Effect.map(
          intake.screen(tx, channel, { ...record, kind: "message", attempt: 0, reason: undefined }),
          (screened): InboxRecord => {
            if ("ignored" in screened)
              return {
                ...record,
                message: { ...record.message, body: undefined },
                status: "refused",
                reason: screened.ignored
              }
            if (screened.kind !== "unscreened") return screened
            return {
              ...screened,
              attempt: record.attempt + 1,
              status: record.attempt + 1 < screeningAttempts ? "pending" : "failed"
            }
          }
        )
      )
    })

    const hosted: SideWork = (lane, _, record) => {
      const timeLeft = record.createdAt + limits.maxAgeMs - alarms.now()
      const isUnderWay = timeLeft > 0 && (inbox.hosted.has(record.id) || nodes() > 1)
      if (isUnderWay) return lane.rest(timeLeft)
      return change(lane, record, () =>
        Effect.succeed({ ...record, status: "failed", reason: "The host did not finish its own turn" })
      )
    }

    return { command, unscreened, hosted }
  })
