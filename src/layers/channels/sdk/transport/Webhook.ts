/** What every webhook needs: proving the sender, reading the body, answering. */
import { createHash, createHmac, timingSafeEqual } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type * as Schema from "effect/Schema"
import type { ChannelError } from "../../../../schema/Failure.js"
import type { WebhookRequest, WebhookResponse } from "../../../../services/Adapter.js"
import { parseJson, readOrFail } from "../api/Json.js"

const digest = (text: string) => createHash("sha256").update(text).digest()

/** Compares a secret or a signature in constant time. A missing or empty one matches nothing. */
export const safeEqual = (given: string | null | undefined, expected: string): boolean =>
  !!given && timingSafeEqual(digest(given), digest(expected))

/** The HMAC-SHA256 of `parts`, joined with nothing between them. Give it the request's raw body. */
export const hmacSha256 = (
  key: string | Uint8Array,
  parts: ReadonlyArray<string | Uint8Array>,
  encoding: "hex" | "base64" = "hex"
): string => parts.reduce((mac, part) => mac.update(part), createHmac("sha256", key)).digest(encoding)

/** Whether a signed time is close enough to now that the request is no replay. `NaN` is not. */
export const isRecent = (signedAtMs: number, toleranceMs = 300_000): Effect.Effect<boolean> =>
  Effect.map(Clock.currentTimeMillis, (now) => Math.abs(now - signedAtMs) <= toleranceMs)

const utf8 = new TextDecoder()

export const bodyText = (request: WebhookRequest): string => utf8.decode(request.body)

const decodeBody = <A, I>(schema: Schema.Schema<A, I>, body: unknown) => readOrFail(schema, "The request's body")(body)

/** A JSON body. One of another shape is `invalid_payload`, which answers 400. */
export const jsonBody = <A, I>(schema: Schema.Schema<A, I>, request: WebhookRequest): Effect.Effect<A, ChannelError> =>
  decodeBody(schema, parseJson(bodyText(request)))

/** Like `jsonBody`, for a URL-encoded form. */
export const formBody = <A, I>(schema: Schema.Schema<A, I>, request: WebhookRequest): Effect.Effect<A, ChannelError> =>
  decodeBody(schema, Object.fromEntries(new URLSearchParams(bodyText(request))))

/** An empty 200. */
export const acknowledged: WebhookResponse = { status: 200 }

export const jsonResponse = (value: unknown): WebhookResponse => ({
  status: 200,
  contentType: "application/json",
  body: JSON.stringify(value)
})

/** For echoing a challenge, which must never be served as HTML. */
export const textResponse = (body: string): WebhookResponse => ({
  status: 200,
  contentType: "text/plain; charset=utf-8",
  body
})
