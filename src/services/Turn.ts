/** What an agent can do within the turn that it is answering. */

import type { Statement } from "@effect/sql/Statement"
import type { NonEmptyReadonlyArray } from "effect/Array"
import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { PlanStep, ToolCallEvent } from "../schema/Events.js"
import type { ChannelError, StoreError } from "../schema/Failure.js"
import type { HistoryEntry, HistoryOptions } from "../schema/History.js"
import type { OutboundAttachment, OutboundMessage } from "../schema/Message.js"
import type { Prompt } from "../schema/Prompt.js"
import type { QuestionOutcome } from "../schema/Question.js"
import { literalMarkdown } from "../schema/text/MarkdownSyntax.js"
import { oneLine } from "../schema/text/Plain.js"
import type { Usage } from "../schema/Usage.js"

export type AgentEvent =
  | { readonly type: "text"; readonly text: string }
  | { readonly type: "tool_call"; readonly toolCall: ToolCallEvent }
  | { readonly type: "media"; readonly attachment: OutboundAttachment }
  /** The whole plan, each time that it changes. Only the preview shows it. */
  | { readonly type: "plan"; readonly steps: ReadonlyArray<PlanStep> }
  /** What the turn has used since its last such event. `agent` is the name that it is summed under. */
  | { readonly type: "usage"; readonly usage: Usage; readonly agent?: string | undefined }
  /** Facts about the answer: the model that writes it, or another message that it should reply to. */
  | { readonly type: "meta"; readonly model?: string; readonly replyToId?: string }

export interface PermissionRequest {
  readonly type: "permission"
  /** Tells it from another that reads the same. A rerun gets an earlier run's answer only if all of this is equal. */
  readonly id?: string | undefined
  readonly title: string
  readonly detail?: string | undefined
  /** One word for a kind of tool, such as `edit`. With it, people can approve all of that kind for the session. */
  readonly toolKind?: string | undefined
}

/** How an agent reports. Emitting a tool call returns once that is stored, so a crash cannot repeat it blindly. */
export interface Emit {
  (event: AgentEvent): Effect.Effect<void>
  /** Asks in the chat, and waits. No answer in time is `denied`. */
  (request: PermissionRequest): Effect.Effect<"approved" | "denied">
}

/** A question for the person whose message the turn answers. With no options, it asks for text. */
export interface QuestionRequest {
  /** As for a `PermissionRequest`. */
  readonly id?: string | undefined
  /** Markdown, as is `detail`. */
  readonly title: string
  readonly detail?: string | undefined
  readonly options?: ReadonlyArray<string> | undefined
  /** Several options may be chosen together. */
  readonly multiple?: boolean | undefined
  /** Other words than the options are an answer too. */
  readonly allowText?: boolean | undefined
}

export interface StepOptions<A, I> {
  /** Running it twice does no harm, so after a crash in the middle of it, it runs again and nobody is asked. */
  readonly idempotent?: boolean | undefined
  /** For a result that is not plain JSON. */
  readonly schema?: Schema.Schema<A, I> | undefined
}

export interface ReactOptions {
  /** A message of the turn's conversation. By default it is the last one that the turn answers. */
  readonly messageId?: string | undefined
  /** Takes the reaction away again. */
  readonly remove?: boolean | undefined
}

export interface TurnService {
  /** The same on every rerun, so it can key the agent's own side effects. */
  readonly id: string
  /** Where the answer goes. Spread it into a message to send something else to the same chat and thread. */
  readonly address: Pick<OutboundMessage, "channel" | "accountId" | "target">
  readonly emit: Emit
  /** Asks in the chat, and waits for the outcome. `Turn.choose` and `Turn.askText` cover the usual cases. */
  readonly ask: (request: QuestionRequest) => Effect.Effect<QuestionOutcome>
  /**
   * Runs a side effect and stores its result. A rerun of the turn gets that result, and does not run the step again.
   * A name may be used several times, and is then told apart by its order.
   */
  readonly step: <A, I, E, R>(
    name: string,
    effect: Effect.Effect<A, E, R>,
    options?: StepOptions<A, I>
  ) => Effect.Effect<A, E, R>
  /**
   * Adds a statement to the commit that stores the answer, so that either both are stored or neither is. It does not
   * run if the turn fails or is cancelled. The state must be on the host's own `SqlClient`.
   */
  readonly addToCommit: (statement: Pick<Statement<unknown>, "compile">) => Effect.Effect<void, StoreError>
  /** Puts one emoji on a message. It fails as `invalid_payload` if the platform has no reactions, or not this one. */
  readonly react: (emoji: string, options?: ReactOptions) => Effect.Effect<void, ChannelError>
  /** The latest messages that the gateway has stored of this conversation since the last `/clear`, oldest first. */
  readonly history: (options?: HistoryOptions) => Effect.Effect<ReadonlyArray<HistoryEntry>, StoreError>
  /**
   * Under `dispatchMode: inject`, what the asker has sent since the turn began, as a prompt. This turn then answers
   * that too. Undefined if nothing waits, and in the other modes.
   */
  readonly takeMessages: Effect.Effect<Prompt | undefined>
  /**
   * Under `dispatchMode: inject`, offers such messages as they come, until the scope ends. `take` gives false to leave
   * them for the next turn.
   * @internal
   */
  readonly offerMessages?:
    | ((take: (prompt: Prompt) => Effect.Effect<boolean>) => Effect.Effect<void, never, Scope.Scope>)
    | undefined
}

/** How often a question is put to someone whose answers do not fit. */
const tries = 3

function askText(title: string): Effect.Effect<Option.Option<string>, never, Turn>
function askText<A>(title: string, schema: Schema.Schema<A, string>): Effect.Effect<Option.Option<A>, never, Turn>
function askText(title: string, schema?: Schema.Schema<unknown, string>) {
  return Effect.gen(function* () {
    const turn = yield* Turn
    let detail: string | undefined
    for (let asked = 0; asked < tries; asked++) {
      const outcome = yield* turn.ask({ title, detail })
      if (outcome._tag !== "Text") break
      const decoded = schema ? Schema.decodeEither(schema)(outcome.text) : Either.right(outcome.text)
      if (Either.isRight(decoded)) return Option.some(decoded.right)
      const [mistake] = ParseResult.ArrayFormatter.formatErrorSync(decoded.left)
      detail = `That answer does not fit: ${literalMarkdown(oneLine(mistake?.message ?? "").slice(0, 300), false)}`
    }
    return Option.none()
  })
}

/** The turn that an agent is answering. The gateway provides it to the agent, so no layer needs to. */
export class Turn extends Context.Tag("postrider/Turn")<Turn, TurnService>() {
  /** Asks for one of some options. None if the question is skipped, or is not answered in time. */
  static readonly choose = <const A extends string>(
    title: string,
    options: NonEmptyReadonlyArray<A>
  ): Effect.Effect<Option.Option<A>, never, Turn> =>
    Effect.map(
      Effect.flatMap(Turn, (turn) => turn.ask({ title, options })),
      (outcome) => (outcome._tag === "Chosen" ? Arr.get(options, outcome.indexes[0]) : Option.none())
    )

  /** Asks for text. If a `schema` refuses the answer, the person is told why and asked again, twice at most. */
  static readonly askText: typeof askText = askText

  /** Runs a side effect that a rerun of the turn will not repeat. */
  static readonly step = <A, I, E, R>(
    name: string,
    effect: Effect.Effect<A, E, R>,
    options?: StepOptions<A, I>
  ): Effect.Effect<A, E, R | Turn> => Effect.flatMap(Turn, (turn) => turn.step(name, effect, options))

  static readonly react = (...args: Parameters<TurnService["react"]>): Effect.Effect<void, ChannelError, Turn> =>
    Effect.flatMap(Turn, (turn) => turn.react(...args))

  static readonly history = (options?: HistoryOptions): Effect.Effect<ReadonlyArray<HistoryEntry>, StoreError, Turn> =>
    Effect.flatMap(Turn, (turn) => turn.history(options))

  static readonly takeMessages: Effect.Effect<Prompt | undefined, never, Turn> = Effect.flatMap(
    Turn,
    (turn) => turn.takeMessages
  )

  static readonly addToCommit = (
    ...args: Parameters<TurnService["addToCommit"]>
  ): Effect.Effect<void, StoreError, Turn> => Effect.flatMap(Turn, (turn) => turn.addToCommit(...args))
}
