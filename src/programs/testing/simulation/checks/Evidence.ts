/** Views of a history that several checks share. */
import * as Arr from "effect/Array"
import type { RenderedMessageUnit } from "../../../../schema/Batch.js"
import type { DurableSendIntent } from "../../../../schema/Intent.js"
import type { Entry, History } from "../History.js"
import { isWelcome, type Question } from "../Scenario.js"

/** Yields one sentence for each breach that it finds. */
export type Check = (history: History) => Iterable<string>

/** One intent: how it ended, each stored version of it, and the calls made for it. */
export interface Trail {
  readonly intent: DurableSendIntent
  readonly versions: ReadonlyArray<Entry<"outbox">>
  readonly calls: ReadonlyArray<Entry<"call">>
  /** An operator tried it again. */
  readonly isRetried: boolean
}

const known = new WeakMap<History, ReadonlyArray<Trail>>()

/** A host may use the key of a withdrawn preview again, and that is a new intent under the old id. */
const gather = (history: History): ReadonlyArray<Trail> =>
  Object.values(Arr.groupBy(history.of("outbox"), ({ intent }) => `${intent.id} ${intent.createdAt}`)).map(
    (versions) => {
      const { intent, index } = Arr.lastNonEmpty(versions)
      const others = history.of("outbox").filter((each) => each.intent.id === intent.id)
      const from = versions[0] === others[0] ? 0 : versions[0].index
      const to = others.find((each) => each.index > index)?.index ?? history.length
      return {
        intent,
        versions,
        calls: history
          .of("call")
          .filter((call) => call.intentId === intent.id && call.index >= from && call.index < to),
        isRetried: history.of("retry").some(({ intentId }) => intentId === intent.id)
      }
    }
  )

/** Before a question, a preview passes to a block of its answer, in the commit that starts its own intent afresh. */
const withHandOvers = (all: ReadonlyArray<Trail>): ReadonlyArray<Trail> => {
  const heirOf = ({ intent }: Trail) => {
    const next = all.find((other) => other.intent.id === intent.id && other.intent.createdAt > intent.createdAt)
    const isHeir = ({ intent: { id }, versions: [first] }: Trail) =>
      id.startsWith(`${intent.id}/block`) && first?.commit === next?.versions[0]?.commit
    return intent._tag === "Open" && next ? all.find(isHeir) : undefined
  }
  const previews = new Map(all.map((trail) => [heirOf(trail), trail]))
  return all
    .filter((trail) => heirOf(trail) === undefined)
    .map((trail) => {
      const { versions = [], calls = [] } = previews.get(trail) ?? {}
      return { ...trail, versions: [...versions, ...trail.versions], calls: [...calls, ...trail.calls] }
    })
}

export const trails = (history: History): ReadonlyArray<Trail> => {
  const all = known.get(history) ?? withHandOvers(gather(history))
  known.set(history, all)
  return all
}

/** The intent as the store had it when something happened. */
export const storedAt = ({ versions }: Trail, index: number): DurableSendIntent | undefined =>
  versions.findLast((version) => version.index < index)?.intent

export const isPost = (call: Entry<"call">): boolean => call.op === "send" && !call.isPreview

/** The gateway cannot know whether this call took effect. */
export const isInDoubt = ({ outcome }: Entry<"call">): boolean => outcome === undefined || outcome === "unknown"

/** Whether a text is a unit's, in its formatted or its plain form, and with no note added. */
export const isTextOf = (unit: RenderedMessageUnit | undefined, text: string | undefined): boolean =>
  unit !== undefined && (text === unit.payload.text || text === unit.payload.plain)

export const isMarked = ({ intent }: Trail, call: Entry<"call">): boolean =>
  isPost(call) && !isTextOf(intent.batch?.units[call.unit ?? -1], call.text)

/** The posts of each unit. */
export const postsByUnit = ({ calls }: Trail): ReadonlyArray<Arr.NonEmptyReadonlyArray<Entry<"call">>> =>
  Object.values(Arr.groupBy(calls.filter(isPost), ({ unit }) => String(unit)))

export const questions = ({ scenario }: History): ReadonlyArray<Question> =>
  scenario.steps.filter((step) => step.do === "say")

/** In a thread, someone who has asked needs no mention once the bot has answered. Whether it has is a matter of timing. */
const isHeardFollowUp = (history: History, { id, from, target }: Question): boolean =>
  target.kind === "thread" &&
  questions(history).some((each) => each.from === from && each.target.kind === "thread" && isWelcome(each)) &&
  [...history.records.values()].some(({ message, status }) => message.id === id && status !== "refused")

export const isLetIn = (history: History, question: Question): boolean =>
  history.hasOwnAccess
    ? history.of("admitted").some(({ messageId }) => messageId === question.id)
    : isWelcome(question) || isHeardFollowUp(history, question)

/** Whether something was stored while a host was removing the channel, and having its work cancelled. */
export const isWhileCancelling = (history: History, index: number | undefined): boolean =>
  history
    .of("cancelling")
    .some(({ index: from, endedAt = history.length }) => index !== undefined && from < index && index < endedAt)

/** Where in the history a run ends. An agent that has been told to stop and will not is no longer a turn. */
export const endOfRun = (history: History, run: Entry<"run">): number => {
  const { turnId, attempt } = run.prompt
  const told = history
    .of("inbox")
    .find(({ record }) => record.id === turnId && record.attempt === attempt && record.status !== "running")
  // A node that has lost its lease gives the turn up, and can store nothing of that.
  const givenUp = history
    .of("task")
    .find(
      ({ event, life, index }) =>
        event.turnId === turnId && event.type === "failed" && life === run.life && index > run.index
    )
  return Math.min(...[run.endedAt, told?.index, givenUp?.index].map((index) => index ?? history.length))
}
