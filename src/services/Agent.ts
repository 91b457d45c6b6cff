import { randomUUID } from "node:crypto"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import type { ToolCallEvent } from "../schema/Events.js"
import { AgentError, describe } from "../schema/Failure.js"
import type { ChannelRuntimeIdentity, ChannelRuntimeMemoryScope } from "../schema/Identity.js"
import type { MessageActor, MessageAttachment, MessageTarget, OutboundAttachment } from "../schema/Message.js"

/** A file that came with a message. Its name is safe to use in a path. */
export interface PromptAttachment {
  readonly kind: MessageAttachment["kind"]
  readonly name: string
  readonly mimeType: string
  readonly caption?: string | undefined
  readonly bytes: Uint8Array
}

export interface Prompt {
  /** The agent's own session, as `open` returned it. */
  readonly sessionId: string
  readonly sessionKey: string
  readonly channel: string
  readonly text: string
  readonly attachments: ReadonlyArray<PromptAttachment>
  readonly sender: MessageActor | undefined
  readonly target: MessageTarget
  readonly identity: ChannelRuntimeIdentity
  readonly memoryScope: ChannelRuntimeMemoryScope
  /** The same on every rerun, so it can key the agent's own side effects. */
  readonly turnId: string
  /** Counted from 1. Above that, an earlier run was cut short. */
  readonly attempt: number
}

export type AgentEvent =
  | { readonly type: "text"; readonly text: string }
  | { readonly type: "tool_call"; readonly toolCall: ToolCallEvent }
  | { readonly type: "media"; readonly attachment: OutboundAttachment }
  /** Facts about the answer: the model that writes it, or another message that it should reply to. */
  | { readonly type: "meta"; readonly model?: string; readonly replyToId?: string }

export interface PermissionRequest {
  readonly type: "permission"
  readonly title: string
  readonly detail?: string | undefined
}

/** How an agent reports. Emitting a tool call returns once that is stored, so a crash cannot repeat it blindly. */
export interface Emit {
  (event: AgentEvent): Effect.Effect<void>
  /** Asks in the chat, and waits. No answer in time is `denied`. */
  (request: PermissionRequest): Effect.Effect<"approved" | "denied">
}

export interface SessionRequest {
  readonly sessionKey: string
  readonly channel: string
  /** The session that last served this key. */
  readonly resume: string | undefined
}

export interface AgentService {
  /** Called before every prompt. It returns `resume` if that session can go on, and a new id if not. */
  readonly open: (request: SessionRequest) => Effect.Effect<string, AgentError>
  /**
   * Runs one turn, and is interrupted to cancel it. A failure ends the turn with a notice. A defect is taken for a
   * passing fault, and the turn is tried again.
   */
  readonly prompt: (prompt: Prompt, emit: Emit) => Effect.Effect<void, AgentError>
  /** The session will not be used again. */
  readonly close?: (session: { readonly channel: string; readonly sessionId: string }) => Effect.Effect<void>
}

const toAgentError = (error: unknown): AgentError =>
  error instanceof AgentError ? error : new AgentError({ reason: "failed", message: describe(error) })

/** Whatever answers: a model, a coding agent, a function. */
export class Agent extends Context.Tag("postrider/Agent")<Agent, AgentService>() {
  /** An agent that keeps no sessions of its own. Text that `run` returns is added to its answer. */
  static readonly fromEffect = <E, R>(
    run: (prompt: Prompt, emit: Emit) => Effect.Effect<string | void, E, R>
  ): Layer.Layer<Agent, never, R> =>
    Layer.effect(
      Agent,
      Effect.map(Effect.context<R>(), (context) => ({
        open: ({ resume }) => Effect.succeed(resume ?? randomUUID()),
        prompt: (prompt, emit) =>
          Effect.matchEffect(
            Effect.mapInputContext(run(prompt, emit), (own: Context.Context<never>) => Context.merge(own, context)),
            {
              onFailure: (error) => Effect.fail(toAgentError(error)),
              onSuccess: (text) => (typeof text === "string" ? emit({ type: "text", text }) : Effect.void)
            }
          )
      }))
    )

  /** An agent that is an async function. `signal` aborts when the turn is cancelled. */
  static readonly fromPromise = (
    run: (prompt: Prompt, signal: AbortSignal) => Promise<string | void>
  ): Layer.Layer<Agent> =>
    Agent.fromEffect((prompt) => Effect.tryPromise({ try: (signal) => run(prompt, signal), catch: toAgentError }))

  /** An agent whose answer is a stream of text, or of events. */
  static readonly fromStream = <E, R>(
    run: (prompt: Prompt) => Stream.Stream<string | AgentEvent, E, R>
  ): Layer.Layer<Agent, never, R> =>
    Agent.fromEffect((prompt, emit) =>
      Stream.runForEach(run(prompt), (item) => emit(typeof item === "string" ? { type: "text", text: item } : item))
    )
}
