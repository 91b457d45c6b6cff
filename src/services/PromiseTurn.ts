/** A turn as an agent sees it that is an async function. */

import { AsyncLocalStorage } from "node:async_hooks"
import type { NonEmptyReadonlyArray } from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberSet from "effect/FiberSet"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import type { HistoryEntry, HistoryOptions } from "../schema/History.js"
import type { DurableSendIntent } from "../schema/Intent.js"
import type { Prompt } from "../schema/Prompt.js"
import type { QuestionOutcome } from "../schema/Question.js"
import type { MessageReceipt } from "../schema/Receipt.js"
import { Send, type SendService } from "./Send.js"
import {
  type AgentEvent,
  type PermissionRequest,
  type QuestionRequest,
  type StepOptions,
  Turn,
  type TurnService
} from "./Turn.js"

/** `Turn` and `Send`, for an agent that is an async function. A failure rejects the promise with that same error. */
export interface PromiseTurn {
  readonly emit: (event: AgentEvent) => Promise<void>
  /** Asks in the chat, and waits. No answer in time is `denied`. */
  readonly requestPermission: (request: Omit<PermissionRequest, "type">) => Promise<"approved" | "denied">
  /** Asks for one of some options. Undefined if the question is skipped, or is not answered in time. */
  readonly choose: <const A extends string>(title: string, options: NonEmptyReadonlyArray<A>) => Promise<A | undefined>
  readonly askText: (title: string) => Promise<string | undefined>
  readonly ask: (request: QuestionRequest) => Promise<QuestionOutcome>
  /** Runs a side effect that a rerun of the turn will not repeat. */
  readonly step: <A, I>(name: string, run: () => Promise<A>, options?: StepOptions<A, I>) => Promise<A>
  readonly addToCommit: (...args: Parameters<TurnService["addToCommit"]>) => Promise<void>
  readonly react: (...args: Parameters<TurnService["react"]>) => Promise<void>
  readonly history: (options?: HistoryOptions) => Promise<ReadonlyArray<HistoryEntry>>
  /** Under `dispatchMode: inject`, what the asker has sent since the turn began. This turn then answers that too. */
  readonly takeMessages: () => Promise<Prompt | undefined>
  readonly send: (...args: Parameters<SendService["send"]>) => Promise<MessageReceipt>
  readonly enqueue: (...args: Parameters<SendService["enqueue"]>) => Promise<DurableSendIntent>
}

type Run = <A, E>(effect: Effect.Effect<A, E, Turn>) => Promise<A>

/** How the calls that are made inside a step are run, so that they count as part of it. */
const insideStep = new AsyncLocalStorage<{ readonly turn: TurnService; readonly run: Run }>()

/**
 * Its calls run on fibers of the turn's own, so they are in its trace and stop with it.
 * @internal
 */
export const makePromiseTurn: Effect.Effect<PromiseTurn, never, Turn | Send | Scope.Scope> = Effect.gen(function* () {
  const turn = yield* Turn
  const send = yield* Send
  const fibers = yield* FiberSet.make()
  const runHere = FiberSet.runtimePromise(fibers)<Turn>()
  const runOutside = yield* runHere
  const run: Run = (effect) => {
    const step = insideStep.getStore()
    return (step?.turn === turn ? step.run : runOutside)(effect)
  }
  const inStep = <A>(body: () => Promise<A>) =>
    Effect.flatMap(runHere, (run) => Effect.tryPromise(() => insideStep.run({ turn, run }, body)))
  return {
    emit: (event) => run(turn.emit(event)),
    requestPermission: (request) => run(turn.emit({ ...request, type: "permission" })),
    choose: (title, options) => run(Effect.map(Turn.choose(title, options), Option.getOrUndefined)),
    askText: (title) => run(Effect.map(Turn.askText(title), Option.getOrUndefined)),
    ask: (request) => run(turn.ask(request)),
    step: async (name, body, options) =>
      Either.getOrThrowWith(await run(Effect.either(turn.step(name, inStep(body), options))), ({ error }) => error),
    addToCommit: (statement) => run(turn.addToCommit(statement)),
    react: (emoji, options) => run(turn.react(emoji, options)),
    history: (options) => run(turn.history(options)),
    takeMessages: () => run(turn.takeMessages),
    send: (message, options) => run(send.send(message, options)),
    enqueue: (message, options) => run(send.enqueue(message, options))
  } satisfies PromiseTurn
})
