/** The gateway's metrics. They are Effect's own, so a host's `Metric.snapshot` and its exporters see them. */

import * as Metric from "effect/Metric"
import * as MetricLabel from "effect/MetricLabel"

/** The metrics of one name. Each channel has one of them, or one for each value of a second label. */
export interface Family<Value extends string | undefined = string | undefined> {
  readonly type: "counter" | "gauge"
  readonly name: string
  readonly description: string
  /** The name of the second label. */
  readonly label: string | undefined
  readonly values: ReadonlyArray<Value>
  /** Adds to a counter, or sets a gauge. */
  update(channel: string, value: Value, amount: number): void
  /** A metric that did not exist yet does so afterwards, at zero. */
  read(channel: string, value: Value): number
  /** The sum over all channels. */
  total(value: Value): number
}

type Labels = ReadonlyArray<MetricLabel.MetricLabel>

const family = <const Value extends string | undefined>(
  type: Family["type"],
  name: string,
  description: string,
  label: string | undefined,
  values: ReadonlyArray<Value>
): Family<Value> => {
  const untagged =
    type === "counter"
      ? Metric.map(Metric.counter(name, { description, incremental: true }), ({ count }) => count)
      : Metric.map(Metric.gauge(name, { description }), ({ value }) => value)
  // Effect finds a metric quickly only if it is given the same array of labels again.
  const byChannel = new Map<string, Map<Value, Labels>>()
  const labelsOf = (channel: string, value: Value): Labels => {
    if (!byChannel.has(channel)) {
      const first = MetricLabel.make("channel", channel)
      const both = (each: Value) => (label && each ? [first, MetricLabel.make(label, each)] : [first])
      byChannel.set(channel, new Map(values.map((each) => [each, both(each)])))
    }
    return byChannel.get(channel)?.get(value) ?? []
  }
  const read = (channel: string, value: Value) => untagged.unsafeValue(labelsOf(channel, value))
  return {
    type,
    name,
    description,
    label,
    values,
    update: (channel, value, amount) => untagged.unsafeUpdate(amount, labelsOf(channel, value)),
    read,
    total: (value) => [...byChannel.keys()].reduce((sum, channel) => sum + read(channel, value), 0)
  }
}

export const messages = family("counter", "postrider_messages_total", "Inbound messages stored.", "event", [
  "recorded",
  "refused"
])

export const turns = family("counter", "postrider_turns_total", "Turns begun and ended.", "event", [
  "started",
  "completed",
  "cancelled",
  "failed"
])

export const sends = family("counter", "postrider_sends_total", "Steps in the lives of send intents.", "event", [
  "queued",
  "part_sent",
  "waiting",
  "sent",
  "failed",
  "parked",
  "cancelled"
])

export const inbox = family("gauge", "postrider_inbox", "Inbound messages that wait or have failed.", "state", [
  "queued",
  "failed"
])

export const outbox = family("gauge", "postrider_outbox", "Intents that wait, have failed or are parked.", "state", [
  "queued",
  "failed",
  "parked"
])

export const up = family("gauge", "postrider_channel_up", "0 once the channel has stopped receiving.", undefined, [
  undefined
])

export const held = family(
  "gauge",
  "postrider_channel_held",
  "1 while all of the channel's sends are held.",
  undefined,
  [undefined]
)

export const families: ReadonlyArray<Family> = [messages, turns, sends, inbox, outbox, up, held]
