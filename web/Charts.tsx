/** The charts of throughput and backlog. */
import type { Status } from "../src/programs/inspection/Views.js"
import { Card } from "./Controls.js"

interface Series {
  readonly label: string
  readonly figure: number
  readonly values: ReadonlyArray<number>
}

const [width, height, leastSamples] = [240, 56, 18]

const Chart = ({ title, series, unit = "" }: { title: string; series: ReadonlyArray<Series>; unit?: string }) => {
  const samples = Math.max(leastSamples, series[0]?.values.length ?? 0)
  const peak = Math.max(0, ...series.flatMap(({ values }) => values))
  const slot = width / samples
  const thickness = (slot * 0.8) / series.length
  const scale = `peak ${peak.toLocaleString()}${unit}`
  const barsOf = ({ values }: Series, index: number) =>
    values.map((value, at) => {
      const left = width - (values.length - at) * slot + index * thickness
      return `M${left} ${height}v${-(value / Math.max(1, peak)) * height}h${thickness}V${height}z`
    })
  return (
    <Card title={title} class="chart">
      <p class="figures">
        {series.map(({ label, figure }, index) => (
          <span key={label} class={`series-${index}`}>
            <b>{figure.toLocaleString()}</b> {label}
          </span>
        ))}
      </p>
      <svg viewBox={`0 0 ${width} ${height}`} preserveAspectRatio="none" role="img" aria-label={scale}>
        {series.map((each, index) => (
          <path key={each.label} class={`series-${index}`} d={barsOf(each, index).join("")} />
        ))}
      </svg>
      <p class="axis">
        <span>last {Math.round(samples / 6)} min</span>
        <span>{scale}</span>
      </p>
    </Card>
  )
}

export const Charts = ({ history }: Pick<Status, "history">) => {
  const rate = (label: "received" | "sent"): Series => {
    const values = history.map((sample, at) => sample[label] - (history[at - 1]?.[label] ?? 0))
    // Once samples have been dropped, the first one left holds all that came before it.
    const recent = history.length > 180 ? values.slice(1) : values
    return { label, values: recent, figure: recent.reduce((sum, value) => sum + value, 0) }
  }
  const backlog = history.map((sample) => sample.backlog)
  return (
    <>
      <Chart title="Throughput" series={[rate("received"), rate("sent")]} unit=" in 10 s" />
      <Chart title="Backlog" series={[{ label: "waiting", figure: backlog.at(-1) ?? 0, values: backlog }]} />
    </>
  )
}
