import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as CommandTranscriber from "../../layers/transcribers/CommandTranscriber.js"
import * as OpenAiTranscriber from "../../layers/transcribers/OpenAiTranscriber.js"
import { Http, type HttpService } from "../../services/Http.js"
import { viewOf } from "../../services/internal/host/Composition.js"
import { Transcriber, type TranscriberService } from "../../services/Transcriber.js"
import type { LoadedConfig } from "../config/Load.js"

type Settings = Pick<LoadedConfig, "transcriber">

/** Changes the running gateway's transcriber. What the last one has begun goes on. */
export class Transcribing extends Context.Tag("postrider/Transcribing")<Transcribing, (config: Settings) => void>() {}

const transcriberOf = ({ transcriber }: Settings, http: HttpService): TranscriberService => {
  if (transcriber === undefined) return { transcribe: undefined }
  return transcriber.type === "openai"
    ? OpenAiTranscriber.make(transcriber, http)
    : CommandTranscriber.make(transcriber)
}

/** The transcriber that the config names. */
export const transcribingLayer = (config: Settings): Layer.Layer<Transcriber | Transcribing, never, Http> =>
  Layer.effectContext(
    Effect.map(Http, (http) => {
      let current = transcriberOf(config, http)
      const replace = (next: Settings) => void (current = transcriberOf(next, http))
      return Context.add(
        Context.make(
          Transcriber,
          viewOf(() => current)
        ),
        Transcribing,
        replace
      )
    })
  )
