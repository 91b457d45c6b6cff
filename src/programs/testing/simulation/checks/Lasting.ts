/** The guarantee that a restart repeats no work and no question. */
import * as Arr from "effect/Array"
import type { Entry, History } from "../History.js"
import type { Check } from "./Evidence.js"

const wasAgreed = (history: History, turnId: string, from: number, to: number) =>
  history.of("yes").some(({ intentId, index }) => intentId.startsWith(`${turnId}/`) && index > from && index < to)

function* reruns(history: History, turnId: string, runs: ReadonlyArray<Entry<"run">>) {
  const hasSteps = history.of("step").some((step) => step.turnId === turnId)
  for (const [run, next] of Arr.zip(runs, runs.slice(1)))
    if ((run.acted || (run.approved && !hasSteps)) && !wasAgreed(history, turnId, run.index, next.index))
      yield `${turnId} was run again after it had acted, with nobody's yes`
}

function* steps(history: History, turnId: string) {
  const all = history.of("step").filter((step) => step.turnId === turnId)
  for (const again of all.filter(({ stage }) => stage === "run")) {
    const earlier = all.filter(({ name, index }) => name === again.name && index < again.index)
    const lastRun = earlier.findLast(({ stage }) => stage === "run")
    if (earlier.some(({ stage }) => stage === "returned")) yield `The finished step ${again.name} ran again`
    else if (lastRun && !again.isIdempotent && !wasAgreed(history, turnId, lastRun.index, again.index))
      yield `The step ${again.name} ran again, with nobody's yes`
  }
}

/** A question whose message could not be sent is withdrawn, and may be asked anew. */
function* questions(history: History, turnId: string, runs: ReadonlyArray<Entry<"run">>) {
  const posted = [...history.intents.values()].filter(
    ({ id, status, replaces }) =>
      id.startsWith(`${turnId}/`) &&
      status === "sent" &&
      !replaces &&
      !history.of("retry").some(({ intentId }) => intentId === id)
  )
  for (const title of new Set(runs.flatMap(({ asked }) => asked))) {
    const most = Math.max(...runs.map(({ asked }) => asked.filter((each) => each === title).length))
    const isIt = ({ message }: (typeof posted)[number]) => message.body?.buttons && message.body.text.includes(title)
    if (posted.filter(isIt).length > most) yield `${turnId} asked "${title}" again`
  }
}

export const lasting: Check = function* (history) {
  for (const [turnId, runs] of Object.entries(Arr.groupBy(history.of("run"), ({ prompt }) => prompt.turnId))) {
    yield* reruns(history, turnId, runs)
    yield* steps(history, turnId)
    yield* questions(history, turnId, runs)
  }
}
