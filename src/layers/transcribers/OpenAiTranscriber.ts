/** Transcribes through any server that has OpenAI's `POST /audio/transcriptions`. */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { mayPass } from "../../schema/Failure.js"
import type { PromptAttachment } from "../../schema/Prompt.js"
import { Http, type HttpService } from "../../services/Http.js"
import { Secrets } from "../../services/Secrets.js"
import { Transcriber, type TranscriberService } from "../../services/Transcriber.js"
import { jsonApi } from "../channels/sdk/api/JsonApi.js"
import { audioName } from "./AudioName.js"

export interface OpenAiTranscriberOptions {
  /** The root of the API, such as `https://api.openai.com/v1`. */
  readonly url: string
  readonly apiKey?: string | Redacted.Redacted | undefined
  /** `whisper-1` if absent. */
  readonly model?: string | undefined
  /** An ISO 639-1 code. Without it, the server works the language out. */
  readonly language?: string | undefined
  /** For one try. Two minutes if absent. */
  readonly timeout?: Duration.DurationInput | undefined
}

const Transcription = Schema.Struct({ text: Schema.String })

const maxBytes = 4 * 1024 * 1024

const keyOf = ({ apiKey }: OpenAiTranscriberOptions) => (Redacted.isRedacted(apiKey) ? Redacted.value(apiKey) : apiKey)

/** @internal */
export const make = (options: OpenAiTranscriberOptions, http: HttpService): TranscriberService => {
  const { url, model = "whisper-1", language, timeout = "2 minutes" } = options
  const key = keyOf(options)
  const baseUrl = url.replace(/(\/audio\/transcriptions)?\/*$/, "")
  const headers: Record<string, string> = key ? { authorization: `Bearer ${key}` } : {}
  const api = jsonApi(http, { platform: "The transcriber", baseUrl, headers })
  const request = { path: "/audio/transcriptions", maxBytes, timeoutMs: Duration.toMillis(timeout) }
  const transcribe = (audio: PromptAttachment) => {
    const body = new FormData()
    body.set("file", new Blob([new Uint8Array(audio.bytes)], { type: audio.mimeType }), audioName(audio))
    body.set("model", model)
    if (language) body.set("language", language)
    const call = api(Transcription, { ...request, body })
    return call.pipe(
      Effect.catchIf(mayPass, ({ retryAfterMs = 1000 }) => Effect.delay(call, Math.min(retryAfterMs, 30_000))),
      Effect.map(({ text }) => text)
    )
  }
  return { transcribe }
}

/** Each voice message goes to that server, with a second try after a fault that may pass. */
export const layer = (options: OpenAiTranscriberOptions): Layer.Layer<Transcriber, never, Http> =>
  Layer.effect(
    Transcriber,
    Effect.map(Http, (http) => make(options, http))
  ).pipe(Layer.provide(Secrets.layer([keyOf(options) ?? []].flat())))
