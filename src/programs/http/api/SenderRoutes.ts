/** The HTTP senders. Each answers only once its work is stored, so a kill after that loses nothing. */
import { randomUUID } from "node:crypto"
import * as HttpApiBuilder from "@effect/platform/HttpApiBuilder"
import * as Effect from "effect/Effect"
import type { SendFailure, StoreError } from "../../../schema/Failure.js"
import { conversationKey } from "../../../schema/Keys.js"
import type { MessageReceipt } from "../../../schema/Receipt.js"
import { Channels } from "../../../services/Channels.js"
import { Receive, type Trigger } from "../../../services/Receive.js"
import { Send } from "../../../services/Send.js"
import { State } from "../../../services/State.js"
import { broadcast } from "../../senders/Broadcast.js"
import { orUnavailable, type Problem, problem } from "../Problem.js"
import { GatewayApi } from "./Api.js"

interface Asked {
  readonly headers: { readonly "idempotency-key"?: string | undefined }
  readonly urlParams: { readonly wait?: number | undefined }
}

const optionsOf = ({ headers, urlParams: { wait = 30 } }: Asked) => ({
  idempotencyKey: headers["idempotency-key"],
  maxWait: wait * 1000
})

const sent = (receipt: MessageReceipt) => ({ status: "sent", intentId: receipt.intentId, receipt }) as const

/** What will still be sent is no error: a caller who took it for one would send it twice. */
const orQueued = <A>(send: Effect.Effect<A, SendFailure | StoreError, Send>) =>
  Effect.catchAll(send, (error) => {
    if (error._tag === "StoreError") return orUnavailable(error)
    const { _tag: kind, message, intentId, partialReceipt } = error
    return error.willRetry
      ? Effect.succeed({ status: "queued", intentId, failure: { kind, message } } as const)
      : Effect.fail<Problem>({ error: kind, message, intentId: intentId || undefined, partialReceipt })
  })

const hook = Effect.fnUntraced(function* (trigger: Trigger) {
  const { channel, target, prompt, key } = trigger
  if (!(yield* Channels).current.has(channel))
    return yield* Effect.fail(problem("not_found", `No channel is named ${channel}`))
  const { status, id, reason = "" } = yield* orUnavailable(Receive.trigger(trigger))
  if (status === "refused") return yield* Effect.fail(problem("refused", reason))
  const first = status === "duplicate" ? yield* orUnavailable((yield* State).inbox.get(id)) : undefined
  if (first === undefined) return { status, id }
  if (first.status === "refused") return yield* Effect.fail(problem("refused", first.reason ?? ""))
  const { body, target: firstTarget } = first.message
  // A prompt that held a secret was stored without it, and so cannot be compared.
  const isSamePrompt = body?.text === prompt || body?.text.includes("[redacted]")
  if (isSamePrompt && conversationKey(channel, firstTarget) === conversationKey(channel, target)) return { status, id }
  return yield* Effect.fail(problem("conflict", `The key ${key} was already used for other content`))
})

export const senderRoutes = HttpApiBuilder.group(GatewayApi, "senders", (routes) =>
  routes
    .handle("send", (asked) => {
      const { relation = { kind: "system", reason: "automation" } } = asked.payload
      return orQueued(Effect.map(Send.send({ ...asked.payload, relation }, optionsOf(asked)), sent))
    })
    .handle("edit", (asked) =>
      orQueued(Effect.map(Send.edit(asked.payload.receipt, asked.payload.body, optionsOf(asked)), sent))
    )
    .handle("delete", (asked) =>
      orQueued(Effect.as(Send.delete(asked.payload.receipt, optionsOf(asked)), { status: "deleted" } as const))
    )
    .handle("broadcast", (asked) => {
      const { targets, reason, ...content } = asked.payload
      return Effect.mapBoth(broadcast(targets, content, { ...optionsOf(asked), reason }), {
        onSuccess: (outcomes) => ({ outcomes }),
        onFailure: ({ message }) => problem("invalid_payload", message)
      })
    })
    .handle("hook", ({ payload, headers }) =>
      hook({ ...payload, reason: "hook", key: headers["idempotency-key"] ?? randomUUID() })
    )
)
