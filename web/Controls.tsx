/** The small parts that every page is made of. */
import type { ComponentChildren } from "preact"
import { useEffect, useState } from "preact/hooks"
import type { MessageTarget } from "../src/schema/Message.js"
import { describe } from "./Gateway.js"
import type { Loaded } from "./Loaded.js"

export type Tone = "good" | "busy" | "bad" | "idle"

export const Badge = ({ label, tone }: { label: string; tone: Tone }) => (
  <span class={`badge ${tone}`}>{label.replaceAll("_", " ")}</span>
)

const precisions = {
  minutes: {},
  seconds: { second: "2-digit" },
  milliseconds: { second: "2-digit", fractionalSecondDigits: 3 }
} as const

/** The time of day, with the date unless that is today. */
export const Time = ({ at, to = "seconds" }: { at: number; to?: keyof typeof precisions }) => {
  const date = new Date(at)
  const isToday = date.toDateString() === new Date().toDateString()
  const text = date.toLocaleString(undefined, {
    ...(!isToday && { month: "short", day: "numeric" }),
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
    ...precisions[to]
  })
  return <time dateTime={date.toISOString()}>{text}</time>
}

/** Facts on one line, without those that are absent. */
export const facts = (...all: ReadonlyArray<string | false | undefined>): string => all.filter(Boolean).join(" · ")

export const placeOf = (channel: string, { label, id, threadId }: MessageTarget): string =>
  facts(channel, label ?? id, threadId && `thread ${threadId}`)

export const Card = ({
  title,
  class: more = "",
  children
}: {
  title: string
  class?: string
  children: ComponentChildren
}) => (
  <section class={`card ${more}`} aria-label={title}>
    <h2>{title}</h2>
    {children}
  </section>
)

/** Says why what stands below it is missing or out of date. */
export const LoadProblem = ({ of: { error } }: { of: Loaded<unknown> }) =>
  error === undefined ? null : <p class="trouble">{describe(error)}</p>

/** A list with one entry that stands for no choice. A value from the address is offered even if it is unknown. */
export const Filter = (props: {
  label: string
  value: string | undefined
  options: ReadonlyArray<string>
  onChange: (value: string) => void
}) => (
  <select
    aria-label={props.label}
    value={props.value ?? ""}
    onChange={(event) => props.onChange(event.currentTarget.value)}
  >
    <option value="">Any {props.label.toLowerCase()}</option>
    {[...new Set([...props.options, ...(props.value ? [props.value] : [])])].map((option) => (
      <option key={option} value={option}>
        {option.replaceAll("_", " ")}
      </option>
    ))}
  </select>
)

/** Whether a wait has gone on for long enough to be worth a word. */
export const useIsSlow = (isWaiting: boolean): boolean => {
  const [isSlow, setIsSlow] = useState(false)
  useEffect(() => {
    setIsSlow(false)
    const timer = setTimeout(() => setIsSlow(isWaiting), 400)
    return () => clearTimeout(timer)
  }, [isWaiting])
  return isWaiting && isSlow
}
