import * as Effect from "effect/Effect"
import type { StoreError } from "../../schema/Failure.js"
import type { Channels } from "../../services/Channels.js"
import { families } from "../../services/internal/telemetry/ChannelMetrics.js"
import { usageFamilies } from "../../services/internal/telemetry/UsageMetrics.js"
import type { Receive } from "../../services/Receive.js"
import type { State } from "../../services/State.js"
import { Metrics, setGauges } from "./Metrics.js"
import { channelStatuses } from "./Status.js"

const head = (type: string, name: string, help: string) => [`# HELP ${name} ${help}`, `# TYPE ${name} ${type}`]

/** The format escapes these three characters, and knows no other escape. */
const escaped = (value: string) => value.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")

const sample = (name: string, labels: Readonly<Record<string, string>>, count: number) => {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}="${escaped(value)}"`)
  return `${name}{${pairs.join()}} ${count}`
}

/** The metrics in Prometheus's text format. */
export const prometheusText: Effect.Effect<string, StoreError, Receive | State | Channels | Metrics> = Effect.gen(
  function* () {
    const { startedAt } = yield* Metrics
    const channels = yield* channelStatuses
    channels.forEach(setGauges)
    const names = new Set(channels.map(({ channel }) => channel))
    return [
      ...families.flatMap((family) => [
        ...head(family.type, family.name, family.description),
        ...channels.flatMap(({ channel }) =>
          family.values.map((value) => {
            const second = family.label && value ? { [family.label]: value } : {}
            return sample(family.name, { channel, ...second }, family.read(channel, value))
          })
        )
      ]),
      ...usageFamilies.flatMap(({ name, description, read }) => [
        ...head("counter", name, description),
        ...read()
          .filter(([labels]) => names.has(labels.channel ?? ""))
          .map(([labels, count]) => sample(name, labels, count))
      ]),
      ...head("gauge", "process_start_time_seconds", "When the gateway started."),
      `process_start_time_seconds ${startedAt / 1000}`,
      ...head("gauge", "process_resident_memory_bytes", "The memory that the process holds."),
      `process_resident_memory_bytes ${process.memoryUsage.rss()}`,
      ""
    ].join("\n")
  }
)
