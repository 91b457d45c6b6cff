/** The host's filters, which see every message before it is stored or shown. */

import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { firstMistake } from "../../../schema/Failure.js"
import type { ChannelMessage, OutboundMessage } from "../../../schema/Message.js"
import type { TimersService } from "../runtime/Timers.js"
import { addTo, oncePerGraph } from "./Composition.js"
import { askHost, captureServices } from "./HostCode.js"

/** Returns the message as it is to be stored, or nothing to refuse it. Its id and its address stay as they were. */
export type InboundFilter<R = never> = (
  message: ChannelMessage
) => Effect.Effect<ChannelMessage | undefined | void, unknown, R>

/**
 * Returns the message as it is to be sent, or nothing to keep it from being sent. Its address stays as it was.
 * A preview is text that is still growing, and the filter gets all of it each time.
 */
export type OutboundFilter<R = never> = (
  message: OutboundMessage,
  about: { readonly isPreview: boolean }
) => Effect.Effect<OutboundMessage | undefined | void, unknown, R>

/** @internal */
export class InboundFilters extends Context.Reference<InboundFilters>()("postrider/InboundFilters", {
  defaultValue: (): Array<InboundFilter> => []
}) {
  static readonly shared: Layer.Layer<InboundFilters> = oncePerGraph(InboundFilters, (outer) => [...outer])
}

/** @internal */
export class OutboundFilters extends Context.Reference<OutboundFilters>()("postrider/OutboundFilters", {
  defaultValue: (): Array<OutboundFilter> => []
}) {
  static readonly shared: Layer.Layer<OutboundFilters> = oncePerGraph(OutboundFilters, (outer) => [...outer])
}

/** @internal */
export const addInboundFilter = <R>(filter: InboundFilter<R>): Layer.Layer<never, never, R> =>
  addTo(
    "Receive.filter",
    InboundFilters,
    InboundFilters.shared,
    (filters) =>
      Effect.map(captureServices<R>(), (withServices) => filters.push((message) => withServices(filter(message)))),
    { beforeStart: true }
  )

/** @internal */
export const addOutboundFilter = <R>(filter: OutboundFilter<R>): Layer.Layer<never, never, R> =>
  addTo(
    "Send.filter",
    OutboundFilters,
    OutboundFilters.shared,
    (filters) =>
      Effect.map(captureServices<R>(), (withServices) =>
        filters.push((message, about) => withServices(filter(message, about)))
      ),
    { beforeStart: true }
  )

/**
 * Passes a message through each filter in turn, and checks what comes out. Undefined if one of them refuses it.
 * @internal
 */
export const applyFilters = <Message extends object, About>(
  timers: TimersService,
  filters: ReadonlyArray<(message: Message, about: About) => Effect.Effect<Message | undefined | void, unknown>>,
  schema: Schema.Schema<Message>,
  message: Message,
  about: About
): Effect.Effect<Message | undefined, unknown> =>
  filters.length === 0
    ? Effect.succeed(message)
    : Effect.gen(function* () {
        let current = message
        for (const filter of filters) {
          const result = yield* askHost(timers, () => filter(current, about))
          if (!result) return undefined
          current = yield* Effect.mapError(Schema.decodeUnknown(schema)(result), firstMistake)
        }
        return current
      })
