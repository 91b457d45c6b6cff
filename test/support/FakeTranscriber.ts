/** OpenAI's `POST /v1/audio/transcriptions`, for audio whose bytes are its own words. */
import { type FakeRequest, FakeServer } from "./FakeServer.js"

export const transcriberKey = "sk-not-a-real-transcriber-key"

const refusal = (status: number, message: string) => ({ status, json: { error: { message } } })

export const fakeTranscriber = () =>
  new FakeServer(async ({ method, path, headers, form }: FakeRequest) => {
    if (method !== "POST" || path !== "/v1/audio/transcriptions") return refusal(404, "Invalid URL")
    if (headers.authorization !== `Bearer ${transcriberKey}`) return refusal(401, "Incorrect API key provided")
    const fields = await form()
    const file = fields.get("file")
    if (!fields.get("model")) return refusal(400, "you must provide a model parameter")
    // The format is told by the file's name alone.
    if (!(file instanceof File) || !/\.(flac|mp3|mp4|mpeg|mpga|m4a|ogg|wav|webm)$/.test(file.name))
      return refusal(400, "Invalid file format.")
    return { json: { text: await file.text() } }
  })
