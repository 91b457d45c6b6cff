/** Takes one intent from wherever it stands to its end. The rules are in `schema/`; this carries them out. */
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import { type Call, nextCall } from "../../../schema/delivery/Call.js"
import { afterFailure, expired, provedUnsent, rung, stillUnresolved } from "../../../schema/delivery/FailurePolicy.js"
import type { Priority } from "../../../schema/delivery/Priority.js"
import * as Transitions from "../../../schema/delivery/Transitions.js"
import type { ChannelError } from "../../../schema/Failure.js"
import { refusedFilesNotice } from "../../../schema/FileNotice.js"
import {
  type DeliveredIntent,
  type DurableSendIntent as Intent,
  type IntentInDoubt,
  isSettled,
  type PendingIntent,
  postedIds,
  type SendingIntent
} from "../../../schema/Intent.js"
import { inSpan, type SpanOutcome } from "../telemetry/Spans.js"
import type { Journal, Step } from "./Journal.js"
import { requestFor } from "./Precedence.js"
import type { Transport } from "./Transport.js"
import { waitInLine } from "./WaitInLine.js"

export interface Delivery {
  readonly transport: Transport
  readonly journal: Journal
  readonly maxAgeMs: number
  /** The intent's priority as it is now, if a message that waits behind it can raise that. */
  readonly priority?: () => Priority
}

/** An intent that has a call to make, and none under way. */
type Waiting = PendingIntent | IntentInDoubt

const isOutage = (error: ChannelError) =>
  error.kind === "auth" || error.kind === "rate_limit" || (error.kind === "transient" && error.scope === "account")

/** The platform has answered, if only to say no. */
const isRefusal = (error: ChannelError) => !isOutage(error) && error.kind !== "transient" && error.kind !== "unknown"

/** Nobody waits to hear how an answer fared, so a file in it that is refused gives way to a notice. */
const noticeFor = Effect.fnUntraced(function* ({ channel }: Transport, intent: Intent, call: Call, why: string) {
  if (intent.turnId === undefined || call.op !== "send" || !call.unit.payload.attachments) return undefined
  yield* Effect.logWarning(`${channel.name} could not send a file of ${intent.id}: ${why}`)
  const body = { text: refusedFilesNotice(channel.settings, call.unit.payload), format: "plain" } as const
  const rendered = channel.call(() =>
    channel.adapter.render.units({ ...intent.message, body, attachments: undefined }, call.unit.index)
  )
  return (yield* Effect.orElseSucceed(rendered, () => []))[0]?.payload
})

const recordFailure = Effect.fnUntraced(function* (
  { transport, journal }: Delivery,
  intent: SendingIntent,
  call: Call,
  error: ChannelError
) {
  const jitter = yield* Random.next
  const rules = transport.rules(intent, call)
  const isFinal = afterFailure(intent, call, error, rules, transport.now(), jitter)._tag === "Failed"
  // An edit belongs to a message in the old chat, and cannot follow a move.
  const mayMove = isFinal && call.op === "send" && intent.replaces === undefined
  const successor = mayMove ? yield* transport.successor(intent.message.target, error) : undefined
  const notice = isFinal && !successor ? yield* noticeFor(transport, intent, call, error.message) : undefined
  return yield* journal.record(intent, (current, now) => {
    if (successor) return Transitions.readdressed(current, successor)
    const next = afterFailure(current, call, error, rules, now, jitter)
    if (notice && next._tag === "Failed")
      return { ...Transitions.replacedByNotice(current, notice, now), history: next.history }
    // After a cancel the preview's removal comes next, and it has tries of its own.
    return call.op !== "delete" && nextCall(next)?.op === "delete" ? { ...next, attempt: 0 } : next
  })
})

/** Makes a call whose claim is stored, and records its outcome. */
const makeCall = (delivery: Delivery, intent: SendingIntent, call: Call): Step => {
  const { transport, journal } = delivery
  // The claim took a commit, and in that time the chat may have been told to wait or a key may have lapsed.
  const now = transport.now()
  const isUnmarkedRepeat = intent.call.unknownAt !== undefined && !intent.call.marked
  const hasLapsed =
    isUnmarkedRepeat &&
    rung(Transitions.unclaimed(intent), call, transport.rules(intent, call), now)?.action !== "repeat"
  const started =
    hasLapsed || transport.isRemoved
      ? undefined
      : transport.pacer.start(requestFor(intent), transport.perform(intent, call, journal.readBlob))
  if (started === undefined) return journal.record(intent, Transitions.unclaimed)

  return Effect.matchEffect(started, {
    onSuccess: (part) => journal.record(intent, (current, at) => Transitions.succeeded(current, call, part, at)),
    onFailure: (error) => recordFailure(delivery, intent, call, error)
  })
}

/** The ladder's second rung: asks the platform whether the unit is there. */
const reconcile = Effect.fnUntraced(function* ({ transport, journal }: Delivery, intent: Waiting, call: Call) {
  const lookUp = transport.channel.adapter.send.reconcileUnknownSend
  if (lookUp === undefined || call.op === "delete") return intent
  const asking = transport.attempt(intent.message.target, () => lookUp(transport.context(intent, call), call.unit))
  const started = transport.pacer.start(requestFor(intent), asking)
  if (started === undefined) return intent
  const answer = yield* Effect.either(started)
  // The throttle now holds the lane, and a platform that is away has not failed to find anything.
  if (answer._tag === "Left" && isOutage(answer.left)) return intent
  const found = answer._tag === "Right" ? answer.right : undefined
  const rules = transport.rules(intent, call)
  return yield* journal.decide(intent, (current, now) => {
    if (found?.status === "sent") return Transitions.succeeded(current, call, found.part, now)
    return found?.status === "not_sent" ? provedUnsent(current, call, rules, now) : stillUnresolved(current)
  })
})

/** Undefined if the channel's bot is the one that the intent was stored for. Otherwise the step to take instead. */
const checkAccount = Effect.fnUntraced(function* ({ transport, journal }: Delivery, intent: Waiting) {
  const intended = yield* transport.intendedAccount(intent)
  const account = yield* Effect.either(transport.channel.account)
  if (intended === undefined) return undefined
  if (account._tag === "Right") {
    const { id } = account.right
    if (id === intended) return undefined
    return yield* journal.decide(intent, (current, now) => Transitions.misaddressed(current, intended, id, now))
  }
  // Until the platform says which bot the channel has, it may be another one.
  const now = transport.now()
  const { kind, message } = account.left
  yield* transport.observe(intent.message.target, account.left)
  return yield* journal.wait(intent, { until: now + 2000, failure: { kind, message, at: now } })
})

/** Waits until the next call is due and the platform's rate has room for it, and then claims and makes it. */
const tryCall = Effect.fnUntraced(function* (delivery: Delivery, intent: Waiting, call: Call) {
  const { transport, journal } = delivery
  const { throttle, pacer } = transport
  const { target } = intent.message
  const now = transport.now()
  const expiresAt = intent.queuedAt + delivery.maxAgeMs
  if (now >= expiresAt) return yield* journal.decide(intent, (current) => expired(current, call, now))

  const ladder =
    intent.call?.unknownAt === undefined ? undefined : rung(intent, call, transport.rules(intent, call), now)
  if (ladder?.action === "park") return yield* journal.decide(intent, Transitions.parked)
  if (ladder?.action === "skip") return yield* journal.decide(intent, (current) => Transitions.skipped(current, call))

  const dueAt = Math.max(intent.nextAttemptAt ?? 0, ladder?.at ?? 0)
  const request = requestFor(intent, delivery.priority?.())
  const delay = dueAt > now ? { until: dueAt, failure: intent.failure } : pacer.delay(request, now)
  if (delay) return yield* journal.wait(intent, { until: Math.min(delay.until, expiresAt), failure: delay.failure })
  if (!pacer.book(request, now)) return yield* waitInLine(delivery, intent, expiresAt)

  const { channel } = transport
  const stopped = yield* checkAccount(delivery, intent)
  if (stopped) return stopped
  // The platform may have told us to wait while it was asked which bot we are.
  if (throttle.held(target.id, transport.now()) || transport.channel !== channel) return intent
  if (ladder?.action === "reconcile") return yield* reconcile(delivery, intent, call)
  if (ladder?.action === "resend") {
    // Repeats are few, so none is spent on a platform that is not answering.
    const probe = yield* Effect.either(transport.attempt(target, () => transport.channel.adapter.probe))
    if (probe._tag === "Left" && !isRefusal(probe.left))
      return yield* journal.wait(intent, { until: transport.now() + 2000, failure: intent.failure })
  }
  const isMarked = ladder?.action === "resend"
  const claimed = yield* journal.decide(intent, (current, at) => Transitions.claimed(current, at, isMarked))
  return claimed._tag === "Sending" ? yield* makeCall(delivery, claimed, call) : claimed
})

const takeNextCall = (delivery: Delivery, intent: Waiting): Step => {
  const { journal } = delivery
  const draft = intent.liveState?.draft
  // A preview was posted and its response never stored, so it may be on screen. A native stream cannot be found again.
  if (draft?.triedAt !== undefined && intent.call === undefined) {
    const call: Call = { op: "draft", unit: draft.unit }
    const tried = { ...intent, attempt: 1, call: { firstAttemptAt: draft.triedAt } }
    return journal.decide(intent, (_, now) =>
      intent.liveState?.mode === "native"
        ? Transitions.skipped(intent, call)
        : Transitions.doubted(tried, call, "The response to a preview was lost", now)
    )
  }
  const call = nextCall(intent)
  // The journal ends an intent that has no call left.
  if (call === undefined) return journal.decide(intent, (current) => current)
  if (call.op === "keep") return journal.decide(intent, (current, now) => Transitions.succeeded(current, call, {}, now))
  return tryCall(delivery, intent, call)
}

/** An intent that is found `Sending` was left so by a process that ended during the call. */
const doubtCall = ({ journal }: Delivery, intent: SendingIntent): Step => {
  const call = nextCall({ ...intent, cancelRequested: undefined })
  return journal.decide(intent, (current, now) =>
    call ? Transitions.doubted(current, call, "The process ended during the call", now) : Transitions.unclaimed(current)
  )
}

/** Runs the adapter's hook that is due. One that fails is logged, and the message still counts as sent. */
const runHook = ({ transport: { channel }, journal }: Delivery, intent: DeliveredIntent): Step => {
  const name = intent._tag === "Committing" ? "afterSendSuccess" : "afterCommit"
  const { [name]: hook, afterCommit } = channel.adapter.send
  const afterCommitDue = (intent._tag === "Committing" && afterCommit !== undefined) || undefined
  return (hook ? channel.call(() => hook(intent.message, intent.receipt)) : Effect.void).pipe(
    Effect.catchAll(({ message }) =>
      Effect.logError(`The ${name} hook of ${intent.channel} failed for ${intent.id}: ${message}`)
    ),
    Effect.zipRight(journal.decide(intent, (current) => Transitions.committed(current, afterCommitDue)))
  )
}

const nextStep = (delivery: Delivery, intent: Intent): Step | undefined => {
  switch (intent._tag) {
    case "Pending":
    case "InDoubt":
      return takeNextCall(delivery, intent)
    case "Sending":
      return doubtCall(delivery, intent)
    case "Committing":
      return runHook(delivery, intent)
    case "Sent":
      return intent.afterCommitDue ? runHook(delivery, intent) : undefined
    case "Open":
    case "Parked":
    case "Failed":
    case "Cancelled":
      return undefined
  }
}

const spanOutcome = (intent: Intent): SpanOutcome => ({
  outcome: isSettled(intent) ? intent._tag.toLowerCase() : "waiting",
  isError: intent._tag === "Failed" || intent._tag === "Parked",
  attributes: {
    "postrider.platform_message_ids": postedIds(intent).slice(0, 20).join(",") || undefined,
    "error.type": intent._tag === "Sent" ? undefined : intent.failure?.kind
  }
})

/** `isClaimed` says that the intent comes straight from the commit that made it `Sending`, so its call is still to be made. */
export const deliver = (delivery: Delivery, first: Intent, isClaimed: boolean): Step => {
  const toEnd = (intent: Intent): Step => {
    // The intent of a removed channel waits as it is.
    const step = delivery.transport.isRemoved ? undefined : nextStep(delivery, intent)
    return step ? Effect.flatMap(step, toEnd) : Effect.succeed(intent)
  }
  const run = Effect.suspend(() => {
    const call = isClaimed ? nextCall(first) : undefined
    return call && first._tag === "Sending" ? Effect.flatMap(makeCall(delivery, first, call), toEnd) : toEnd(first)
  })
  return inSpan("send", run, () => ({
    channel: first.channel,
    chatId: first.message.target.id,
    parent: first.trace,
    attributes: { "postrider.intent_id": first.id },
    outcomeOf: spanOutcome
  }))
}
