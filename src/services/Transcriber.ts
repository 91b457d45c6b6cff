import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { PromptAttachment } from "../schema/Prompt.js"

export interface TranscriberService {
  /**
   * The words of a voice message. It runs within the turn, and is interrupted with it. If it fails or finds no words,
   * and the agent cannot hear, the sender is told. Only `Transcriber.layerNone` leaves it undefined.
   */
  readonly transcribe: ((audio: PromptAttachment) => Effect.Effect<string, unknown>) | undefined
}

/** Writes down the voice messages that come with no transcript from their platform. */
export class Transcriber extends Context.Tag("postrider/Transcriber")<Transcriber, TranscriberService>() {
  /** The default: nothing is written down. */
  static readonly layerNone: Layer.Layer<Transcriber> = Layer.succeed(Transcriber, { transcribe: undefined })
}
