/** What a turn has done so far, and the rule for what becomes of a turn that a restart has cut short. */
import * as Schema from "effect/Schema"

export const StepEntry = Schema.Union(
  Schema.TaggedStruct("Begun", { isIdempotent: Schema.Boolean }),
  Schema.TaggedStruct("Finished", {
    result: Schema.optional(Schema.Unknown),
    /** The text that the agent emitted during the step, which a rerun has to say again. */
    said: Schema.optional(Schema.String),
    /** How many of the turn's steps had finished before it. */
    place: Schema.optional(Schema.Number)
  })
)
export type StepEntry = typeof StepEntry.Type

/** The first record of a turn has this until the turn ends. */
export const Journal = Schema.Struct({
  steps: Schema.optional(Schema.Record({ key: Schema.String, value: StepEntry })),
  /** The code of each question that the turn has asked, under a key that a rerun will make again. */
  questions: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.String })),
  /** The agent was given an approval, or part of its answer was posted as a block. */
  isUnderWay: Schema.optional(Schema.Boolean),
  /** How many gateways have taken the turn up where it was. */
  restarts: Schema.optional(Schema.Number)
})
export type Journal = typeof Journal.Type

interface Progress {
  readonly acted?: boolean | undefined
  readonly journal?: Journal | undefined
}

/**
 * Whether running the turn again could do something twice. An agent that uses steps has said where its side effects
 * are. Any other may have them wherever it has been allowed to go on.
 */
export const mayHaveActed = ({ acted, journal }: Progress): boolean => {
  if (acted || journal?.steps === undefined) return (acted ?? journal?.isUnderWay) === true
  return Object.values(journal.steps).some((step) => step._tag === "Begun" && !step.isIdempotent)
}

/** The progress of a turn whose asker has agreed that what is in doubt may be done again. */
export const withoutDoubts = ({ journal }: Progress): Progress => {
  const finished = Object.entries(journal?.steps ?? {}).filter(([, step]) => step._tag === "Finished")
  const steps = finished.length > 0 ? Object.fromEntries(finished) : undefined
  return { acted: undefined, journal: { ...journal, steps, isUnderWay: undefined } }
}

/** How a run begins. */
export type Beginning =
  /** The agent is prompted. */
  | "prompt"
  /** The agent has worked on while no gateway ran, and is listened to again. */
  | "take_up"
  /** The work is gone and may have had effects, so the person is asked whether to go on. */
  | "ask"

/** A turn that has outlived this many gateways for each attempt that it is allowed is taken to be what ends them. */
const restartsPerAttempt = 10

export interface CutShort extends Progress {
  readonly attempt: number
  /** The agent still has the turn. */
  readonly isKept: boolean
  /** A person is there to be asked. */
  readonly canAsk: boolean
}

/** What the next gateway does with a turn that it finds running. */
export const afterRestart = (turn: CutShort, mostAttempts: number): Beginning | "set_aside" => {
  if ((turn.journal?.restarts ?? 0) >= mostAttempts * restartsPerAttempt) return "set_aside"
  if (turn.isKept) return "take_up"
  if (turn.attempt >= mostAttempts) return "set_aside"
  if (!mayHaveActed(turn)) return "prompt"
  return turn.canAsk ? "ask" : "set_aside"
}
