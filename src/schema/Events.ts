import type { DeliveryFailure } from "./Failure.js"
import type { ChannelRuntimeIdentity, ChannelRuntimeMemoryScope } from "./Identity.js"
import type { ChatEvent } from "./InboundEvent.js"
import type { MessageRelation, MessageTarget } from "./Message.js"

export interface ToolCallEvent {
  readonly toolCallId: string
  readonly title: string
  readonly kind?: string | undefined
  readonly status: "pending" | "in_progress" | "completed" | "failed"
}

/** One step of what an agent means to do. */
export interface PlanStep {
  readonly text: string
  readonly status: "pending" | "in_progress" | "completed"
}

export type CancelReason = "cancel_command" | "clear" | "steer" | "timeout"

export interface TaskFields {
  readonly channelName: string
  readonly chatId: string
  readonly target: MessageTarget
  /** The agent's session. */
  readonly sessionId: string
  readonly messageId?: string | undefined
  /** The id of the inbox record that began the turn. A rerun keeps it. */
  readonly turnId: string
  readonly attempt: number
  readonly identity: ChannelRuntimeIdentity
  readonly memoryScope: ChannelRuntimeMemoryScope
}

export type TaskStep =
  | { readonly type: "started" }
  | { readonly type: "text_chunk"; readonly chunk: string }
  | { readonly type: "tool_call"; readonly toolCall: ToolCallEvent }
  | { readonly type: "cancelled"; readonly reason: CancelReason }
  | { readonly type: "completed" }
  | { readonly type: "failed"; readonly error: string }

/** Within one process, each `started` is followed by exactly one `cancelled`, `completed` or `failed`, and then nothing. */
export type ChannelTaskLifecycleEvent = TaskFields & TaskStep

/** A step in the life of a send intent. `sent`, `failed`, `parked` and `cancelled` end it. */
export interface DeliveryEvent {
  readonly type: "queued" | "part_sent" | "waiting" | "sent" | "failed" | "parked" | "cancelled"
  readonly channelName: string
  readonly chatId: string
  readonly intentId: string
  /** The turn that produced the message, if one did. */
  readonly turnId?: string | undefined
  readonly relation?: MessageRelation | undefined
  /** Every platform message that the intent has posted so far. */
  readonly platformMessageIds: ReadonlyArray<string>
  readonly failure?: DeliveryFailure | undefined
  readonly nextAttemptAt?: number | undefined
}

/** An inbound message was stored. */
export interface ReceiveEvent {
  readonly type: "recorded" | "refused"
  readonly channelName: string
  readonly chatId: string
  readonly messageId: string
  /** The inbox record, which is also the `turnId` of a turn that it begins. */
  readonly inboxId: string
  /** Its conversation is paused, so the agent will not answer it. */
  readonly paused?: boolean | undefined
  readonly reason?: string | undefined
}

export type ChannelSide = "receiving" | "sending"

/** A change in a channel. A token that has been revoked shows as `failing`, with a failure whose kind is `auth`. */
export type ChannelEvent = { readonly channelName: string } & (
  | { readonly type: "added" | "replaced" | "removed" }
  /** Its settings are wrong, and are not used. If it had others before, it keeps those. */
  | { readonly type: "rejected"; readonly error: string }
  | { readonly type: "failing"; readonly side: ChannelSide; readonly failure: DeliveryFailure }
  | { readonly type: "recovered"; readonly side: ChannelSide }
)

/** Something other than a message has happened in a chat. Reactions come only from people who are let in. */
export type ChatActivityEvent = { readonly channelName: string } & ChatEvent

/** How many of its latest turns in a channel an agent has failed in a row, when it last did, and why. */
export interface AgentInChannel {
  readonly name: string
  readonly failures: number
  readonly at: number
  readonly error?: string | undefined
}

/** Whether a channel is hearing from its platform. */
export interface ChannelHealth {
  readonly channel: string
  /** `standby`: another node listens. `send_only`: the channel has no inbound side. */
  readonly status: "starting" | "receiving" | "failing" | "standby" | "send_only"
  readonly since: number
  readonly error?: string | undefined
  /** What holds back all of its sends, if anything does: bad credentials, or a platform that is away. */
  readonly outage?: DeliveryFailure | undefined
  /** How each agent has been doing in this channel. One is absent until a turn of its has ended in this process. */
  readonly agents?: ReadonlyArray<AgentInChannel> | undefined
  /** The webhooks that have failed verification since the last one that passed. Anyone can send such a request. */
  readonly refusedWebhooks?: { readonly count: number; readonly at: number; readonly message: string } | undefined
}
