/** The built-in commands. Each runs inside the commit that records it, so it acts at once and in order. */
import * as Effect from "effect/Effect"
import { parseCommand } from "../../schema/Command.js"
import type { CancelReason } from "../../schema/Events.js"
import type { StoreError } from "../../schema/Failure.js"
import { oneLine } from "../../schema/Identity.js"
import type { InboxRecord } from "../../schema/Inbox.js"
import { conversationKey } from "../../schema/Keys.js"
import { Access } from "../Access.js"
import type { OpenChannel } from "../Adapters.js"
import { ChannelIdentity } from "../ChannelIdentity.js"
import { Commands } from "../Commands.js"
import { Limits } from "../Limits.js"
import { markSeen, unseenRemarks } from "../Recent.js"
import { retired, storedSessions } from "../Sessions.js"
import { State } from "../State.js"
import type { Transaction } from "../state/Transaction.js"
import { type Approval, approvalKey, approvals } from "./Approvals.js"
import { stopExchange } from "./BotExchange.js"
import { Inbox } from "./Inbox.js"

export interface Invocation {
  readonly tx: Transaction
  readonly channel: OpenChannel
  readonly record: InboxRecord
  readonly args: string
}

/** Returns the reply, if there is one to give now. */
export type BuiltIn = (invocation: Invocation) => Effect.Effect<string | undefined, StoreError>

const help = [
  "/cancel (/stop): stop the answer that is being written",
  "/clear (/new, /reset): start a new session",
  "/approve, /deny: decide what the agent has asked to do",
  "/status: what this session is doing",
  "/who: who is answering",
  "/help: this list"
]

export const makeControl: Effect.Effect<
  ReadonlyMap<string, BuiltIn>,
  never,
  State | Inbox | Access | ChannelIdentity
> = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox
  const access = yield* Access
  const identities = yield* ChannelIdentity
  const commands = yield* Commands
  const limits = yield* Limits
  const queued = (sessionKey: string) => state.inbox.lane(sessionKey, 2 * limits.sessionBacklog)

  /** The turn is interrupted when its owner sees this commit, and not before. */
  const cancelIn = (
    tx: Transaction,
    sessionKey: string,
    reason: CancelReason,
    pick: (record: InboxRecord, front: InboxRecord) => boolean
  ) =>
    Effect.map(queued(sessionKey), (records) => {
      const [front] = records
      const picked = front ? records.filter((record) => pick(record, front)) : []
      for (const record of picked) inbox.put(tx, { ...record, status: "cancelled", reason }, record)
      return picked.length
    })

  const cancel: BuiltIn = Effect.fnUntraced(function* ({ tx, channel, record }) {
    const isFrontTurn = (each: InboxRecord, front: InboxRecord) =>
      each === front || (each.turnId !== undefined && each.turnId === front.turnId)
    const botSessions = channel.settings.allowBots ? yield* stopExchange(tx, record.message) : []
    let count = 0
    for (const key of new Set([record.sessionKey, ...botSessions])) {
      count += yield* cancelIn(
        tx,
        key,
        "cancel_command",
        (each, front) => each.message.sender?.isBot === true || (key === record.sessionKey && isFrontTurn(each, front))
      )
    }
    return count > 0 || botSessions.length > 0 ? "Cancelled." : "There is nothing to cancel."
  })

  const clear: BuiltIn = Effect.fnUntraced(function* ({ tx, record: { sessionKey, channel, message } }) {
    yield* cancelIn(tx, sessionKey, "clear", () => true)
    const session = yield* tx.read(storedSessions, sessionKey)
    if (session) tx.write(storedSessions, sessionKey, { ...retired(session), clearedAt: tx.now })
    const conversation = conversationKey(channel, message.target)
    markSeen(tx, conversation, sessionKey, yield* unseenRemarks(state, conversation, sessionKey))
    return "Cleared. The next message starts a new session."
  })

  const status: BuiltIn = ({ record }) =>
    Effect.map(queued(record.sessionKey), (records) => {
      const { identity, memoryScope } = identities.of(record.channel)
      const waiting = records.filter((each) => each.status === "pending").length
      const session = records.length > waiting ? "working" : "idle"
      return `Identity: ${identity.id}\nMemory: ${memoryScope.mode}\nSession: ${session}${waiting > 0 ? `, ${waiting} waiting` : ""}`
    })

  const who: BuiltIn = ({ record }) => {
    const { identity, memoryScope } = identities.of(record.channel)
    return Effect.succeed(`I am ${identity.displayName}.\nMemory namespace: ${memoryScope.namespace}`)
  }

  /** The turn that an approval belongs to, if it can still be decided. */
  const waitingTurn = (tx: Transaction, approval: Approval) =>
    Effect.map(state.inbox.get(approval.turnId), (turn) =>
      approval.status === "open" &&
      approval.expiresAt > tx.now &&
      turn?.status === "running" &&
      turn.startedAt === approval.startedAt
        ? turn
        : undefined
    )

  const onlyOpenCode = Effect.fnUntraced(function* ({ tx, record }: Invocation) {
    const known = (yield* state.scan(approvals, approvalKey(record.message), 10_000)).map(([, approval]) => approval)
    const open = yield* Effect.filter(
      known.filter((approval) => approval.status === "open"),
      (approval) => Effect.map(waitingTurn(tx, approval), Boolean)
    )
    const own = open.filter((approval) => approval.requesterId === record.message.sender?.id)
    return own.length === 1 ? own : open
  })

  const decide = (status: "approved" | "denied"): BuiltIn =>
    Effect.fnUntraced(function* (invocation) {
      const { tx, channel, record, args } = invocation
      const { message } = record
      const candidates =
        args === "" ? yield* onlyOpenCode(invocation) : [{ code: oneLine(args).slice(0, 32).toUpperCase(), title: "" }]
      if (candidates.length > 1)
        return ["Say which one, by its code:", ...candidates.map(({ code, title }) => `${code}: ${title}`)].join("\n")
      if (candidates[0] === undefined) return "Nothing is waiting for approval."
      const key = approvalKey(message, candidates[0].code)
      const approval = yield* tx.read(approvals, key)
      if (approval?.status === "approved" || approval?.status === "denied")
        return "That request has already been decided."
      const turn = approval && (yield* waitingTurn(tx, approval))
      if (!approval || !turn) return "That request has expired."
      const verdict = yield* Effect.exit(
        access.admit({ kind: "approval", message, settings: channel.settings, requesterId: approval.requesterId })
      )
      if (verdict._tag === "Failure") return "I could not check whether you may decide this. Please try again."
      if (verdict.value.kind !== "admit")
        return (verdict.value.kind === "refuse" && verdict.value.notice) || "You cannot decide this."
      // The turn says "Approved" once it has acted on this, so that is never said of a turn that has ended.
      tx.write(approvals, key, { ...approval, status, decidedBy: message.sender?.id })
      inbox.lanes.wake(tx, turn.sessionKey)
      return undefined
    })

  const list = [...help]
  const builtIns = new Map<string, BuiltIn>(
    Object.entries({
      cancel,
      stop: cancel,
      clear,
      new: clear,
      reset: clear,
      status,
      who,
      approve: decide("approved"),
      deny: decide("denied"),
      help: () => Effect.succeed(list.join("\n"))
    })
  )
  for (const { name, description } of commands) {
    if (parseCommand(`/${name}`)?.name === name && !builtIns.has(name)) list.push(`/${name}: ${description}`)
    else
      yield* Effect.logWarning(`The command /${name} will never run: its name is built in, or not one lower-case word`)
  }
  return builtIns
})
