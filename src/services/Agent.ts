import { randomUUID } from "node:crypto"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { AgentError, describe } from "../schema/Failure.js"
import type { Prompt, PromptAttachment } from "../schema/Prompt.js"
import type { PastSession, SessionInfo } from "../schema/SessionInfo.js"
import { captureServices } from "./internal/host/HostCode.js"
import { makePromiseTurn, type PromiseTurn } from "./PromiseTurn.js"
import { Send } from "./Send.js"
import { type AgentEvent, type Emit, Turn } from "./Turn.js"

export interface SessionRequest {
  readonly sessionKey: string
  readonly channel: string
  /** The session that last served this key. */
  readonly resume: string | undefined
  /** What was chosen in the chat, from among what `describe` offers. If that cannot be had, fail as `misconfigured`. */
  readonly model?: string | undefined
  readonly mode?: string | undefined
  /** Someone has just asked for this one, so it is to be set again even if the last request had the same. */
  readonly justChosen?: "model" | "mode" | undefined
  /** For an agent that has `followUp`. Run the session's latest one whenever there is something to say between turns. */
  readonly requestFollowUp?: Effect.Effect<void> | undefined
}

/** One of the agent's sessions. */
export interface SessionRef {
  readonly channel: string
  readonly sessionId: string
}

/** What a gateway that starts lends to an agent whose turns outlive gateways. */
export interface Attaching {
  /** Stores that a turn began a tool call while no gateway ran, so that it is not simply run again. */
  readonly noteActed: (turnId: string) => Effect.Effect<void>
  /** As in a `SessionRequest`, for a session that the last gateway opened. None if the agent is to get no more turns. */
  readonly requestFollowUp: (sessionKey: string) => Effect.Effect<void> | undefined
}

/** For an agent that works on while no gateway runs. It keeps all that a turn has said, until that turn is released. */
export interface KeptTurns {
  /** Finds what the last gateway has left, and gives the ids of the turns that it holds. */
  readonly attach: (gateway: Attaching) => Effect.Effect<ReadonlyArray<string>>
  /** Whether a turn can be taken up. */
  readonly has: (turnId: string) => boolean
  /** Emits the turn again from its start, asks its questions again, and goes on as `prompt` would have. */
  readonly takeUp: AgentService["prompt"]
  /** The turn's end is stored. If the agent is still at work on it, that is to stop. */
  readonly release: (turnId: string) => Effect.Effect<void>
  /** The gateway is stopping. From now on, interrupting a turn leaves it running. */
  readonly handOver: () => void
}

export interface AgentService {
  /** Called before every prompt. It returns `resume` if that session can go on, and a new id if not. */
  readonly open: (request: SessionRequest) => Effect.Effect<string, AgentError>
  /**
   * Runs one turn, and is interrupted to cancel it. A failure ends the turn with a notice. A defect is taken for a
   * passing fault, and the turn is tried again.
   */
  readonly prompt: (prompt: Prompt, emit: Emit) => Effect.Effect<void, AgentError, Send | Turn>
  /** Runs a turn that `requestFollowUp` has asked for. Its prompt has no text. */
  readonly followUp?: AgentService["prompt"]
  readonly kept?: KeptTurns | undefined
  /** The session is no longer in use. Only `/resume` can bring it back. */
  readonly close?: (session: SessionRef) => Effect.Effect<void>
  /** Deletes all that the agent keeps of a session, which is being erased. It gives false if the agent cannot. */
  readonly forget?: (session: SessionRef) => Effect.Effect<boolean, AgentError>
  /** How an open session stands, for `/model`, `/mode`, `/status` and `/help`. */
  readonly describe?: (session: SessionRef) => Effect.Effect<SessionInfo | undefined>
  /** Whether `/name` is one of the agent's own commands, in an open session. */
  readonly hasCommand?: (session: SessionRef, name: string) => Effect.Effect<boolean>
  /** Whether the agent can take a voice message as sound, in an open session. Without this, it is taken that it can. */
  readonly canHear?: (session: SessionRef, audio: PromptAttachment) => Effect.Effect<boolean>
  /** All the sessions that the agent could resume, whoever began them. Only operators are shown these. */
  readonly listSessions?: (channel: string) => Effect.Effect<ReadonlyArray<PastSession>, AgentError>
}

const toAgentError = (error: unknown): AgentError =>
  error instanceof AgentError ? error : new AgentError({ reason: "failed", message: describe(error) })

/** Whatever answers: a model, a coding agent, a function. */
export class Agent extends Context.Tag("postrider/Agent")<Agent, AgentService>() {
  /**
   * An agent that keeps no sessions of its own. Text that `run` returns is added to its answer. It may use `Send` and
   * `Turn`, which the gateway provides. Any other service that it needs is one that the layer needs.
   */
  static readonly fromEffect = <E, R>(
    run: (prompt: Prompt, emit: Emit) => Effect.Effect<string | void, E, R>
  ): Layer.Layer<Agent, never, Exclude<R, Send | Turn>> =>
    Layer.effect(
      Agent,
      Effect.map(captureServices<R, Send | Turn>(Send, Turn), (withServices) => ({
        open: ({ resume }) => Effect.succeed(resume ?? randomUUID()),
        prompt: (prompt, emit) =>
          Effect.matchEffect(withServices(run(prompt, emit)), {
            onFailure: (error) => Effect.fail(toAgentError(error)),
            onSuccess: (text) => (typeof text === "string" ? emit({ type: "text", text }) : Effect.void)
          })
      }))
    )

  /** An agent that is an async function. `signal` aborts when the turn is cancelled. */
  static readonly fromPromise = (
    run: (prompt: Prompt, signal: AbortSignal, turn: PromiseTurn) => Promise<string | void>
  ): Layer.Layer<Agent> =>
    Agent.fromEffect((prompt) =>
      Effect.scoped(
        Effect.flatMap(makePromiseTurn, (turn) =>
          Effect.tryPromise({ try: (signal) => run(prompt, signal, turn), catch: toAgentError })
        )
      )
    )

  /** An agent whose answer is a stream of text, or of events. */
  static readonly fromStream = <E, R>(
    run: (prompt: Prompt) => Stream.Stream<string | AgentEvent, E, R>
  ): Layer.Layer<Agent, never, Exclude<R, Send | Turn>> =>
    Agent.fromEffect((prompt, emit) =>
      Stream.runForEach(run(prompt), (item) => emit(typeof item === "string" ? { type: "text", text: item } : item))
    )
}
