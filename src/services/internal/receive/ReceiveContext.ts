import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { MessageCapabilities } from "../../../schema/Capabilities.js"
import { describe, type StoreError } from "../../../schema/Failure.js"
import {
  finished,
  type InboxOutcome,
  type InboxRecord,
  inboxId,
  isUnfinished,
  newRecord
} from "../../../schema/Inbox.js"
import { withoutContent } from "../../../schema/inbound/Sanitize.js"
import type { ChannelMessage } from "../../../schema/Message.js"
import type { StateService } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { heardInPause, isPaused } from "../conversations/StoredPauses.js"
import { storedSessions } from "../conversations/StoredSessions.js"
import type { Transaction } from "../queue/Transaction.js"
import type { AcceptorService, AcceptResult, Examined } from "./Accept.js"
import type { InboxService } from "./Inbox.js"
import { notAddressed } from "./Recording.js"

type Stored<A> = Effect.Effect<A, StoreError>

/** Whether a message is let in, and to which session. */
export type MessageRoute =
  { readonly status: "admitted"; readonly sessionKey: string } | { readonly status: "refused"; readonly reason: string }

export interface MessageSession {
  readonly key: string
  /** The session that the gateway's own agent has under this key, if it has one. */
  readonly agentSessionId: string | undefined
}

/** One inbound message, step by step, for a host that runs the turn itself. */
export interface MessageReceiveContext {
  readonly id: string
  readonly channel: string
  readonly accountId: string | undefined
  readonly input: ChannelMessage
  readonly capabilities: MessageCapabilities
  /** Releases a transport whose policy is `manual`. */
  readonly ack: Effect.Effect<void>
  readonly dedupe: Stored<"new" | "duplicate">
  /** What the gates, `Access` and `Sessions` say. They are asked once, by whichever step first needs them. */
  readonly route: Stored<MessageRoute>
  /** Undefined if the message is refused. */
  readonly session: Stored<MessageSession | undefined>
  /** Authorizes, routes and stores the message, as the host's to deal with. */
  readonly record: Stored<AcceptResult>
  /** The stored record, or before `record` the one that it would store. Undefined for a message that leaves none. */
  readonly resolve: Stored<InboxRecord | undefined>
  /** Hands a recorded message to the gateway's own agent after all, unless its conversation is paused. */
  readonly dispatch: Stored<void>
  readonly commit: (outcome: "answered" | "silent", intentId?: string) => Stored<void>
  readonly fail: (error: unknown) => Stored<void>
}

/** @internal */
export const makeReceiveContext = (
  services: { readonly state: StateService; readonly inbox: InboxService; readonly acceptor: AcceptorService },
  channel: OpenChannel,
  input: ChannelMessage,
  ack: (id: string) => Effect.Effect<void>
): MessageReceiveContext => {
  const { state, inbox, acceptor } = services
  const id = inboxId(input)
  const leaveHost = (change: (record: InboxRecord, tx: Transaction) => Stored<InboxRecord>) =>
    state.transact(
      Effect.fnUntraced(function* (tx) {
        const record = yield* state.inbox.get(id)
        if (record?.kind === "hosted" && isUnfinished(record)) inbox.put(tx, yield* change(record, tx), record)
        tx.onCommit(() => inbox.hosted.delete(id))
      })
    )

  const end = (outcome: InboxOutcome) => leaveHost((record) => Effect.succeed(finished(record, outcome)))

  // Only an answer is remembered, so that a step which failed can be tried again.
  let examined: Examined | AcceptResult | undefined
  const examine = Effect.unsafeMakeSemaphore(1).withPermits(1)(
    Effect.suspend(() =>
      examined ? Effect.succeed(examined) : Effect.map(acceptor.examine(channel, input), (found) => (examined = found))
    )
  )

  /** The message's record, or else why it has none. */
  const resolve: Stored<InboxRecord | string> = Effect.gen(function* () {
    const stored = yield* state.inbox.get(id)
    if (stored) return stored
    const found = yield* examine
    if ("status" in found) return found.reason ?? "it is a duplicate"
    const { message, decision } = found
    if (!("sessionKey" in decision)) return notAddressed
    const options = { kind: "hosted", sessionKey: decision.sessionKey } as const
    const record = newRecord(message, yield* Clock.currentTimeMillis, options)
    return decision._tag === "Refuse"
      ? finished({ ...record, message: withoutContent(message) }, { status: "refused", reason: decision.reason })
      : record
  })

  const route = Effect.map(resolve, (record): MessageRoute => {
    if (typeof record === "string") return { status: "refused", reason: record }
    if (record.status === "refused") return { status: "refused", reason: record.reason }
    return { status: "admitted", sessionKey: record.sessionKey }
  })

  const session = Effect.gen(function* () {
    const routed = yield* route
    if (routed.status === "refused") return undefined
    const stored = yield* state.read(storedSessions, routed.sessionKey)
    return { key: routed.sessionKey, agentSessionId: stored?.sessionId }
  })

  return {
    id,
    channel: input.channel,
    accountId: input.accountId,
    input,
    capabilities: channel.adapter.capabilities,
    ack: ack(id),
    dedupe: Effect.map(state.store.get("inbox", id), (row) => (row ? "duplicate" : "new")),
    route,
    session,
    record: Effect.suspend(() => {
      const isOurs = !inbox.hosted.has(id)
      inbox.hosted.add(id)
      const result = acceptor.acceptHosted(channel, input, examine)
      return Effect.onExit(result, (exit) =>
        Effect.sync(
          () => isOurs && (exit._tag === "Failure" || exit.value.status !== "recorded") && inbox.hosted.delete(id)
        )
      )
    }),
    resolve: Effect.map(resolve, (record) => (typeof record === "string" ? undefined : record)),
    dispatch: leaveHost((hosted, tx) => {
      const record: InboxRecord = { ...hosted, kind: "message" }
      return Effect.flatMap(isPaused(tx, record.message), (paused) =>
        paused ? heardInPause(tx, record) : Effect.succeed(record)
      )
    }),
    commit: (status, intentId) => end(status === "answered" ? { status, intentId } : { status }),
    fail: (error) => end({ status: "failed", reason: channel.scrub(describe(error)) })
  }
}
