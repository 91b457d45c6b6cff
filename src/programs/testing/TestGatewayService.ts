import type * as Duration from "effect/Duration"
import type * as Effect from "effect/Effect"
import type { ChannelSettingsInput } from "../../schema/Config.js"
import type { ChannelTaskLifecycleEvent, DeliveryEvent } from "../../schema/Events.js"
import type { QaInput } from "./qa/QaInput.js"
import type { QaPlatform } from "./qa/QaPlatform.js"

/** The settings of the channel `qa`. */
export type QaSettings = ChannelSettingsInput & { readonly token?: string }

/** What a test can do to its gateway, and see of it. */
export interface TestGatewayService {
  readonly platform: QaPlatform
  /** Says something on the platform, and lets the gateway do all that it can without time passing. */
  readonly inject: (...inputs: ReadonlyArray<QaInput>) => Effect.Effect<void>
  /** Presses the newest button that people see with this label. `by` says who does, or in which chat. */
  readonly press: (...args: Parameters<QaPlatform["press"]>) => Effect.Effect<void>
  readonly failNext: (...args: Parameters<QaPlatform["failNext"]>) => Effect.Effect<void>
  /** While this is on, every write to the store fails, as on a full disk. */
  readonly failStore: (failing: boolean) => Effect.Effect<void>
  /** The texts that people see, oldest first. */
  readonly visible: (chatId?: string) => Effect.Effect<ReadonlyArray<string>>
  readonly events: Effect.Effect<ReadonlyArray<ChannelTaskLifecycleEvent>>
  readonly deliveries: Effect.Effect<ReadonlyArray<DeliveryEvent>>
  /** Moves the `TestClock` by just this much, and lets the gateway catch up. */
  readonly advance: (duration: Duration.DurationInput) => Effect.Effect<void>
  /** Moves the `TestClock` from timer to timer until nothing is queued, or for three minutes at most. */
  readonly settle: Effect.Effect<void>
  /** Waits in real time until no prompt is running, for an agent that does real I/O. The `TestClock` stands still. */
  readonly awaitTurns: Effect.Effect<void>
  /** Only the store and the platform survive. `settings` replaces those of the channel `qa`. */
  readonly crashAndRestart: (options?: {
    readonly downFor?: Duration.DurationInput
    readonly settings?: QaSettings
  }) => Effect.Effect<void>
}
