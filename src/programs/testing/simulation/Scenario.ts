/** What one history is made of. It is plain data, so that a failing one can be shrunk and printed. */
import type { ChannelSettingsInput } from "../../../schema/Config.js"
import type { MessageTarget } from "../../../schema/Message.js"
import type { LimitValues } from "../../../services/Limits.js"
import type { QaFault, QaOptions } from "../qa/QaPlatform.js"

/** The channel's credential, which people, agents, hosts and errors all let slip. */
export const secret = "s3cr3t-0f-the-b0t"

/** The agent that a `reroute` leads to. It is the default one under another name. */
export const secondAgent = "second"

/** How long the platform's late calls may take to land, and so what its adapter declares. */
export const settleMs = 3000

/** A rate limit that outlasts anything else in a history. */
export const longHoldMs = 4 * 3_600_000

/** One thing that the agent does. A number is a pause, in milliseconds. */
export type Move = number | "words" | "paragraph" | "pages" | "secret" | "tool" | "approval" | "file"

/** How a run ends. A `deaf` agent hangs and ignores a cancel; a `flaky` one dies on its first run only. */
export type Finale = "answer" | "silence" | "fail" | "lose_session" | "flaky" | "die" | "hang" | "deaf"

export interface Question {
  readonly do: "say"
  readonly id: string
  readonly from: "ann" | "bob" | "stranger" | "robot"
  readonly target: MessageTarget
  readonly text: string
  readonly mentioned: boolean
  readonly moves: ReadonlyArray<Move>
  readonly finale: Finale
  /** The agent runs its tools as steps, and says and asks the same in every run. */
  readonly usesSteps?: boolean | undefined
}

/** A host's message, which it sends under one key until it has an outcome, and then changes. */
export interface Post {
  readonly do: "post"
  readonly id: string
  readonly target: MessageTarget
  readonly via: "send" | "twice" | "live"
  readonly words: number
  readonly leaks: boolean
  /** A number is an edit to that many words. */
  readonly changes: ReadonlyArray<number | "delete" | "reuse_key">
}

/** What a host does to the channels while the gateway runs. */
export type ChannelChange =
  /** The channel is away for `ms`. */
  | { readonly do: "remove_channel"; readonly ms: number; readonly waiting: "keep" | "cancel" }
  /** It gets settings that differ in nothing that matters, so that its adapter is made anew. */
  | { readonly do: "replace_channel" }
  /** Another tenant is there for `ms`, whose token is what somebody says in the first channel. */
  | { readonly do: "add_tenant"; readonly ms: number }

export type Action =
  | Question
  | Post
  | ChannelChange
  /** `withdraw` cancels whatever the host has under way. */
  | { readonly do: "redeliver" | "withdraw" }
  /** From now on the channel's messages are routed to the other of two agents. */
  | { readonly do: "reroute" }
  /** `stop` is an orderly shutdown. `pause` freezes the process, and `rewind` sets its wall clock back. */
  | { readonly do: "crash" | "stop" | "pause" | "rewind"; readonly ms: number }
  /** `cut_off` keeps one node of a cluster from the store. */
  | { readonly do: "cut_off"; readonly ms: number }
  | { readonly do: "outage" | "revoke" | "store_outage"; readonly ms: number }

/** A step waits for the next `cue` if it has one, which brings it close to what the gateway is doing, and then `afterMs`. */
export type Step = Action & {
  readonly cue?: "commit" | "call" | "fault" | undefined
  readonly afterMs: number
  /** The node of a cluster that it happens to, or that the host calls. The first if absent. */
  readonly node?: number | undefined
}

export type Crash = "crash_before" | "crash_after"

/**
 * What goes wrong with the `at`th commit, read or platform call. A `lost` commit is made, and reported as failed.
 * `times` repeats it: for the same commit when that is tried again, or for the calls that follow.
 */
export type Fault = { readonly at: number } & (
  | { readonly on: "commit"; readonly what: Crash | "fail" | "lost"; readonly times?: number }
  | { readonly on: "read"; readonly what: "fail"; readonly times?: never }
  | { readonly on: "call"; readonly what: Crash | QaFault; readonly times: number }
)

export interface Scenario {
  readonly seed: number
  /** The gateway is a cluster of this many nodes. A lone one if absent. */
  readonly nodes?: number | undefined
  readonly platform: QaOptions
  readonly settings: ChannelSettingsInput
  readonly limits: Partial<LimitValues>
  /** How many operations a fiber runs before it gives way. */
  readonly slice: number
  /** The longest that the store takes to act, and then to answer. */
  readonly storeLatencyMs: number
  readonly downMs: number
  readonly hostileListeners: boolean
  /** At the end, an operator retries every failed and parked intent. */
  readonly operatorRetries: boolean
  /** People say yes when they are asked whether an interrupted turn should go on. */
  readonly goesOn?: boolean | undefined
  /** The adapter has `afterSendSuccess` and `afterCommit` hooks. */
  readonly hooks: boolean
  readonly steps: ReadonlyArray<Step>
  readonly faults: ReadonlyArray<Fault>
}

/** Whether the settings that every scenario has let a message in. It is worked out apart from the rules under test. */
export const isWelcome = ({ from, target, mentioned, text }: Question): boolean =>
  (from === "ann" || from === "bob") &&
  target.id !== "unlisted" &&
  (target.kind === "direct" || mentioned || text.startsWith("/"))

/** Text in which no word comes twice, so that a loss or a repeat shows. */
export const wordsOf = (name: string, count: number): string =>
  Array.from({ length: count }, (_, index) => `${name}w${index}`).join(" ")
