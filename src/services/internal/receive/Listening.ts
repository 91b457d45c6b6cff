/** Keeps each channel's inbound side open, and knows how it is doing. */

import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import { backoffMs } from "../../../schema/delivery/FailurePolicy.js"
import type { ChannelHealth } from "../../../schema/Events.js"
import type { ChannelError } from "../../../schema/Failure.js"
import type { WebhookRequest, WebhookResponse } from "../../Adapter.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { keepCommandMenu } from "../commands/CommandMenu.js"
import { type InletServices, makeInlet } from "./Inlet.js"
import { makeRefusedWebhooks } from "./RefusedWebhooks.js"

export interface Listening {
  readonly health: () => ChannelHealth
  /** Connects, and connects again, until it is interrupted. Undefined for a channel that only sends. */
  readonly run: Effect.Effect<never> | undefined
  readonly webhook: (request: WebhookRequest) => Effect.Effect<WebhookResponse>
}

const plain = (status: number, body: string): WebhookResponse => ({ status, body, contentType: "text/plain" })

const noWebhook = Effect.succeed(plain(404, "This channel has no webhook"))

/** While the store is away every webhook fails alike, and each caller tries again. */
const repeatWarningAfterMs = 60_000

export const makeListening = (services: InletServices, channel: OpenChannel, now: () => number): Listening => {
  const { name } = channel
  let health: ChannelHealth = { channel: name, status: channel.adapter.receive ? "standby" : "send_only", since: now() }
  let failures = 0
  const refusals = makeRefusedWebhooks(name, now)
  let lastWarning: { readonly message: string; readonly at: number } | undefined
  const warnOfWebhook = (message: string) => {
    if (lastWarning?.message === message && now() - lastWarning.at < repeatWarningAfterMs) return Effect.void
    lastWarning = { message, at: now() }
    return Effect.logWarning(`A webhook of ${name} failed: ${message}`)
  }
  const become = (status: ChannelHealth["status"], error?: string) => {
    health = { channel: name, status, error, since: status === health.status ? health.since : now() }
  }
  const alive = Effect.suspend(() => {
    if (health.status === "receiving" || health.status === "standby") return Effect.void
    const wasFailing = health.status === "failing"
    failures = 0
    become("receiving")
    channel.condition.report("receiving", undefined)
    return wasFailing ? Effect.logInfo(`${name} is receiving again`) : Effect.void
  })

  const pause = Effect.fnUntraced(function* (error: ChannelError | undefined) {
    if (error && error.message !== health.error) yield* Effect.logWarning(`${name} is not receiving: ${error.message}`)
    if (error) {
      become("failing", error.message)
      channel.condition.report("receiving", { kind: error.kind, message: error.message, at: now() })
    } else if (health.status === "receiving") become("starting")
    // A platform that is merely away costs nothing to ask again. One that refuses us is asked ever less often.
    const longest = error?.kind === "transient" || error?.kind === "unknown" ? 5000 : 60_000
    yield* Effect.sleep(
      Math.max(error?.retryAfterMs ?? 0, Math.min(longest, backoffMs(++failures, yield* Random.next)))
    )
  })

  const sides = channel.adapter.receive?.((receive, origin) => {
    const inlet = Effect.map(channel.account, (account) =>
      makeInlet(services, { channel, receive, origin, account, alive })
    )
    const { listen, webhook } = receive
    const connect = Effect.flatMap(inlet, (opened) =>
      listen ? Effect.scoped(listen(opened)) : Effect.zipRight(alive, Effect.never)
    )
    const run = Effect.sync(() => become("starting")).pipe(
      Effect.zipRight(Effect.fork(keepCommandMenu(channel, services.hostCommands))),
      Effect.zipRight(
        Effect.forever(
          Effect.matchCauseEffect(connect, {
            onSuccess: () => pause(undefined),
            onFailure: (cause) => pause(Cause.isInterruptedOnly(cause) ? undefined : channel.classify(cause))
          })
        )
      ),
      Effect.ensuring(Effect.sync(() => become("standby")))
    )

    const handle = (request: WebhookRequest) => {
      if (webhook === undefined) return noWebhook
      return channel
        .call(() => webhook.verify(request))
        .pipe(
          Effect.flatMap((genuine) => {
            if (!genuine)
              return Effect.as(
                refusals.refused(webhook.explainRefusal?.(request)),
                plain(401, "The signature is wrong")
              )
            refusals.passed()
            return Effect.flatMap(inlet, (opened) => webhook.handle(request, opened))
          }),
          Effect.catchAllCause((cause) => {
            // A caller that hangs up, as a page does when it is closed, is no fault of the channel's.
            if (Cause.isInterruptedOnly(cause)) return Effect.succeed(plain(503, "Try again"))
            const { kind, message } = channel.classify(cause)
            const response =
              kind === "invalid_payload" ? plain(400, "The request cannot be read") : plain(503, "Try again")
            return Effect.as(warnOfWebhook(message), response)
          })
        )
    }
    return { run, handle }
  })

  return {
    health: () => ({ ...health, refusedWebhooks: refusals.current() }),
    run: sides?.run,
    webhook: sides?.handle ?? (() => noWebhook)
  }
}
