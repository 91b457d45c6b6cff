/** A turn's named steps. Each is stored as it begins, and again with its result, which a rerun then gets. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../schema/Failure.js"
import { withJournal } from "../../schema/Inbox.js"
import type { StepEntry } from "../../schema/Journal.js"
import type { StepOptions, TurnService } from "../../services/Turn.js"
import type { Run } from "./Run.js"
import { CurrentStep, type Step } from "./StepKeys.js"
import { makeStepOrder } from "./StepOrder.js"

/** Each commit of a turn writes its whole journal. */
const mostSteps = 1000
const mostCharacters = 1024 * 1024

const isPlain = (value: object) =>
  Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value))

/** Names the first thing in a value that would not come back from JSON as it is. */
const whatJsonChanges = (value: unknown, depth = 0): string | undefined => {
  if (typeof value === "number") return Number.isFinite(value) ? undefined : String(value)
  if (value === undefined || value === null || typeof value === "string" || typeof value === "boolean") return undefined
  if (typeof value !== "object") return `a ${typeof value}`
  if (!isPlain(value)) return `a ${value.constructor.name}`
  if (depth > 64) return "too many levels"
  for (const item of Object.values(value)) {
    const found = whatJsonChanges(item, depth + 1)
    if (found) return found
  }
  return undefined
}

export interface StepTools {
  /** Runs one of the turn's own commits. */
  readonly inOwnCommits: <A>(effect: Effect.Effect<A, StoreError>) => Effect.Effect<A>
  readonly say: (text: string) => Effect.Effect<unknown>
  /** Ends the turn as failed. */
  readonly refuse: (reason: string) => Effect.Effect<never>
}

export const makeStep = (run: Run, { inOwnCommits, say, refuse }: StepTools): TurnService["step"] => {
  // Steps that run side by side all write one record, and would only undo each other's commits.
  const oneAtATime = Effect.unsafeMakeSemaphore(1).withPermits(1)

  const inItsOrder = makeStepOrder(run.head.journal?.steps)

  /** False if the turn has been cancelled. */
  const store = (key: string, entry: StepEntry) =>
    oneAtATime(
      inOwnCommits(
        run.update((record) => {
          const steps = record.journal?.steps ?? {}
          const place = Object.values(steps).filter(({ _tag }) => _tag === "Finished").length
          return withJournal(record, {
            steps: { ...steps, [key]: entry._tag === "Begun" ? entry : { ...entry, place } }
          })
        })
      )
    )

  return Effect.fnUntraced(function* <A, I, E, R>(
    name: string,
    effect: Effect.Effect<A, E, R>,
    { schema, idempotent = false }: StepOptions<A, I> = {}
  ) {
    const parent = yield* CurrentStep
    const key = run.keys.take(name, parent)
    const steps = run.head.journal?.steps ?? {}
    const unfit = ({ message }: Error) => refuse(`The result of the step "${name}" does not fit: ${message}`)
    const codec = Schema.make<A, unknown>((schema ?? Schema.Unknown).ast)

    const earlier = steps[key]
    if (earlier?._tag === "Finished") {
      yield* inItsOrder(key)
      if (earlier.said) yield* say(earlier.said)
      return yield* Effect.catchAll(Schema.decode(codec)(structuredClone(earlier.result)), unfit)
    }
    if (earlier === undefined && Object.keys(steps).length >= mostSteps)
      return yield* refuse(`A turn has at most ${mostSteps} steps`)
    // The turn was cancelled first, so the step must not run.
    if (!(yield* store(key, { _tag: "Begun", isIdempotent: idempotent })) || run.isOver) return yield* Effect.interrupt

    const step: Step = { key, parent, said: "", hasAttached: false }
    const value = yield* Effect.provideService(effect, CurrentStep, step).pipe(
      Effect.withSpan(`step ${name}`, { captureStackTrace: false }),
      Effect.onError(() => Effect.sync(() => run.keys.release(key)))
    )
    const result = yield* Effect.catchAll(Schema.encode(codec)(value), unfit)
    const changedBy = whatJsonChanges(result)
    if (changedBy)
      return yield* unfit(new Error(`it holds ${changedBy}. Give the step a schema that makes JSON of it.`))
    // The agent may go on to change its value, so the journal has a copy.
    const entry: StepEntry = { _tag: "Finished", result: structuredClone(result), said: step.said || undefined }
    if (JSON.stringify([run.head.journal, entry]).length > mostCharacters)
      return yield* refuse(`The results of a turn's steps hold at most ${mostCharacters} characters`)
    // A rerun will not attach them again.
    if (step.hasAttached) yield* inOwnCommits(run.answer.postSoFar())
    yield* Effect.uninterruptible(store(key, entry))
    yield* inItsOrder(key)
    return value
  })
}
