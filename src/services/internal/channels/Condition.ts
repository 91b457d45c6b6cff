import type { ChannelSide } from "../../../schema/Events.js"
import type { DeliveryFailure } from "../../../schema/Failure.js"
import type { LifecycleService } from "../../Lifecycle.js"

/** Tells listeners when a channel stops working, and when it works again. It outlasts a change of settings. */
export class Condition {
  readonly #failing: Partial<Record<ChannelSide, DeliveryFailure["kind"] | undefined>> = {}

  constructor(
    private readonly channelName: string,
    private readonly lifecycle: LifecycleService
  ) {}

  /** Says how a side is doing now. Only a change becomes an event. */
  report(side: ChannelSide, failure: DeliveryFailure | undefined): void {
    if (this.#failing[side] === failure?.kind) return
    this.#failing[side] = failure?.kind
    const { channelName } = this
    this.lifecycle.channel(
      failure ? { type: "failing", channelName, side, failure } : { type: "recovered", channelName, side }
    )
  }
}
