/** Turns the figures that an agent reports of a session into what each turn has used. */
import * as Schema from "effect/Schema"
import { addUsage, type Usage } from "../../../schema/Usage.js"
import type { KnownAgent } from "./KnownAgents.js"

const count = Schema.optional(Schema.NullOr(Schema.NonNegative))

/** Token counts are not in the stable protocol yet, but the five known agents all give them in this form. */
const Tokens = Schema.Struct({
  inputTokens: Schema.NonNegative,
  outputTokens: Schema.NonNegative,
  thoughtTokens: count,
  cachedReadTokens: count,
  cachedWriteTokens: count
})
type Tokens = typeof Tokens.Type

const hasTokens = Schema.is(Schema.Struct({ usage: Tokens }))

const usageOf = (tokens: Tokens, known: KnownAgent | undefined): Usage => {
  const cachedTokens = tokens.cachedReadTokens ?? 0
  const read = tokens.inputTokens + (tokens.cachedWriteTokens ?? 0)
  return {
    inputTokens: known?.countsCacheAsInput ? Math.max(0, read - cachedTokens) : read,
    cachedTokens,
    outputTokens: tokens.outputTokens + (known?.countsThoughtsApart ? (tokens.thoughtTokens ?? 0) : 0)
  }
}

export interface Meter {
  /** The session is new, so all of its first cost is owed to this process's turns. */
  readonly startAtZero: () => void
  /** Counts the tokens in a prompt's response, or in the `_meta` of a chunk, where Qwen Code has each model call's. */
  readonly addTokens: (carrier: unknown, known: KnownAgent | undefined) => void
  /** Takes in what the whole session has cost so far. */
  readonly setCost: (total: { readonly amount: number; readonly currency: string }) => void
  readonly total: () => number | undefined
  /** What has been used since this was last called. */
  readonly take: () => Usage | undefined
}

/** The cost so far is not known in a resumed session, whose first total may include turns that were counted long ago. */
export const makeMeter = (costSoFar?: number): Meter => {
  let unreported: Usage | undefined
  let lastCost = costSoFar
  const add = (usage: Usage) => {
    unreported = unreported ? addUsage(unreported, usage) : usage
  }
  return {
    startAtZero: () => {
      lastCost ??= 0
    },
    addTokens: (carrier, known) => {
      if (carrier && hasTokens(carrier)) add(usageOf(carrier.usage, known))
    },
    setCost: ({ amount, currency }) => {
      // A total that has fallen was started again.
      const spent = lastCost === undefined ? 0 : amount < lastCost ? amount : amount - lastCost
      lastCost = amount
      if (spent > 0) add({ cost: { [currency]: spent } })
    },
    total: () => lastCost,
    take: () => {
      const usage = unreported
      unreported = undefined
      return usage
    }
  }
}
