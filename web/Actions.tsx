/** What an operator does, and the line that says how it went. */
import type { ComponentChildren } from "preact"
import { useEffect, useRef, useState } from "preact/hooks"
import { describe } from "./Gateway.js"
import { refresh } from "./Loaded.js"

interface Outcome {
  readonly text: string
  readonly isTrouble: boolean
}

let show: (outcome: Outcome | undefined) => void = () => {}

const shownMs = 10_000

export const Notice = () => {
  const [outcome, setOutcome] = useState<Outcome>()
  show = setOutcome
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(undefined), shownMs)
    return () => clearTimeout(timer)
  }, [outcome])
  return (
    <div role="alert">
      {outcome && (
        <p class={outcome.isTrouble ? "notice bad" : "notice"}>
          {outcome.text}
          <button type="button" class="quiet" onClick={() => setOutcome(undefined)}>
            Close
          </button>
        </p>
      )}
    </div>
  )
}

/** Work that the gateway does. If it gives a text, that is shown. */
type Work = () => Promise<unknown>

/** Runs one piece of work at a time, shows any refusal, and refreshes the page. */
export const useAction = (): readonly [run: (work: Work) => void, isBusy: boolean] => {
  const [isBusy, setIsBusy] = useState(false)
  const isRunning = useRef(false)
  const run = async (work: Work) => {
    if (isRunning.current) return
    setIsBusy((isRunning.current = true))
    show(undefined)
    await work().then(
      (text) => typeof text === "string" && show({ text, isTrouble: false }),
      (error) => show({ text: describe(error), isTrouble: true })
    )
    setIsBusy((isRunning.current = false))
    refresh()
  }
  return [(work) => void run(work), isBusy]
}

interface ActionProps {
  readonly run: Work
  readonly class?: string
  readonly children: ComponentChildren
}

export const Action = ({ run: work, children, ...look }: ActionProps) => {
  const [run, isBusy] = useAction()
  return (
    <button type="button" {...look} aria-busy={isBusy} onClick={() => run(work)}>
      {children}
    </button>
  )
}

/** An action that cannot be undone, and so first says what it will do. */
export const Confirmed = ({ label, warning, yes, run }: { label: string; warning: string; yes: string; run: Work }) => {
  const [isAsking, setIsAsking] = useState(false)
  return (
    <>
      <button type="button" aria-expanded={isAsking} onClick={() => setIsAsking(!isAsking)}>
        {label}
      </button>
      {isAsking && (
        <div class="confirm" role="group" aria-label={label}>
          <p>{warning}</p>
          <Action class="danger" run={() => run().finally(() => setIsAsking(false))}>
            {yes}
          </Action>
          <button type="button" onClick={() => setIsAsking(false)}>
            Keep it
          </button>
        </div>
      )}
    </>
  )
}

/** Once a button has done its work another may take its place, which the rest of a double click must not press. */
export const ignoreSecondClicks = (): void =>
  addEventListener(
    "click",
    (event) => {
      if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("button, a")) return
      event.preventDefault()
      event.stopPropagation()
    },
    { capture: true }
  )
