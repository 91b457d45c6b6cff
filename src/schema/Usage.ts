/** What turns have used of a model. */

import * as Record from "effect/Record"
import * as Schema from "effect/Schema"

const amount = Schema.Number.pipe(Schema.finite(), Schema.nonNegative())

/** Whatever an agent does not report is left out. */
export const Usage = Schema.Struct({
  /** Tokens that the model read, without those from its cache. */
  inputTokens: Schema.optional(amount),
  cachedTokens: Schema.optional(amount),
  /** Tokens that it wrote, its thinking included. */
  outputTokens: Schema.optional(amount),
  /** By currency, such as `{ USD: 0.04 }`. */
  cost: Schema.optional(Schema.Record({ key: Schema.String, value: amount }))
})
export type Usage = typeof Usage.Type

const plus = (a: number | undefined, b: number | undefined) => (a === undefined ? b : a + (b ?? 0))

export const addUsage = (a: Usage, b: Usage): Usage => ({
  inputTokens: plus(a.inputTokens, b.inputTokens),
  cachedTokens: plus(a.cachedTokens, b.cachedTokens),
  outputTokens: plus(a.outputTokens, b.outputTokens),
  cost: a.cost && b.cost ? Record.union(a.cost, b.cost, (x, y) => x + y) : (a.cost ?? b.cost)
})

/** The turns of one person with one agent, on one channel and one day. */
export const DailyUsage = Schema.Struct({
  /** In UTC, such as `2027-01-31`. */
  day: Schema.String,
  channel: Schema.String,
  /** The sender's id. It is empty for the turns of hooks and schedules. */
  person: Schema.String,
  agent: Schema.String,
  turns: Schema.Number,
  usage: Usage
})
export type DailyUsage = typeof DailyUsage.Type

export const dayOf = (time: number): string => new Date(time).toISOString().slice(0, 10)
