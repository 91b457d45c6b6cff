import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import { type StreamingMode, streamingMode } from "../../schema/Capabilities.js"
import type { ConfigError, StoreError } from "../../schema/Failure.js"
import { Adapters } from "../Adapters.js"
import { Alarms } from "../Alarms.js"
import type { Channels } from "../Channels.js"
import { State } from "../State.js"
import { type Outbound, Outbox } from "../send/Outbox.js"
import { Answer, type AnswerOptions } from "./Answer.js"

/** Begins an answer in the mode that was asked for, or else the channel's, as far as the platform can. */
export type BeginAnswer = (options: Omit<AnswerOptions, "mode">, asked?: StreamingMode) => Answer

const make = Effect.gen(function* () {
  const services = {
    state: yield* State,
    outbox: yield* Outbox,
    alarms: yield* Alarms,
    scrubber: yield* Adapters,
    fork: yield* FiberSet.makeRuntime()
  }
  const begin: BeginAnswer = (options, asked) => {
    const { adapter, settings } = options.route.channel
    const { capabilities, live } = adapter
    const wanted = streamingMode(capabilities, asked ?? settings.streaming)
    const hasStream = wanted !== "native" || (live?.stream && (live.stream.supports?.(options.open.message) ?? true))
    return new Answer(services, { mode: hasStream ? wanted : streamingMode(capabilities, "partial"), ...options })
  }
  return begin
})

/** What turns and `Live` both write their answers with. */
export class Answers extends Context.Tag("postrider/Answers")<Answers, BeginAnswer>() {
  static readonly layer: Layer.Layer<Answers | Outbound, ConfigError | StoreError, State | Channels> =
    Layer.provideMerge(Layer.scoped(Answers, make), Outbox.layer)
}
