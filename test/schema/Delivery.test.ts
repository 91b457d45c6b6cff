/** The pure rules of a delivery, driven by generated answers from a platform. */
import { FastCheck as fc, Schema } from "effect"
import { expect, it } from "vitest"
import { callName, nextCall } from "../../src/schema/delivery/Call.js"
import {
  afterFailure,
  backoffMs,
  provedUnsent,
  rung,
  stillUnresolved
} from "../../src/schema/delivery/FailurePolicy.js"
import { sealed } from "../../src/schema/delivery/Finalization.js"
import * as Interventions from "../../src/schema/delivery/Interventions.js"
import * as Transitions from "../../src/schema/delivery/Transitions.js"
import { ChannelError, DeliveryFailureKind } from "../../src/schema/Failure.js"
import { DurableSendIntent, isSettled, newIntent } from "../../src/schema/Intent.js"

const seeded = { seed: 7, numRuns: 400 }
const message = { id: "i", channel: "qa", direction: "outbound", target: { kind: "direct", id: "chat" } }
const reread = (intent) => Schema.decodeUnknownSync(DurableSendIntent)(JSON.parse(JSON.stringify(intent)))

const stories = fc.record({
  kinds: fc.array(fc.constantFrom("text", "text", "media"), { minLength: 1, maxLength: 4 }),
  atomicity: fc.constantFrom("all_or_retry_remaining", "best_effort_parts"),
  previews: fc.nat(3),
  rules: fc.record({
    keyWindowMs: fc.constantFrom(0, 2000, Number.POSITIVE_INFINITY),
    canReconcile: fc.boolean(),
    freshSendFallback: fc.boolean(),
    onUnknown: fc.constantFrom("resend", "park")
  }),
  /** What the platform says to each call in turn. After these it takes every call. */
  answers: fc.array(
    fc.constantFrom("ok", "ok", "unknown", "landed", "landed", "transient", ...DeliveryFailureKind.literals),
    { maxLength: 30, size: "max" }
  )
})

const begin = ({ kinds, atomicity, previews }) => {
  let open = { ...newIntent(message, 0, {}), liveState: { mode: "partial", canFinalizeInPlace: true } }
  for (let index = 0; index < previews; index++)
    open = Transitions.previewPosted(open, { platformMessageId: `p${index}` }, 0)
  const units = kinds.map((kind, index) => ({
    index,
    kind,
    required: kind === "text",
    payload: { text: `*${index}*`, plain: `${index}` }
  }))
  return sealed(
    open,
    message,
    { units, atomicity, idempotencyKey: "i" },
    { text: {}, live: { edit: true, delete: true } },
    0
  )
}

/** Follows the rules to the end, reading the intent back from its JSON at every step. */
const deliver = (story) => {
  const rules = { ...story.rules, fingerprint: "f", sendAttempts: 4, resends: 3, reconciliations: 2 }
  const answers = [...story.answers]
  const posts = []
  const calls = []
  let now = 0
  const step = (intent) => {
    const call = nextCall(intent)
    const name = callName(intent, call)
    const ladder = rung(intent, call, rules, now)
    if (ladder?.action === "park") return Transitions.parked(intent, now)
    if (ladder?.action === "skip") return Transitions.skipped(intent, call)
    const due = Math.max(intent.nextAttemptAt ?? 0, ladder?.at ?? 0)
    if (due > now) {
      now = due
      return intent
    }
    const answer = answers.shift() ?? "ok"
    const earlier = posts.findLast((post) => post.name === name)
    if (ladder?.action === "reconcile") {
      if (answer !== "ok") return stillUnresolved(intent)
      return earlier
        ? Transitions.succeeded(intent, call, { platformMessageId: name }, now)
        : provedUnsent(intent, call, rules, now)
    }
    const claimed = Transitions.claimed(intent, now, ladder?.action === "resend")
    calls.push({ call, receipted: intent.partialReceipt?.parts.map(({ index }) => index) ?? [] })
    const isIgnored = earlier && now - earlier.at < rules.keyWindowMs
    if ((answer === "ok" || answer === "landed") && call.op === "send" && !isIgnored)
      posts.push({ name, at: now, index: call.unit.index, isCopy: earlier !== undefined, marked: claimed.call.marked })
    if (answer === "ok")
      return Transitions.succeeded(claimed, call, call.op === "send" ? { platformMessageId: name } : {}, now)
    return afterFailure(
      claimed,
      call,
      new ChannelError({ kind: answer === "landed" ? "unknown" : answer, message: answer }),
      rules,
      now,
      0.5
    )
  }
  let intent = begin(story)
  for (let steps = 0; !isSettled(intent); steps++) {
    if (steps > 200) throw new Error("The delivery does not end")
    intent = reread(Transitions.concluded(step(intent), now, false))
  }
  return { intent, posts, calls }
}

const runs = fc.sample(stories, seeded).map((story) => ({ story, ...deliver(story) }))
const always = (name, holds) => it(name, () => expect(runs.find((run) => !holds(run))).toBeUndefined())

it("the stories reach every ending, and copies", () => {
  expect(new Set(runs.map(({ intent }) => intent.status))).toEqual(new Set(["sent", "failed", "unknown_after_send"]))
  expect(runs.some(({ posts }) => posts.some(({ isCopy }) => isCopy))).toBe(true)
})

always("a part with a receipt is never sent again", ({ calls }) =>
  calls.every(({ call, receipted }) => !receipted.includes(call.unit?.index))
)

always("parts are posted in order", ({ posts }) => posts.every(({ index }, at) => index >= (posts[at - 1]?.index ?? 0)))

always("every copy is marked, there are three at most, and none with park", ({ story, posts }) =>
  posts.every(
    ({ isCopy, marked, name }) =>
      !isCopy ||
      (marked && story.rules.onUnknown === "resend" && posts.filter((post) => post.name === name).length <= 4)
  )
)

always("whatever was posted has a receipt, or is recorded as in doubt", ({ intent, posts }) =>
  posts.every(
    ({ name, index }) =>
      (intent.receipt ?? intent.partialReceipt)?.platformMessageIds.includes(name) ||
      intent.mayHaveSent?.includes(index)
  )
)

always(
  "a sent intent has a receipt for every part that it needs",
  ({ intent: { status, batch, receipt } }) =>
    status !== "sent" ||
    batch.units.every(
      ({ index, required }) =>
        (batch.atomicity === "best_effort_parts" && !required) || receipt.parts.some((part) => part.index === index)
    )
)

always(
  "each preview of a sent intent is either in its receipt or removed, never both",
  ({ intent, calls }) =>
    intent.status !== "sent" ||
    (intent.liveState.receipt?.platformMessageIds ?? []).every(
      (id) =>
        intent.receipt.platformMessageIds.includes(id) !==
        calls.some(({ call }) => call.op === "delete" && call.part.platformMessageId === id)
    )
)

always("what is sent can be neither cancelled nor retried, and anything else can", ({ intent }) =>
  [Interventions.cancelled(intent, 0), Interventions.retried(intent, 0)].every(
    (next) => (next === undefined) === (intent.status === "sent")
  )
)

it("backoff stays between a quarter of a second and a minute, and never shrinks", () =>
  fc.assert(
    fc.property(fc.nat(2000), fc.double({ min: 0, max: 0.999, noNaN: true }), (attempt, jitter) => {
      const ms = backoffMs(attempt, jitter)
      return ms >= 250 && ms <= 60_000 && backoffMs(attempt + 1, jitter) >= ms
    }),
    seeded
  ))
