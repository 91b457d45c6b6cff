import * as Effect from "effect/Effect"
import { Metrics } from "../../layers/listeners/Metrics.js"
import type { StoreError } from "../../schema/Failure.js"
import type { Channels } from "../../services/Channels.js"
import type { Receive } from "../../services/Receive.js"
import type { State } from "../../services/State.js"
import { channelStatuses } from "./Status.js"
import type { ChannelStatus } from "./Views.js"

type Series = ReadonlyArray<readonly [labels: string, value: number]>

const by = (label: string, values: Readonly<Record<string, number>>): Series =>
  Object.entries(values).map(([key, value]) => [`,${label}="${key}"`, value])

const flag = (value: boolean): Series => [["", Number(value)]]

/** The metrics in Prometheus's text format. A channel's name holds nothing that a label would have to escape. */
export const prometheusText: Effect.Effect<string, StoreError, Receive | State | Channels | Metrics> = Effect.gen(
  function* () {
    const { of, startedAt } = yield* Metrics
    const channels = yield* channelStatuses
    const head = (name: string, help: string) => [
      `# HELP ${name} ${help}`,
      `# TYPE ${name} ${name.endsWith("_total") ? "counter" : "gauge"}`
    ]
    const family = (name: string, help: string, series: (status: ChannelStatus) => Series) => [
      ...head(`postrider_${name}`, help),
      ...channels.flatMap((status) =>
        series(status).map(([labels, value]) => `postrider_${name}{channel="${status.channel}"${labels}} ${value}`)
      )
    ]
    return [
      ...family("messages_total", "Inbound messages stored.", ({ channel }) => by("event", of(channel).messages)),
      ...family("turns_total", "Turns begun and ended.", ({ channel }) => by("event", of(channel).turns)),
      ...family("sends_total", "Steps in the lives of send intents.", ({ channel }) => by("event", of(channel).sends)),
      ...family("inbox", "Inbound messages that wait or have failed.", ({ inbox }) => by("state", inbox)),
      ...family("outbox", "Intents that wait, have failed or are parked.", ({ outbox }) => by("state", outbox)),
      ...family("channel_up", "0 once the channel has stopped receiving.", ({ ok }) => flag(ok)),
      ...family("channel_held", "1 while all of the channel's sends are held.", ({ outage }) => flag(!!outage)),
      ...head("process_start_time_seconds", "When the gateway started."),
      `process_start_time_seconds ${startedAt / 1000}`,
      ...head("process_resident_memory_bytes", "The memory that the process holds."),
      `process_resident_memory_bytes ${process.memoryUsage.rss()}`,
      ""
    ].join("\n")
  }
)
