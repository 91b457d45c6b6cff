import type { MessageTarget } from "../../../schema/Message.js"
import type { QaFault, QaOptions } from "../qa/QaPlatform.js"
import { Dice } from "./Dice.js"
import {
  type Action,
  type ChannelChange,
  type Fault,
  longHoldMs,
  type Move,
  type Post,
  type Question,
  type Scenario,
  type Step,
  secret,
  settleMs
} from "./Scenario.js"

const room: MessageTarget = { kind: "group", id: "room" }
const thread: MessageTarget = { kind: "thread", id: "room", threadId: "topic" }
const direct = (id: string): MessageTarget => ({ kind: "direct", id })

const pause = (dice: Dice) =>
  dice.pick(0, dice.below(60), dice.below(300), dice.below(1500), dice.below(1500), dice.below(6000))

const timing = (dice: Dice): Pick<Step, "cue" | "afterMs"> =>
  dice.chance(0.5)
    ? { afterMs: pause(dice) }
    : { cue: dice.pick("commit", "call", "fault", "fault"), afterMs: dice.pick(0, dice.below(60)) }

const move = (dice: Dice): ReadonlyArray<Move> => [
  dice.pick("words", "words", "words", "paragraph", "paragraph", "pages", "secret", "tool", "approval", "file"),
  pause(dice)
]

const question = (dice: Dice, id: string, home: MessageTarget): Question => {
  const isUsual = dice.chance(0.7)
  const from = isUsual ? "ann" : dice.pick("ann", "bob", "bob", "stranger", "robot")
  const command = dice.pick("/cancel", "/cancel", "/clear", "/approve", "/approve", "/deny", "/status", "/roll")
  const isCommand = id !== "m0" && dice.chance(0.25)
  return {
    do: "say",
    id,
    from,
    target: isUsual ? home : dice.pick(direct(from), room, thread, { kind: "group", id: "unlisted" }),
    text: isCommand ? command : `ask-${id}-${dice.chance(0.1) ? secret : "please"}`,
    mentioned: dice.chance(0.9),
    moves: isCommand ? [] : dice.some(1, 3, () => move(dice)).flat(),
    finale: dice.chance(0.7) ? "answer" : dice.pick("silence", "fail", "lose_session", "flaky", "die", "hang", "deaf")
  }
}

const post = (dice: Dice, id: string, home: MessageTarget): Post => ({
  do: "post",
  id,
  target: dice.pick(home, home, direct("bob")),
  via: dice.pick("send", "send", "twice", "live"),
  words: dice.pick(3, 3, 40),
  leaks: dice.chance(0.2),
  changes: dice.some(0, 2, () => dice.pick<Post["changes"][number]>(2, 2, 40, "delete", "reuse_key"))
})

const upset = (dice: Dice): Action => {
  const kind = dice.pick("redeliver", "crash", "stop", "pause", "rewind", "outage", "revoke", "store_outage")
  if (kind === "redeliver") return { do: kind }
  return { do: kind, ms: kind === "pause" ? dice.pick(2000, 90_000, 90_000_000) : dice.pick(50, 2000, 15_000) }
}

const callFault = (dice: Dice): QaFault =>
  dice.pick<QaFault>(
    { kind: "unknown" },
    { kind: "unknown", lands: true },
    { kind: "unknown", lands: true, delayMs: dice.pick(pause(dice), 10 * longHoldMs) },
    { kind: "unknown", lands: { afterMs: dice.below(settleMs) } },
    { delayMs: pause(dice) },
    { kind: "transient", delayMs: pause(dice) },
    { kind: "rate_limit", retryAfterMs: dice.pick(300, 4000), scope: dice.pick("chat", "account") },
    dice.pick<QaFault>(
      { kind: "rate_limit", retryAfterMs: longHoldMs },
      { kind: dice.pick("permission", "invalid_payload", "not_found", "conflict", "auth") }
    )
  )

const fault = (dice: Dice, steps: number): Fault => {
  const on = dice.pick("commit", "commit", "commit", "read", "call", "call", "call")
  if (on === "read") return { on, at: dice.below(6 + 5 * steps), what: "fail" }
  if (on === "commit") {
    const what = dice.pick("crash_before", "crash_after", "fail", "lost", "lost", "lost")
    return { on, at: dice.below(2 + 4 * steps), what, times: dice.pick(1, 5) }
  }
  const at = dice.below(1 + 2 * steps)
  if (dice.chance(0.25)) return { on, at, what: dice.pick("crash_before", "crash_after"), times: 1 }
  const what = callFault(dice)
  return { on, at, what, times: what.retryAfterMs === longHoldMs ? 1 : dice.pick(1, 1, 1, 1, 2, 3, 9) }
}

const platform = (dice: Dice): QaOptions => ({
  kind: dice.pick("keyed", "reconcilable", "neither"),
  ackPolicy: dice.chance(0.1) ? { kind: "after-durable-send" } : { kind: "after-record" },
  capabilities: {
    text: { maxLength: 200 },
    live: { edit: true, delete: true, nativeStream: true, staleAfterMs: dice.pick(undefined, undefined, 1500) },
    delivery: { settleMs, idempotencyWindowMs: dice.pick(undefined, 60_000) },
    pacing: dice.pick(undefined, undefined, { chat: [{ count: 3, perMs: 2000 }], account: [{ count: 4, perMs: 1000 }] })
  }
})

const channelChange = (dice: Dice): ChannelChange => {
  const ms = dice.pick(0, 50, 2000, 15_000)
  return dice.pick<ChannelChange>(
    { do: "remove_channel", ms, waiting: "keep" },
    { do: "remove_channel", ms, waiting: dice.pick("keep", "cancel") },
    { do: "replace_channel" },
    { do: "add_tenant", ms }
  )
}

/** In some histories, changes of the channels come between the steps. */
const withChannelChanges = (dice: Dice, steps: ReadonlyArray<Step>): ReadonlyArray<Step> =>
  dice.chance(0.35)
    ? steps.flatMap((step) => (dice.chance(0.4) ? [step, { ...channelChange(dice), ...timing(dice) }] : [step]))
    : steps

const withReroutes = (dice: Dice, steps: ReadonlyArray<Step>): ReadonlyArray<Step> =>
  dice.chance(0.25)
    ? steps.flatMap((step): Array<Step> => (dice.chance(0.4) ? [step, { do: "reroute", ...timing(dice) }] : [step]))
    : steps

/** The scenario of a seed. Most of its traffic is in one conversation, where things get in each other's way. */
export const generate = (seed: number): Scenario => {
  const dice = new Dice(seed, 1)
  const home = dice.pick(direct("ann"), direct("ann"), room, thread)
  let hasPosted = false
  const action = (index: number): Action => {
    if (index > 0 && dice.chance(0.2)) return upset(dice)
    if (hasPosted && dice.chance(0.2)) return { do: "withdraw" }
    const posts = dice.chance(0.2)
    hasPosted ||= posts
    return posts ? post(dice, `p${index}`, home) : question(dice, `m${index}`, home)
  }
  const lasting = new Dice(seed, 7)
  const steps = dice
    .some(2, 9, (index) => ({ ...action(index), ...timing(dice) }))
    .map((step) => (step.do === "say" ? { ...step, usesSteps: lasting.chance(0.3) } : step))
  return {
    seed,
    platform: platform(dice),
    settings: {
      senderPolicy: dice.pick("allowlist", "pairing"),
      allowedUsers: ["ann", "bob", "robot"],
      groupPolicy: "allowlist",
      groups: { room: {} },
      sessionScope: dice.pick("user", "user", "thread", "single"),
      dispatchMode: dice.pick("collect", "followup", "steer"),
      streaming: dice.pick("partial", "partial", "block", "progress", "native", "off"),
      onUnknown: dice.pick("resend", "park"),
      typing: dice.chance(0.2),
      turnTimeout: "20 seconds"
    },
    limits: { approvalTimeoutMs: 4000, ...(dice.chance(0.15) ? { concurrentTurns: 1, sessionBacklog: 2 } : {}) },
    slice: dice.pick(2048, 2048, 10 + dice.below(60)),
    storeLatencyMs: dice.pick(0, 10, 60, 400),
    downMs: dice.pick(0, 500, 10_000, 100_000),
    hostileListeners: dice.chance(0.02),
    operatorRetries: dice.chance(0.5),
    goesOn: lasting.chance(0.7),
    hooks: dice.chance(0.2),
    steps: withReroutes(new Dice(seed, 12), withChannelChanges(new Dice(seed, 11), steps)),
    faults: dice.some(0, 8, () => fault(dice, steps.length))
  }
}
