import * as Effect from "effect/Effect"
import type { Priority } from "../../../schema/delivery/Priority.js"
import type { DurableSendIntent as Intent } from "../../../schema/Intent.js"
import type { Journal, Step } from "./Journal.js"
import { requestFor } from "./Precedence.js"
import type { Transport } from "./Transport.js"

interface Waiter {
  readonly transport: Transport
  readonly journal: Journal
  /** The intent's priority as it is now, if a message that waits behind it can raise that. */
  readonly priority?: () => Priority
}

/** Has a delivery wait in line for the account's rate. It keeps its place, unless its intent or its priority changes. */
export const waitInLine: (waiter: Waiter, intent: Intent, expiresAt: number) => Step = Effect.fnUntraced(function* (
  { transport, journal, priority },
  intent,
  expiresAt
) {
  const { scheduler } = transport.pacer
  const request = requestFor(intent, priority?.())
  let isCalled = false
  const join = () =>
    scheduler.join(request, () => {
      isCalled = true
      journal.wake()
    })
  yield* Effect.acquireRelease(Effect.sync(join), Effect.sync)
  while (true) {
    const until = isCalled ? transport.now() : scheduler.accountFreeAt(request.priority, transport.now())
    const current = yield* journal.wait(intent, { until }, expiresAt)
    const hasChanged = current.revision !== intent.revision || (priority && priority() !== request.priority)
    if (isCalled || hasChanged || transport.isRemoved || transport.now() >= expiresAt) return current
  }
}, Effect.scoped)
