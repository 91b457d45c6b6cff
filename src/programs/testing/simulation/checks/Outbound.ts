/** The guarantees about messages that go out. */
import { isSettled } from "../../../../schema/Intent.js"
import { conversationKey } from "../../../../schema/Keys.js"
import type { Entry, History } from "../History.js"
import { longHoldMs } from "../Scenario.js"
import { type Check, isInDoubt, isMarked, isPost, postsByUnit, storedAt, type Trail, trails } from "./Evidence.js"

export const intentFirst: Check = function* (history) {
  for (const { op, intentId } of history.of("call"))
    if (intentId !== undefined && !history.intents.has(intentId)) yield `A ${op} was made for no intent: ${intentId}`
  for (const trail of trails(history)) {
    const { intent, versions, calls } = trail
    for (const call of calls.filter(({ op }) => op === "send")) {
      const stored = storedAt(trail, call.index)
      const isClaimed = call.isPreview
        ? stored?.liveState?.draft !== undefined
        : stored?.status === "sending" && stored.batch !== undefined && stored.unit === call.unit
      if (!isClaimed) yield `${intent.id} was sent before that was stored`
      if (call.isPreview) continue
      const receipts = versions.filter(({ index }) => index < call.index).map((each) => each.intent.partialReceipt)
      if (receipts.some((receipt) => receipt?.parts.some(({ index }) => index === call.unit)))
        yield `A part of ${intent.id} was sent again after its receipt`
    }
    for (const posts of postsByUnit(trail)) {
      const first = posts.find(({ outcome }) => outcome === "ok")
      if (first && posts.some(({ index, life }) => index > first.index && life === first.life))
        yield `A part of ${intent.id} was sent again by a process that had its receipt`
    }
    const ran = new Set(history.of("hook").flatMap(({ name, intentId }) => (intentId === intent.id ? name : [])))
    if (history.scenario.hooks && intent.status === "sent" && ran.size < 2) yield `A hook never ran for ${intent.id}`
    const batches = versions.flatMap((each) => each.intent.batch ?? [])
    if (batches.some((batch) => batch !== batches[0] && JSON.stringify(batch) !== JSON.stringify(batches[0])))
      yield `The batch of ${intent.id} changed`
  }
  for (const { intentId, isReuse, result } of history.of("result")) {
    const stored = history.intents.get(intentId)?.receipt?.platformMessageIds.join()
    if (isReuse && !(typeof result === "string" && result.startsWith("conflict")))
      yield `Other content under ${intentId} was no conflict`
    if (!isReuse && typeof result !== "string" && result.platformMessageIds.join() !== stored)
      yield `The caller of ${intentId} got a receipt that is not the stored one`
  }
}

/** How many tries were stored as begun. A crash can use one up without the platform seeing it. */
const claims = ({ versions }: Trail, before: number) =>
  versions.filter(({ index, intent }) => index < before && intent.status === "sending").length

/** Whether the rungs above the last one were closed to a call. */
const isOnLastRung = (history: History, trail: Trail, call: Entry<"call">): boolean => {
  const { platform } = history.scenario
  if (platform.kind === "reconcilable")
    return (
      trail.calls.filter(({ op, outcome }) => op === "reconcile" && outcome !== "ok").length >=
      history.limits.reconciliations
    )
  const window = platform.capabilities?.delivery?.idempotencyWindowMs ?? Number.POSITIVE_INFINITY
  // A key's window counts from when its first try was decided, which a slow commit puts well before the call.
  const first = trail.versions.find(({ intent }) => intent.status === "sending")
  const decided = (storedAt(trail, call.index)?.updatedAt ?? 0) - (first?.intent.updatedAt ?? 0)
  const waited = Math.max(decided, call.at - (first?.at ?? 0))
  return platform.kind === "neither" || claims(trail, call.index) >= history.limits.sendAttempts || waited > window / 2
}

/** Whether the history holds a cause for an intent not having been sent. */
const isExplained = (history: History, trail: Trail): boolean => {
  const { intent, calls, versions } = trail
  const hasTriedAll = claims(trail, history.length) >= history.limits.sendAttempts
  if (intent.parked) {
    const marked = versions.filter((each) => each.intent.status === "sending" && each.intent.call?.marked).length
    const last = { op: "send", index: history.length, at: versions.at(-1)?.at ?? 0, life: 0 } as const
    const mayPark = history.scenario.settings.onUnknown === "park" || marked >= history.limits.resends
    return hasTriedAll || (mayPark && isOnLastRung(history, trail, last))
  }
  if (intent.status !== "failed") return true
  if (intent.failure?.expired) return intent.failure.at - intent.queuedAt >= history.limits.maxAgeMs
  const refusals = new Set<unknown>(["permission", "not_found", "invalid_payload", "conflict"])
  return hasTriedAll || calls.some(({ outcome }) => refusals.has(outcome))
}

export const ladder: Check = function* (history) {
  const { platform, settings } = history.scenario
  for (const trail of trails(history)) {
    const { intent, isRetried } = trail
    if (!isSettled(intent)) yield `${intent.id} is still ${intent.status}`
    else if (!isExplained(history, trail)) yield `${intent.id} was given up for no cause: ${intent.failure?.message}`
    for (const posts of postsByUnit(trail)) {
      const marked = posts.filter((call) => isMarked(trail, call))
      const unmarked = posts.filter((call) => !marked.includes(call))
      if (new Set(unmarked.flatMap(({ messageId }) => messageId ?? [])).size > 1)
        yield `A part of ${intent.id} was posted twice with no note`
      if (platform.kind === "neither" && unmarked.slice(0, -1).some(isInDoubt))
        yield `A part of ${intent.id} was replayed blindly`
      if (marked.length > 0 && settings.onUnknown === "park" && !isRetried) yield `${intent.id} was resent, not parked`
      if (marked.filter(isInDoubt).length > history.limits.resends * (isRetried ? 2 : 1))
        yield `${intent.id} was resent too often`
      if (marked.some((call) => !isOnLastRung(history, trail, call))) yield `${intent.id} skipped a rung of the ladder`
      if (posts.some(isInDoubt) && !intent.mayHaveSent?.includes(posts[0].unit ?? -1))
        yield `That a part of ${intent.id} may have been sent is not on record`
    }
  }
}

export const orderAndAddress: Check = function* (history) {
  const all = trails(history)
  const conversationOf = ({ message }: Trail["intent"]) => conversationKey("qa", message.target)
  const queuedAt = ({ versions }: Trail) => versions.find(({ intent }) => intent.batch)?.index ?? 0
  const latest = new Map<string, readonly [queued: number, unit: number]>()
  for (const call of history.of("call").filter((each) => !each.isPreview && each.unit !== undefined)) {
    const trail = all.find(({ calls }) => calls.includes(call))
    if (trail === undefined || history.of("retry").some(({ index }) => index < call.index)) continue
    const conversation = conversationOf(trail.intent)
    const [queued, unit] = latest.get(conversation) ?? [0, 0]
    if (queuedAt(trail) < queued || (queuedAt(trail) === queued && (call.unit ?? 0) < unit))
      yield `${trail.intent.id} went out of order`
    latest.set(conversation, [queuedAt(trail), call.unit ?? 0])
  }

  const begun = new Map<string, number>()
  for (const { prompt } of history.hasOwnAccess ? [] : history.of("run")) {
    const place = history.inbound.indexOf(history.records.get(prompt.turnId)?.message.id ?? "")
    if (place < (begun.get(prompt.sessionKey) ?? 0)) yield `${prompt.turnId} was run out of order`
    begun.set(prompt.sessionKey, place)
  }

  for (const { intentId, target } of history.screen) {
    const step = history.scenario.steps.find((each) => "id" in each && new RegExp(`/${each.id}(\\D|$)`).test(intentId))
    // A press of "Yes" is no step, and is answered if it comes too late.
    const press = history.records.get(history.intents.get(intentId)?.turnId ?? "")?.message
    const wanted = step && "target" in step ? step.target : press?.target
    if (target.id !== wanted?.id || target.threadId !== wanted.threadId) yield `${intentId} went to another address`
  }

  const longHolds = history.of("call").filter(({ retryAfterMs }) => retryAfterMs === longHoldMs)
  const isPaused = history.scenario.steps.some((step) => step.do === "pause" && step.ms > longHoldMs)
  for (const trail of isPaused ? [] : all.filter(({ isRetried }) => !isRetried)) {
    const took = (trail.versions.at(-1)?.at ?? 0) - (trail.versions.find(({ intent }) => intent.batch)?.at ?? 0)
    const isHeld = longHolds.some(
      ({ chatId }) => (chatId ?? trail.intent.message.target.id) === trail.intent.message.target.id
    )
    if (took > longHoldMs / 2 && !isHeld && trail.calls.some(isPost)) yield `${trail.intent.id} was held up for hours`
  }
}
