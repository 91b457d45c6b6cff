/** The counters of tokens and cost. Their labels come from outside, so the number of their values is bounded. */

import * as Metric from "effect/Metric"
import * as MetricLabel from "effect/MetricLabel"
import type { DailyUsage } from "../../../schema/Usage.js"

type Labels = Readonly<Record<string, string>>

export interface UsageFamily {
  readonly name: string
  readonly description: string
  readonly add: (labels: Labels, amount: number | undefined) => void
  /** Each series that has been added to, with its count. */
  readonly read: () => ReadonlyArray<readonly [Labels, number]>
}

const family = (name: string, description: string): UsageFamily => {
  const untagged = Metric.counter(name, { description, incremental: true })
  const series = new Map<string, Labels>()
  const tagsOf = (labels: Labels) => Object.entries(labels).map(([key, value]) => MetricLabel.make(key, value))
  return {
    name,
    description,
    add: (labels, amount) => {
      if (amount === undefined) return
      series.set(JSON.stringify(labels), labels)
      untagged.unsafeUpdate(amount, tagsOf(labels))
    },
    read: () => [...series.values()].map((labels) => [labels, untagged.unsafeValue(tagsOf(labels)).count])
  }
}

const tokens = family("postrider_tokens_total", "Tokens that agents have reported.")
const cost = family("postrider_cost_total", "Cost that agents have reported.")

export const usageFamilies: ReadonlyArray<UsageFamily> = [tokens, cost]

const longestValue = 128

/** The first `most` values in each channel stand for themselves, and all later ones share one value. */
const bounded = (most: number) => {
  const byChannel = new Map<string, Set<string>>()
  return (channel: string, value: string) => {
    const known = byChannel.get(channel) ?? new Set()
    byChannel.set(channel, known)
    if (known.size < most && value.length <= longestValue) known.add(value)
    return known.has(value) ? value : "(others)"
  }
}

const [personOf, agentOf, currencyOf] = [bounded(200), bounded(16), bounded(8)]

export const meterUsage = ({ channel, agent, person, usage }: Omit<DailyUsage, "day">): void => {
  const whose = { channel, agent: agentOf(channel, agent), person: personOf(channel, person) }
  tokens.add({ ...whose, kind: "input" }, usage.inputTokens)
  tokens.add({ ...whose, kind: "cached" }, usage.cachedTokens)
  tokens.add({ ...whose, kind: "output" }, usage.outputTokens)
  for (const [currency, sum] of Object.entries(usage.cost ?? {}))
    cost.add({ ...whose, currency: currencyOf(channel, currency) }, sum)
}
