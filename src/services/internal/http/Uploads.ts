/** Reads the bodies of requests, within bounds of size, time and joint memory. */
import { IncomingMessage } from "node:http"
import { Readable } from "node:stream"
import type * as HttpApp from "@effect/platform/HttpApp"
import * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { ProblemKind } from "../../../schema/HttpStatus.js"

/** Why a body was not read. The answer must close the connection, since the rest of the body is still on it. */
export class UploadFailed extends Data.TaggedError("UploadFailed")<{
  readonly kind: ProblemKind
  readonly message: string
}> {}

export interface Bounds {
  readonly maxBytes: number
  /** The time for the whole body, in real time. */
  readonly deadlineMs: number
}

export type ReadBody = (
  request: HttpServerRequest.HttpServerRequest,
  bounds: Bounds
) => Effect.Effect<Uint8Array, UploadFailed>

interface Upload {
  /** Chunks are copied into one buffer, because a list of tiny chunks takes far more memory than their bytes do. */
  buffer: Buffer
  readonly fail: (kind: ProblemKind, message: string) => void
}

const jointBytes = (maxBytes: number) => Math.max(64 * 1024 * 1024, 4 * maxBytes)

const cutShort = "The body was cut short"

const alreadyRead =
  "The request's body was read before it reached Postrider, which needs the original bytes. " +
  "Mount Postrider's routes ahead of any body parser, such as express.json()."

const wasRead = (source: unknown) =>
  source instanceof Readable
    ? source.readableDidRead || source.readableEnded
    : source instanceof Request && source.bodyUsed

/** Node's own stream is read directly, since a `Stream` would cost more than the rest of the request does. */
const streamOf = (request: HttpServerRequest.HttpServerRequest): Readable =>
  request.source instanceof Readable ? request.source : Readable.from(Stream.toAsyncIterable(request.stream))

/**
 * Makes a reader whose unfinished bodies share one limit. At that limit the largest of them is dropped, and not the
 * newest, so that stalled uploads cannot keep an ordinary request out.
 */
export const makeBodyReader = (): ReadBody => {
  const open = new Set<Upload>()
  let heldBytes = 0

  const grow = (upload: Upload, length: number, maxBytes: number) => {
    heldBytes += length - upload.buffer.length
    upload.buffer = Buffer.concat([upload.buffer], length)
    while (heldBytes > jointBytes(maxBytes)) {
      const largest = [...open].reduce((a, b) => (b.buffer.length > a.buffer.length ? b : a))
      largest.fail("unavailable", "Too many large uploads are under way. Try again.")
    }
  }

  return (request, { maxBytes, deadlineMs }) => {
    if (request.method === "GET" || request.method === "HEAD") return Effect.succeed(new Uint8Array())
    if (wasRead(request.source)) {
      return Effect.zipRight(
        Effect.logError(alreadyRead),
        new UploadFailed({ kind: "misconfigured", message: alreadyRead })
      )
    }
    const tooLarge = `A request's body has at most ${maxBytes} bytes`
    if (Number(request.headers["content-length"]) > maxBytes)
      return new UploadFailed({ kind: "too_large", message: tooLarge })

    return Effect.async((resume) => {
      const source = streamOf(request)
      let size = 0
      const finish = (outcome: Effect.Effect<Uint8Array, UploadFailed>) => {
        if (!open.delete(upload)) return
        heldBytes -= upload.buffer.length
        upload.buffer = Buffer.alloc(0)
        clearTimeout(deadline)
        source.off("data", take).pause()
        resume(outcome)
      }
      const upload: Upload = {
        buffer: Buffer.alloc(0),
        fail: (kind, message) => open.has(upload) && finish(new UploadFailed({ kind, message }))
      }
      const take = (chunk: Uint8Array) => {
        const end = size + chunk.length
        if (end > maxBytes) return upload.fail("too_large", tooLarge)
        if (end > upload.buffer.length) grow(upload, Math.min(maxBytes, Math.max(end, 2 * size)), maxBytes)
        // Making room may have dropped this very upload.
        if (open.has(upload)) upload.buffer.set(chunk, size)
        size = end
      }
      const broken = () => upload.fail("invalid_payload", cutShort)
      const deadline = setTimeout(upload.fail, deadlineMs, "timeout", `The body took over ${deadlineMs / 1000} seconds`)

      open.add(upload)
      if (source.destroyed) return broken()
      source
        .on("data", take)
        .on("end", () => finish(Effect.succeed(upload.buffer.subarray(0, size))))
        .on("error", broken)
        .on("close", broken)
      return Effect.sync(broken)
    })
  }
}

/**
 * Gives a client that has gone an answer with no body. Effect's Node server waits until a body has been written, and
 * on a closed socket it would wait, and hold the request, for ever.
 */
export const unlessClientLeft = <E, R>(app: HttpApp.Default<E, R>): HttpApp.Default<E, R> =>
  Effect.zipWith(app, HttpServerRequest.HttpServerRequest, (response, { source }) =>
    source instanceof IncomingMessage && source.socket.destroyed ? HttpServerResponse.empty({ status: 499 }) : response
  )
