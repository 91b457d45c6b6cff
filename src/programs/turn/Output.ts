/** What becomes of all that an agent says during a run. */
import * as Effect from "effect/Effect"
import type { ToolCallEvent } from "../../schema/Events.js"
import { type SendFailure, type Sent, StoreError } from "../../schema/Failure.js"
import type { Asks } from "../../schema/Question.js"
import { isActing } from "../../schema/ToolKind.js"
import type { LiveMessage } from "../../services/internal/live/Open.js"
import { isFenced } from "../../services/internal/queue/Retries.js"
import { notices } from "../../services/internal/receive/Notices.js"
import type { AgentEvent, PermissionRequest, QuestionRequest, TurnService } from "../../services/Turn.js"
import { history, react } from "./Chat.js"
import { makeInjection } from "./Injection.js"
import { ask } from "./questions/Ask.js"
import type { Run } from "./Run.js"
import { CurrentStep, type Step } from "./StepKeys.js"
import { makeStep } from "./Steps.js"

export interface Output {
  readonly turn: TurnService
  /** Opens when the agent first says anything, or finishes. */
  readonly hasBegun: Effect.Latch
  /** The agent has finished. */
  readonly finish: Sent<unknown>
}

const notInStep = () =>
  new StoreError({ reason: "unsafe", message: "addToCommit cannot be used inside a step, which a rerun would skip." })

/** Changes the step that the caller is in, and each step around that. */
const noteInSteps = (change: (step: Step) => void) =>
  Effect.map(CurrentStep, (innermost) => {
    for (let step = innermost; step; step = step.parent) change(step)
  })

const noSharedDatabase = () =>
  new StoreError({
    reason: "unsafe",
    message:
      "addToCommit needs the state in your own database. Use SqliteState.layerSqlClient or PostgresState.layerSqlClient."
  })

/** A kind of tool is named in the gateway's own sentences, so it must be one plain word. */
const oneWord = (text = "") => (/^[a-z][a-z\d-]{0,39}$/i.test(text) ? text : undefined)

const asksOf = ({ options = [], multiple, allowText }: QuestionRequest): Asks =>
  options.length === 0 ? { kind: "text" } : { kind: "choice", options, multiple, allowText }

/** `message` is the run's answer, as the `Live` that the host sees has opened it. */
export const makeOutput = (run: Run, message: LiveMessage): Output => {
  const { state } = run.services
  const { hostDatabase } = state.store
  const hasBegun = Effect.unsafeMakeLatch()
  /** The text that no event has carried yet, since it could be the start of a secret or nobody has been listening. */
  let heldText = ""
  /** Most agents have no steps, so this is made for the first. */
  let step: TurnService["step"] | undefined

  const publishText = (text: string) => {
    heldText += text
    if (!run.events.wantsText()) return
    const [chunk, held] = run.transport.channel.scrubPiece(heldText)
    heldText = held
    if (chunk !== "") run.events.publish({ type: "text_chunk", chunk })
  }

  /** Ends the run as failed, and stops the agent where it stands. */
  const refuse = (reason: string, notice = notices.failed) => {
    run.end({ _tag: "Failed", reason: run.transport.channel.scrub(reason), notice })
    return Effect.interrupt
  }

  const giveUp = (error: SendFailure | StoreError) => {
    if (isFenced(error)) return Effect.die(error)
    return refuse(error.message, error._tag === "invalid_payload" ? notices.tooLarge : notices.failed)
  }

  /** A turn's own commits never join a transaction that the agent has open, since that one may be rolled back. */
  const inOwnCommits = <A>(effect: Effect.Effect<A, StoreError>) =>
    Effect.catchAll(hostDatabase ? hostDatabase.outsideTransaction(effect) : effect, giveUp)

  const reportTool = Effect.fnUntraced(function* (call: ToolCallEvent) {
    const isNews = !run.head.acted && isActing(call) && (yield* CurrentStep) === undefined
    const isRunning = !isNews || (yield* inOwnCommits(run.update((record) => ({ ...record, acted: true }))))
    // The turn was cancelled first, so the tool must not run.
    if (!isRunning || run.isOver) return yield* Effect.interrupt
    yield* message.tool(call)
    run.events.publish({ type: "tool_call", toolCall: { ...call, title: run.transport.channel.scrub(call.title) } })
  })

  const handle = (event: AgentEvent | PermissionRequest): Effect.Effect<unknown> => {
    switch (event.type) {
      case "text":
        return Effect.matchEffect(message.append(event.text), {
          onSuccess: () => {
            publishText(event.text)
            return step ? noteInSteps((step) => (step.said += event.text)) : Effect.void
          },
          onFailure: giveUp
        })
      case "media":
        return Effect.zipRight(
          Effect.catchAll(message.attach(event.attachment), giveUp),
          noteInSteps((step) => (step.hasAttached = true))
        )
      case "meta":
        run.answer.content.model = event.model ?? run.answer.content.model
        run.answer.content.replyToId = event.replyToId ?? run.answer.content.replyToId
        return Effect.void
      case "tool_call":
        return reportTool(event.toolCall)
      case "plan":
        return message.plan(event.steps)
      case "usage":
        return Effect.sync(() => run.reports.used(event.agent ?? "agent", event.usage))
      case "permission":
        return Effect.map(
          inOwnCommits(ask(run, { ...event, asks: { kind: "approval", toolKind: oneWord(event.toolKind) } })),
          ({ _tag }) => (_tag === "Approved" ? "approved" : "denied")
        )
    }
  }

  function emit(event: AgentEvent): Effect.Effect<void>
  function emit(request: PermissionRequest): Effect.Effect<"approved" | "denied">
  function emit(event: AgentEvent | PermissionRequest): Effect.Effect<unknown> {
    return Effect.suspend(() => {
      if (run.isOver && event.type !== "usage")
        return event.type === "tool_call" ? Effect.interrupt : Effect.succeed("denied")
      hasBegun.unsafeOpen()
      return handle(event)
    })
  }

  const askQuestion: TurnService["ask"] = (request) =>
    Effect.suspend(() => {
      if (run.isOver) return Effect.succeed({ _tag: "Withdrawn" })
      hasBegun.unsafeOpen()
      return inOwnCommits(ask(run, { ...request, asks: asksOf(request) }))
    })

  const addToCommit: TurnService["addToCommit"] = (statement) =>
    Effect.flatMap(CurrentStep, (inside) => {
      if (hostDatabase === undefined) return noSharedDatabase()
      if (inside) return notInStep()
      const [text, parameters] = statement.compile()
      run.onAnswered.push((tx) => tx.add({ op: "statement", text, parameters }))
      return Effect.void
    })

  const runStep: TurnService["step"] = (name, effect, options) =>
    (step ??= makeStep(run, { inOwnCommits, refuse, say: (text) => emit({ type: "text", text }) }))(
      name,
      effect,
      options
    )

  const {
    id,
    channel,
    message: { accountId, target }
  } = run.head
  const { takeMessages, offerMessages } = makeInjection(run, inOwnCommits)
  return {
    turn: {
      id,
      address: { channel, accountId, target },
      emit,
      ask: askQuestion,
      step: runStep,
      addToCommit,
      react: react(run),
      history: history(run),
      takeMessages,
      offerMessages
    },
    hasBegun,
    finish: Effect.suspend(() => {
      hasBegun.unsafeOpen()
      if (heldText !== "" && run.events.wantsText())
        run.events.publish({ type: "text_chunk", chunk: run.transport.channel.scrub(heldText) })
      return message.finish
    })
  }
}
