import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as FiberRefs from "effect/FiberRefs"
import * as Logger from "effect/Logger"
import type * as Scope from "effect/Scope"
import type { LifecycleService, Listener } from "../../../services/Lifecycle.js"
import type { History } from "./History.js"
import { currentProcess, type Process } from "./Process.js"

const always = (name: string, handler: () => Effect.Effect<unknown, unknown>): Listener => ({
  name,
  onTaskLifecycle: handler,
  onDelivery: handler,
  onReceive: handler
})

/** The start of every hostile listener's name, and so of the lines that are logged about it. */
export const hostile = "A hostile listener"

const hostileListeners = [
  always(`${hostile} that fails`, () => Effect.fail("no")),
  always(`${hostile} that hangs`, () => Effect.never),
  always(`${hostile} that throws`, () => {
    throw new Error("no")
  })
]

/** Adds the scenario's listeners, and writes each event down at the moment that it is published. */
export const observed = (
  lifecycle: LifecycleService,
  history: History,
  process: Process
): Effect.Effect<LifecycleService, never, Scope.Scope> => {
  // It is in every history, since text events are made only while somebody listens for them.
  const good: Listener = { onTaskLifecycle: (event) => void history.heard.push(event) }
  const listeners = [...(history.scenario.hostileListeners ? hostileListeners : []), good]
  return Effect.as(Effect.forEach(listeners, lifecycle.listen), {
    ...lifecycle,
    task: (event) => process.isAlive && lifecycle.task(history.add("task", { event }, process.life).event),
    delivery: (event) => process.isAlive && lifecycle.delivery(history.add("delivery", { event }).event)
  })
}

/** Writes the gateway's log into the history. */
export const recordingLogger = (history: History): Logger.Logger<unknown, void> =>
  Logger.make(({ message, cause, context }) => {
    const text = `${String(message)}${Cause.isEmpty(cause) ? "" : ` ${Cause.pretty(cause)}`}`
    if (FiberRefs.getOrDefault(context, currentProcess)?.isAlive !== false && !text.startsWith(hostile))
      history.add("log", { text })
  })
