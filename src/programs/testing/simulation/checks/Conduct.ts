/** Bounds, and the grammar of events. */
import * as Arr from "effect/Array"
import { type Check, endOfRun, isMarked, postsByUnit, storedAt, trails } from "./Evidence.js"

export const bounds: Check = function* (history) {
  const { scenario, limits } = history
  if (history.stuck) yield history.stuck
  for (const { text } of history.of("log")) if (text.startsWith("Work on ")) yield `A worker crashed: ${text}`

  const runs = history.of("run")
  for (const run of runs) {
    const { turnId, sessionKey } = run.prompt
    const beside = runs.filter(
      (other) => other.life === run.life && other.index < run.index && endOfRun(history, other) > run.index
    )
    if (beside.length >= limits.concurrentTurns) yield `${turnId} ran past the limit of concurrent turns`
    if (beside.some(({ prompt }) => prompt.sessionKey === sessionKey))
      yield `${turnId} ran beside another in its session`
    if (runs.filter(({ prompt }) => prompt.turnId === turnId).length > limits.turnAttempts)
      yield `${turnId} ran too often`
  }

  for (const trail of trails(history)) {
    for (const posts of postsByUnit(trail)) {
      const tries = posts.filter((call) => call.outcome === "unknown" && !isMarked(trail, call)).length
      const refused = posts.filter(({ outcome, scope }) => outcome === "transient" && scope !== "account").length
      if (Math.max(tries, refused) > limits.sendAttempts * (trail.isRetried ? 2 : 1))
        yield `${trail.intent.id} was tried too often`
    }
  }

  const calls = history.of("call").filter(({ chatId, op }) => chatId !== undefined && op !== "fetchQuote")
  const isStoreSound = !scenario.faults.some(({ on }) => on === "commit") && scenario.storeLatencyMs === 0
  for (const told of calls.filter(({ outcome }) => outcome === "rate_limit")) {
    // A wait outlasts the process only once it is stored, and reaches other nodes only when they next look.
    const isKept =
      !scenario.nodes &&
      isStoreSound &&
      !scenario.steps.some((step) => step.do === "store_outage" || step.do === "crash")
    const early = calls.find(
      ({ at, chatId, life, intentId = "" }) =>
        // A call with a file is in the adapter's hands already while that reads its bytes.
        at > told.at + (history.intents.get(intentId)?.message.attachments ? 2 * scenario.storeLatencyMs : 0) &&
        at < told.at + (told.retryAfterMs ?? 0) &&
        (told.scope === "account" || chatId === told.chatId) &&
        (isKept || life === told.life)
    )
    if (early) yield `A ${early.op} did not wait for a rate limit`
  }
}

export const observers: Check = function* (history) {
  const published = history.of("task")
  if (history.scenario.hostileListeners && published.some(({ event }, index) => history.heard[index] !== event))
    yield "A listener missed events because of another"
}

export const grammar: Check = function* (history) {
  const runs = Arr.groupBy(history.of("task"), ({ life, event }) => `${event.turnId} (${life}, ${event.attempt})`)
  for (const [name, events] of Object.entries(runs)) {
    const { life, event, index } = Arr.lastNonEmpty(events)
    const types = events.map((each) => each.event.type).join(" ")
    const down = history.of("down").find((each) => each.life === life)
    // A node that has lost its lease can take the same attempt up again, without having been restarted.
    const last = history.scenario.nodes ? types.replace(/^(started( text_chunk| tool_call)* failed )+/, "") : types
    if (!/^started( text_chunk| tool_call)*( completed| failed| cancelled)?$/.test(last))
      yield `The events of ${name} were: ${types}`
    else if (down?.how === "stop" && !/(completed|failed|cancelled)$/.test(types)) yield `${name} had no terminal event`

    const record = history.of("inbox").findLast((each) => each.index < index && each.record.id === event.turnId)?.record
    const trail = trails(history).find(({ intent }) => intent.id === record?.intentId)
    const intent = trail && storedAt(trail, index)
    if (event.type === "cancelled" && (record?.status !== "cancelled" || record.reason !== event.reason))
      yield `${name} was said to be cancelled while it was ${record?.status}`
    if (event.type === "completed" && record?.status !== "silent" && intent?.status !== "sent")
      yield `${name} was said to be completed before its answer was sent`
    if (event.type === "failed" && intent?.status === "sent" && record?.status === "answered" && life === history.life)
      yield `${name} was said to have failed after its answer was sent`
  }
}
