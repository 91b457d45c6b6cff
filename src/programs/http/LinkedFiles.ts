/** Serves the files that platforms fetch. An agent made them, so a browser must never run one. */
import type { HttpServerRequest } from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Effect from "effect/Effect"
import type { LinkedFile } from "../../services/internal/send/FileLinks.js"
import { Receive } from "../../services/Receive.js"

/** The types that a browser can only show or play. Any other file is a download of no type. */
const passive = /^(image\/(png|jpeg|gif|webp)|video\/mp4|audio\/(mpeg|mp4|aac))$/

const headers = {
  "cache-control": "private, no-store",
  "content-security-policy": "default-src 'none'; sandbox",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "x-robots-tag": "noindex"
}

const refusal = (status: number, text: string, more?: Record<string, string>) =>
  HttpServerResponse.text(text, { status, headers: { ...headers, ...more } })

/**
 * A whole group may open one link at once. Answers that are still being written share one copy of the bytes, and files
 * are read one at a time, so that the readers of a large file do not fill the memory.
 */
const beingSent = new Map<string, WeakRef<Buffer>>()
const forgetter = new FinalizationRegistry<string>((token) => beingSent.get(token)?.deref() ?? beingSent.delete(token))
const reading = Effect.unsafeMakeSemaphore(1)

const sharedBytes = (token: string, { bytes }: LinkedFile): Buffer => {
  const known = beingSent.get(token)?.deref()
  if (known) return known
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  beingSent.set(token, new WeakRef(buffer))
  forgetter.register(buffer, token)
  return buffer
}

const responseOf = (token: string, file: LinkedFile) => {
  const { name, mimeType = "" } = file
  const isShown = passive.test(mimeType)
  const disposition = `${isShown ? "inline" : "attachment"}; filename*=UTF-8''${encodeURIComponent(name)}`
  return HttpServerResponse.uint8Array(sharedBytes(token, file), {
    contentType: isShown ? mimeType : "application/octet-stream",
    headers: { ...headers, "content-disposition": disposition }
  })
}

/** Answers a request for a link. One that has ended looks the same as one that never was. */
export const serveLinkedFile = (
  { method }: HttpServerRequest,
  token: string
): Effect.Effect<HttpServerResponse.HttpServerResponse, never, Receive> =>
  method !== "GET" && method !== "HEAD"
    ? Effect.succeed(refusal(405, "A file can only be read", { allow: "GET, HEAD" }))
    : Effect.flatMap(Receive, (receive) => receive.linkedFile(token)).pipe(
        Effect.match({
          onSuccess: (file) => (file ? responseOf(token, file) : refusal(404, "This link has expired")),
          onFailure: () => refusal(503, "Try again")
        }),
        reading.withPermits(1)
      )
