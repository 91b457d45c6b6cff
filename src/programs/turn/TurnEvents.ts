import type { TaskFields, TaskStep } from "../../schema/Events.js"
import type { LifecycleService } from "../../services/Lifecycle.js"

/**
 * The events of one run of a turn: `started` comes first, and nothing follows a terminal one. That one waits for the
 * delivery, which an outage can put off for a day, so this holds neither the question nor the answer.
 */
export class TurnEvents {
  constructor(
    private readonly lifecycle: LifecycleService,
    /** The runs that have started and have had no terminal event. */
    private readonly open: Set<TurnEvents>,
    private readonly fields: TaskFields
  ) {
    open.add(this)
    lifecycle.task({ type: "started", ...fields })
  }

  publish(step: TaskStep): void {
    if (step.type === "started" || !this.open.has(this)) return
    if (step.type === "completed" || step.type === "failed" || step.type === "cancelled") this.open.delete(this)
    this.lifecycle.task(Object.assign({}, step, this.fields))
  }
}
