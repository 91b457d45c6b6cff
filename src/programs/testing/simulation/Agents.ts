import * as Effect from "effect/Effect"
import { AgentError } from "../../../schema/Failure.js"
import { silenceMarker } from "../../../schema/text/Silence.js"
import type { AgentService } from "../../../services/Agent.js"
import { type AgentEvent, type Emit, type PermissionRequest, Turn, type TurnService } from "../../../services/Turn.js"
import { CurrentStep } from "../../turn/StepKeys.js"
import type { Entry, History } from "./History.js"
import type { Process } from "./Process.js"
import { type Finale, type Move, type Scenario, secret, wordsOf } from "./Scenario.js"

const play = (move: Move, name: string, emit: Emit): Effect.Effect<unknown> => {
  const say = (text: string) => emit({ type: "text", text })
  switch (move) {
    case "words":
      return say(`${wordsOf(name, 3)} `)
    case "paragraph":
      return say(`**${name}** ${wordsOf(name, 2)}\n\n`)
    case "pages":
      return say(`${wordsOf(name, 30)} `)
    case "secret":
      return Effect.all([say(`${name} ${secret.slice(0, 9)}`), Effect.sleep(1000), say(`${secret.slice(9)} `)])
    case "tool":
      return emit({ type: "tool_call", toolCall: { toolCallId: name, title: `curl ${secret}`, status: "pending" } })
    case "approval":
      return emit({ type: "permission", title: `run ${name}`, detail: secret })
    case "file":
      return emit({ type: "media", attachment: { kind: "file", name, caption: secret, bytes: Uint8Array.of(1) } })
    default:
      return move === 0 ? Effect.void : Effect.sleep(move)
  }
}

/** Each move but an approval follows a step, which takes a while and gives the name that the move uses. */
const playWithSteps = (move: Move, name: string, idempotent: boolean, emit: Emit) => {
  const work = move === "tool" ? play(move, name, emit) : Effect.void
  const step = Turn.step(name, Effect.as(Effect.zipRight(work, Effect.sleep(200)), name), { idempotent })
  if (typeof move === "number" || move === "approval") return play(move, name, emit)
  return Effect.flatMap(step, (stored) => (move === "tool" ? Effect.void : play(move, stored, emit)))
}

const conclude = (finale: Finale, attempt: number, emit: Emit): Effect.Effect<void, AgentError> => {
  const message = `The model refused ${secret}`
  if (finale === "fail") return new AgentError({ reason: "failed", message })
  if (finale === "lose_session") return new AgentError({ reason: "session_died", message })
  if (finale === "die" || (finale === "flaky" && attempt === 1)) return Effect.dieMessage(message)
  if (finale === "hang") return Effect.sleep("30 days")
  if (finale !== "deaf") return Effect.void
  return Effect.uninterruptible(Effect.delay(emit({ type: "text", text: "too late" }), "40 seconds"))
}

/** Does what the scenario has planned for the message that begins each turn. */
export const scriptedAgent = ({ steps }: Scenario): AgentService => {
  let sessions = 0
  return {
    open: ({ resume }) => Effect.succeed(resume ?? `session-${++sessions}`),
    prompt: Effect.fnUntraced(function* ({ turnId, attempt }, emit) {
      const plan = steps.find((step) => step.do === "say" && turnId.endsWith(`/${step.id}`))
      if (plan?.do !== "say") return
      if (plan.finale === "silence") return yield* emit({ type: "text", text: silenceMarker })
      for (const [index, move] of plan.moves.entries())
        yield* plan.usesSteps
          ? playWithSteps(move, `${plan.id}s${index}`, index % 4 === 0, emit)
          : play(move, `${plan.id}r${attempt}s${index}`, emit)
      yield* conclude(plan.finale, attempt, emit)
    })
  }
}

/** `isCurrent` is false once the run's process has died. */
const recordedSteps = (turn: TurnService, history: History, isCurrent: () => boolean): TurnService => {
  const calls: Array<string> = []
  const step: TurnService["step"] = (name, effect, options) => {
    calls.push(name)
    const numbered = `${name} ${calls.filter((each) => each === name).length}`
    const facts = { turnId: turn.id, name: numbered, isIdempotent: options?.idempotent === true }
    const note = (stage: Entry<"step">["stage"]) =>
      Effect.sync(() => isCurrent() && history.add("step", { ...facts, stage }))
    return note("called").pipe(
      Effect.zipRight(turn.step(name, Effect.zipRight(note("run"), effect), options)),
      Effect.zipLeft(note("returned"))
    )
  }
  return { ...turn, step }
}

/** Writes down what any agent is asked, and what it says. */
export const recordedAgent = (
  agent: AgentService,
  history: History,
  process: Process,
  name?: string
): AgentService => ({
  ...agent,
  prompt: (prompt, emit) =>
    Effect.suspend(() => {
      if (!process.isAlive) return Effect.interrupt
      const run = history.add(
        "run",
        { prompt, agent: name, text: "", acted: false, approved: false, asked: [] },
        process.life
      )
      const isCurrent = process.watchLife()
      function recorded(event: AgentEvent): Effect.Effect<void>
      function recorded(request: PermissionRequest): Effect.Effect<"approved" | "denied">
      function recorded(event: AgentEvent | PermissionRequest): Effect.Effect<unknown> {
        if (event.type === "permission") {
          run.asked.push(event.title)
          return Effect.tap(emit(event), (verdict) => void (run.approved ||= verdict === "approved" && isCurrent()))
        }
        return Effect.zipWith(emit(event), CurrentStep, (_, step) => {
          if (event.type === "text") run.text += event.text
          if (event.type === "tool_call") run.acted ||= step === undefined && isCurrent()
        })
      }
      const prompted = Effect.updateService(agent.prompt(prompt, recorded), Turn, (turn) =>
        recordedSteps(turn, history, isCurrent)
      )
      return Effect.onExit(prompted, (exit) =>
        Effect.sync(() => {
          const isOwn = exit._tag === "Failure" && (exit.cause._tag === "Fail" || exit.cause._tag === "Die")
          run.ending = exit._tag === "Success" ? "returned" : isOwn ? "failed" : "interrupted"
          run.endedAt = history.length
        })
      )
    })
})
