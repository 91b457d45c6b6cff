/** How each kind of sender proves a request, and names its event and its delivery. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { hmacSha256, isRecent, safeEqual } from "../../../layers/channels/sdk/transport/Webhook.js"
import { type HookSettings, valueAt } from "../../../schema/Hook.js"
import type { WebhookRequest } from "../../../services/Adapter.js"

export type HookRequest = Pick<WebhookRequest, "headers" | "body">

export interface Scheme {
  readonly verify: (request: HookRequest, secret: string, header: string) => Effect.Effect<boolean>
  readonly event: (request: HookRequest, payload: unknown) => string
  /** What a redelivery has in common with the first try. Without it, that is the body. */
  readonly deliveryId: (request: HookRequest) => string | undefined
}

const dotted = (...parts: ReadonlyArray<unknown>) => parts.filter(Predicate.isString).join(".")

const isSigned = (signature: string | undefined, secret: string, body: Uint8Array) => {
  const bare = signature?.replace(/^sha256=/, "")
  const mac = Buffer.from(hmacSha256(secret, [body]), "hex")
  return Effect.succeed(safeEqual(bare?.toLowerCase(), mac.toString("hex")) || safeEqual(bare, mac.toString("base64")))
}

/** https://docs.github.com/en/webhooks/using-webhooks/validating-webhook-deliveries */
const github: Scheme = {
  verify: ({ headers, body }, secret) => isSigned(headers["x-hub-signature-256"], secret, body),
  event: ({ headers }, payload) => dotted(headers["x-github-event"], valueAt(payload, "action")),
  deliveryId: ({ headers }) => headers["x-github-delivery"]
}

/** https://docs.gitlab.com/user/project/integrations/webhooks/ */
const gitlab: Scheme = {
  verify: ({ headers }, secret) => Effect.succeed(safeEqual(headers["x-gitlab-token"], secret)),
  event: (_, payload) => dotted(valueAt(payload, "object_kind"), valueAt(payload, "object_attributes.action")),
  deliveryId: ({ headers }) => headers["idempotency-key"]
}

/** Svix sends the same headers under its own name. */
const standardHeader = ({ headers }: HookRequest, name: string) => headers[`webhook-${name}`] ?? headers[`svix-${name}`]

/** https://www.standardwebhooks.com/ */
const standard: Scheme = {
  verify: (request, secret) => {
    const [id, time, signatures = ""] = ["id", "timestamp", "signature"].map((name) => standardHeader(request, name))
    const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64")
    const expected = `v1,${hmacSha256(key, [`${id}.${time}.`, request.body], "base64")}`
    const isGenuine = signatures.split(" ").some((signature) => safeEqual(signature, expected))
    return isGenuine ? isRecent(Number(time) * 1000) : Effect.succeed(false)
  },
  event: (_, payload) => dotted(valueAt(payload, "type")),
  deliveryId: (request) => standardHeader(request, "id")
}

const hmac: Scheme = {
  verify: ({ headers, body }, secret, header) => isSigned(headers[header.toLowerCase()], secret, body),
  event: (_, payload) => dotted(valueAt(payload, "type"), valueAt(payload, "action")),
  deliveryId: () => undefined
}

export const schemes: Readonly<Record<HookSettings["scheme"], Scheme>> = { github, gitlab, standard, hmac }
