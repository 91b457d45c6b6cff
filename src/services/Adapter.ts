/** The contract between the core and a platform. An adapter translates, and does nothing else. */

import type * as Effect from "effect/Effect"
import type { RenderedMessageUnit } from "../schema/Batch.js"
import type { MessageCapabilities } from "../schema/Capabilities.js"
import type { ChannelTaskLifecycleEvent } from "../schema/Events.js"
import type { ChannelError } from "../schema/Failure.js"
import type { ChannelMessage } from "../schema/Message.js"
import type { MessageOrigin } from "../schema/Origin.js"
import { type Wording } from "../schema/Words.js"
import type { MessageLiveAdapter } from "./adapter/Previews.js"
import type { Account, MessageReceiveAdapter } from "./adapter/Receiving.js"
import type { MessageSendAdapter } from "./adapter/Sending.js"

export type * from "./adapter/Host.js"
export type * from "./adapter/Previews.js"
export type * from "./adapter/Receiving.js"
export type * from "./adapter/Sending.js"

/** For platforms whose messages carry metadata. Elsewhere the core looks origins up in its stored receipts. */
export interface MessageOriginAdapter<Raw> {
  /** The origin as the platform is to carry it. The core hands the result to each call as `ctx.encodedOrigin`. */
  readonly encode?: (origin: MessageOrigin) => unknown
  readonly decode?: (raw: Raw) => MessageOrigin | undefined
}

/**
 * Hears what the turns of its own channel are doing, so that it can draw their state. Events come one at a time and in
 * order. Nothing waits for it, and a failure is only logged.
 */
export type TaskLifecycleHook = (event: ChannelTaskLifecycleEvent) => Effect.Effect<void, ChannelError>

export interface Renderer {
  /**
   * The whole message, split into units that fit, each with room for `markRepeat`. They count from `firstIndex`, or 0.
   * A result of more than `most` units only shows that there are too many, and may be incomplete.
   */
  readonly units: (
    message: ChannelMessage,
    firstIndex?: number,
    most?: number
  ) => Effect.Effect<ReadonlyArray<RenderedMessageUnit>, ChannelError>
  /**
   * The same renderer, for a channel that has words of its own.
   * @internal
   */
  readonly inWords?: (wording: Wording) => Renderer
  /** The unit with a visible note that it may be a repeat. */
  readonly markRepeat: (unit: RenderedMessageUnit) => RenderedMessageUnit
}

/** A step of a platform's set-up that is missing or wrong, although the credentials work. */
export interface SetupFinding {
  /** `failed` if the channel cannot work like this. */
  readonly result: "warning" | "failed"
  readonly detail: string
  /** What the operator should do. */
  readonly mend: string
}

/** An adapter as the core sees it, with its raw event type hidden. */
export interface ChannelMessageAdapter {
  readonly capabilities: MessageCapabilities
  /** Who the credentials belong to. The core remembers the first answer. */
  readonly account: Effect.Effect<Account, ChannelError>
  /** A harmless call that shows the platform answering and the credentials working. */
  readonly probe: Effect.Effect<unknown, ChannelError>
  readonly checkSetup?: Effect.Effect<ReadonlyArray<SetupFinding>, ChannelError> | undefined
  readonly send: MessageSendAdapter
  readonly render: Renderer
  readonly live?: MessageLiveAdapter | undefined
  readonly encodeOrigin?: MessageOriginAdapter<never>["encode"]
  readonly onTaskLifecycle?: TaskLifecycleHook | undefined
  readonly receive?:
    | (<A>(use: <Raw>(receive: MessageReceiveAdapter<Raw>, origin?: MessageOriginAdapter<Raw>) => A) => A)
    | undefined
}
