/** All that happened in one run, in order, as the store, the platform, the agent and the host each saw it. */
import type { ChannelTaskLifecycleEvent, DeliveryEvent } from "../../../schema/Events.js"
import type { DeliveryFailureKind } from "../../../schema/Failure.js"
import type { InboxRecord } from "../../../schema/Inbox.js"
import type { DurableSendIntent } from "../../../schema/Intent.js"
import type { Prompt } from "../../../schema/Prompt.js"
import type { MessageReceipt } from "../../../schema/Receipt.js"
import { defaultLimits, type LimitValues } from "../../../services/Limits.js"
import type { QaCall, QaMessage } from "../qa/QaPlatform.js"
import type { Scenario } from "./Scenario.js"

/** A platform call. `outcome` is what the gateway heard of it, and is absent if it heard nothing. */
export interface CallFacts extends Omit<QaCall, "at"> {
  outcome?: "ok" | DeliveryFailureKind
  retryAfterMs?: number | undefined
  scope?: "chat" | "account" | undefined
  /** The message that it posted or wrote over. */
  messageId?: string | undefined
}

/** One run of the agent. */
export interface RunFacts {
  readonly prompt: Prompt
  /** The name of the agent, unless it is the default one. */
  readonly agent: string | undefined
  text: string
  /** It was told that it may go ahead with a tool, outside any step. */
  acted: boolean
  /** It was given an approval. */
  approved: boolean
  /** The titles of the approvals that it asked for. */
  readonly asked: Array<string>
  ending?: "returned" | "failed" | "interrupted"
  endedAt?: number
}

interface Kinds {
  inbox: { readonly record: InboxRecord; readonly commit: number }
  outbox: { readonly intent: DurableSendIntent; readonly commit: number }
  cursor: { readonly events: number; readonly commit: number }
  acknowledged: { readonly events: number }
  admitted: { readonly messageId: string }
  routed: { readonly messageId: string; readonly agent: string | undefined }
  call: CallFacts
  hook: { readonly name: "afterSendSuccess" | "afterCommit"; readonly intentId: string }
  run: RunFacts
  /** `called` by the agent, `run` if its effect began, and `returned` once the agent had its result. */
  step: {
    readonly turnId: string
    readonly name: string
    readonly isIdempotent: boolean
    readonly stage: "called" | "run" | "returned"
  }
  /** Someone agreed that an interrupted turn should go on. */
  yes: { readonly intentId: string }
  /** What a host's call gave back. */
  result: { readonly intentId: string; readonly isReuse: boolean; readonly result: MessageReceipt | string }
  task: { readonly event: ChannelTaskLifecycleEvent }
  delivery: { readonly event: DeliveryEvent }
  log: { readonly text: string }
  /** A secret was written to the store. */
  leak: { readonly text: string }
  note: { readonly what: string }
  down: { readonly how: "crash" | "stop" }
  /** The channel was removed with its work cancelled. `endedAt` is the place in the history at which that call returned. */
  cancelling: { endedAt?: number }
  retry: { readonly intentId: string }
}

/** `index` is its place in the history, `at` the time since the start, and `life` counts the starts of all processes. */
export type Entry<Kind extends keyof Kinds> = Kinds[Kind] & {
  readonly index: number
  readonly at: number
  readonly life: number
}

export class History {
  life = 0
  /** Why the run could not be finished, if it could not. */
  stuck: string | undefined
  /** The ids of the platform's inbound events, in order. */
  inbound: ReadonlyArray<string> = []
  screen: ReadonlyArray<QaMessage> = []
  /** The task events that a well-behaved listener heard. */
  readonly heard: Array<ChannelTaskLifecycleEvent> = []
  /** The store as it is now. */
  readonly records: Map<string, InboxRecord> = new Map()
  readonly intents: Map<string, DurableSendIntent> = new Map()
  /** The host's own `Access` decides who is let in. */
  hasOwnAccess = false
  /** The scenario's, with the host's own over them. */
  limits: LimitValues = defaultLimits
  readonly #all: Array<readonly [string, object]> = []
  readonly #byKind: { [Kind in keyof Kinds]?: Array<Entry<Kind>> } = {}

  constructor(
    readonly scenario: Scenario,
    private readonly now: () => number
  ) {}

  get length(): number {
    return this.#all.length
  }

  /** `life` is that of the process that it happened in, where that matters. */
  add<Kind extends keyof Kinds>(kind: Kind, facts: Kinds[Kind], life: number = this.life): Entry<Kind> {
    const entry = { index: this.length, at: this.now(), life, ...facts }
    this.#all.push([kind, entry])
    this.#list(kind).push(entry)
    return entry
  }

  of<Kind extends keyof Kinds>(kind: Kind): ReadonlyArray<Entry<Kind>> {
    return this.#list(kind)
  }

  /** One line for each entry. Approval and pairing codes are random by design, and are masked. */
  lines(): ReadonlyArray<string> {
    const noise = new Set(["index", "life", "identity", "memoryScope", "history", "batch", "message", "channel"])
    return this.#all.map(([kind, entry]) =>
      `${kind} ${JSON.stringify(entry, (key, value: unknown) => (noise.has(key) ? undefined : value))}`
        .replace(/(?<![A-Za-z0-9])[A-Z2-9]{6,8}(?![A-Za-z0-9])|(?<=\\n)[A-Z2-9]{6}/g, "CODE")
        .replaceAll('"', "")
    )
  }

  #list<Kind extends keyof Kinds>(kind: Kind): Array<Entry<Kind>> {
    const lists: { [K in Kind]?: Array<Entry<K>> } = this.#byKind
    return (lists[kind] ??= [])
  }
}
