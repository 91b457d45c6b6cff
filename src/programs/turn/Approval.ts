import * as Effect from "effect/Effect"
import type { StoreError } from "../../schema/Failure.js"
import { oneLine } from "../../schema/Identity.js"
import { answerId } from "../../schema/Inbox.js"
import { newIntent } from "../../schema/Intent.js"
import type { MessageBody } from "../../schema/Message.js"
import type { PermissionRequest } from "../../services/Agent.js"
import { shortCode } from "../../services/Pairing.js"
import { type Approval, approvalKey, approvals } from "../../services/receive/Approvals.js"
import { addressOf } from "../../services/receive/Notices.js"
import { insist } from "../../services/state/Retries.js"
import type { Transaction } from "../../services/state/Transaction.js"
import type { Turn } from "./Turn.js"

const outcomes = { approved: "Approved", denied: "Denied", expired: "Denied, since no one decided in time" }

const longestDetail = 3000

/** Asks in the chat whether the agent may go on, and waits for `/approve`, `/deny` or the timeout. */
export const askApproval: (turn: Turn, request: PermissionRequest) => Effect.Effect<"approved" | "denied", StoreError> =
  Effect.fnUntraced(function* (turn, request) {
    const { state, outbox, alarms, limits } = turn.services
    const { head } = turn
    const { scrub } = turn.route.channel
    const code = shortCode(6)
    const key = approvalKey(head.message, code)
    const title = oneLine(scrub(request.title)).slice(0, 500)
    const say = (tx: Transaction, step: string, body: MessageBody) =>
      Effect.map(
        outbox.compose(
          { ...addressOf(head, { kind: "system", reason: "approval" }), body: { ...body, format: "plain" } },
          `${answerId(head)}/${code}/${step}`
        ),
        (composed) => void outbox.add(tx, composed, newIntent(composed.message, tx.now, { turnId: head.id }))
      )

    const expiresAt = alarms.now() + limits.approvalTimeoutMs
    const approval: Approval = {
      code,
      title,
      turnId: head.id,
      startedAt: head.startedAt,
      requesterId: head.message.sender?.id,
      status: "open",
      expiresAt
    }
    const whole = scrub(request.detail ?? "")
    const detail =
      whole.length > longestDetail
        ? `${whole.slice(0, longestDetail)}… (${whole.length - longestDetail} more characters)`
        : whole
    const question = {
      text: [`The agent asks to: ${title}`, detail, `Reply /approve ${code} or /deny ${code}`]
        .filter(Boolean)
        .join("\n\n"),
      buttons: [
        { label: "Approve", command: `/approve ${code}`, style: "primary" },
        { label: "Deny", command: `/deny ${code}`, style: "danger" }
      ]
    } as const

    const changed = Effect.unsafeMakeLatch()
    let isLate = false
    const listener = () => changed.unsafeOpen()
    turn.listeners = (turn.listeners ?? new Set<() => void>()).add(listener)
    const callOff = alarms.set(limits.approvalTimeoutMs, () => {
      isLate = true
      listener()
    })
    const decided = Effect.gen(function* () {
      const isAsked = yield* turn.act((tx) =>
        Effect.zipRight(
          Effect.sync(() => tx.write(approvals, key, approval)),
          say(tx, "ask", question)
        )
      )
      while (isAsked && !isLate && (yield* insist(state.read(approvals, key)))?.status === "open") {
        yield* Effect.zipRight(changed.await, changed.close)
      }
    })
    // The agent has stopped waiting, though its turn goes on. A decision could now have no effect.
    const withdraw = () =>
      turn.isOver
        ? Effect.void
        : Effect.ignore(
            state.transact((tx) => Effect.sync(() => tx.write(approvals, key, { ...approval, status: "expired" })))
          )
    yield* Effect.ensuring(
      Effect.onInterrupt(decided, withdraw),
      Effect.sync(() => [callOff(), turn.listeners?.delete(listener)])
    )

    let status: keyof typeof outcomes = "expired"
    const isCurrent = yield* turn.act((tx) =>
      Effect.flatMap(tx.read(approvals, key), (stored = approval) => {
        status = stored.status === "open" ? "expired" : stored.status
        tx.write(approvals, key, { ...stored, status })
        return say(tx, "result", { text: `${outcomes[status]}: ${title}` })
      })
    )
    return isCurrent && outcomes[status] === outcomes.approved ? "approved" : "denied"
  })
