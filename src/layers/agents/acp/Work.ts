/**
 * One stretch of an agent's work in a session: its answer to a prompt, or what it says by itself between turns. The work
 * goes on whether or not a turn is listening yet, and keeps what it hears until one does.
 */
import type * as Acp from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import type * as Either from "effect/Either"
import type { AgentError } from "../../../schema/Failure.js"
import { type AgentRequest, dismiss, type Heard, isRequest, needsTurn, textOf } from "./Heard.js"
import { noteSigns, type Signs } from "./Outcome.js"

/** `backlog`: the agent has begun it, and no turn has taken it yet. `follow_up`: one has. */
export type WorkKind = "prompt" | "command" | "backlog" | "follow_up"

/** The agent does not wait for us, so what it sends is bounded here. */
const mostItems = 100_000
const backlogLimits = { items: 20_000, length: 32 * 1024 * 1024 }

export class Work {
  /** How it ended. Undefined while it goes on. */
  end: Either.Either<Acp.StopReason | undefined, AgentError> | undefined
  isCancelled = false
  /** More came than fits. Nothing is added from then on, so that what is kept has no hole in it. */
  isFull = false
  /** The latest thing that the agent did was to use a tool or to ask, so its model has yet to speak. */
  owesWords = false
  /** The length of all the lines that were part of it. */
  length = 0
  readonly signs: Signs = {}
  readonly openTools = new Set<string>()
  readonly openRequests = new Set<AgentRequest>()
  /** The tool calls that have asked for approval, and have not been given it. */
  readonly unapproved = new Set<string>()
  readonly #news = Effect.unsafeMakeLatch()
  readonly #ended = Effect.unsafeMakeLatch()
  #waiting: Array<Heard> = []

  constructor(public kind: WorkKind) {}

  hear(heard: Heard): void {
    const isBacklog = this.kind === "backlog"
    this.isFull ||= this.#waiting.length >= (isBacklog ? backlogLimits.items : mostItems)
    this.isFull ||= isBacklog && this.length > backlogLimits.length
    if (this.isCancelled || this.isFull) dismiss(heard)
    else {
      this.#noteProgress(heard)
      noteSigns(this.signs, heard)
      this.#add(heard)
    }
    this.#news.unsafeOpen()
  }

  /** All that has been heard since the last call. */
  take(): ReadonlyArray<Heard> {
    const taken = this.#waiting
    this.#waiting = []
    this.#news.unsafeClose()
    return taken
  }

  /** Waits until there is more to take, or the work has ended. */
  get news(): Effect.Effect<void> {
    return this.#news.await
  }

  get ended(): Effect.Effect<void> {
    return this.#ended.await
  }

  finish(end: NonNullable<Work["end"]>): void {
    this.end ??= end
    this.#news.unsafeOpen()
    this.#ended.unsafeOpen()
  }

  /** Pieces of text that wait together are handled as one. */
  #add(heard: Heard): void {
    const last = this.#waiting.at(-1)
    const [before, text] = [last && textOf(last), textOf(heard)]
    const joins = last?.type === "content" && heard.type === "content" && last.messageId === heard.messageId
    if (joins && before !== undefined && text !== undefined)
      this.#waiting[this.#waiting.length - 1] = { ...last, content: { type: "text", text: before + text } }
    else this.#waiting.push(heard)
  }

  #noteProgress(heard: Heard): void {
    if (isRequest(heard)) this.openRequests.add(heard)
    if (heard.type === "permission") this.unapproved.add(heard.params.toolCall.toolCallId)
    if (needsTurn(heard)) this.owesWords = heard.type !== "content"
    if (heard.type !== "tool_call") return
    const { toolCallId, status } = heard.update
    if (status === "completed" || status === "failed") this.openTools.delete(toolCallId)
    else if (heard.isNew) this.openTools.add(toolCallId)
  }
}
