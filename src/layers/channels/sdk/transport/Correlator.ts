import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Scope from "effect/Scope"
import { ChannelError } from "../../../../schema/Failure.js"

/** Pairs requests with the answers that come back on a shared connection. */
export interface Correlator<A> {
  /** An id that this correlator has not given out before. */
  readonly nextId: () => string
  /** Runs `write`, and waits for `id` to be answered. No answer by the deadline, or by the scope's end, is `unknown`. */
  readonly request: (
    id: string,
    write: Effect.Effect<unknown, ChannelError>,
    timeoutMs?: number
  ) => Effect.Effect<A, ChannelError>
  /** Hands over an answer. False if nobody waits for it. */
  readonly answer: (id: string, value: A) => Effect.Effect<boolean>
}

const maxWaiting = 10_000

/** Make one for each connection, in its scope. Deadlines run in real time, and are 30 s by default. */
export const makeCorrelator = <A>(platform: string): Effect.Effect<Correlator<A>, never, Scope.Scope> =>
  Effect.gen(function* () {
    const waiting = new Map<string, Deferred.Deferred<A, ChannelError>>()
    let isOpen = true
    let lastId = 0
    const giveUp = (answer: Deferred.Deferred<A, ChannelError>, why: string) =>
      Deferred.unsafeDone(answer, Exit.fail(new ChannelError({ kind: "unknown", message: `${platform} ${why}` })))
    const notWritten = (why: string) =>
      new ChannelError({ kind: "transient", scope: "account", message: `${platform} ${why}` })

    yield* Effect.addFinalizer(() =>
      Effect.sync(() => {
        isOpen = false
        for (const answer of waiting.values()) giveUp(answer, "closed the connection before it answered")
      })
    )

    return {
      nextId: () => String(++lastId),
      answer: (id, value) =>
        Effect.suspend(() => {
          const answer = waiting.get(id)
          return answer ? Deferred.succeed(answer, value) : Effect.succeed(false)
        }),
      request: Effect.fnUntraced(function* (id, write, timeoutMs = 30_000) {
        const answer = yield* Deferred.make<A, ChannelError>()
        yield* Effect.acquireRelease(
          Effect.suspend(() => {
            if (!isOpen) return notWritten("is not connected")
            if (waiting.has(id) || waiting.size >= maxWaiting) return notWritten("has yet to answer earlier requests")
            waiting.set(id, answer)
            return Effect.succeed(setTimeout(giveUp, timeoutMs, answer, `did not answer within ${timeoutMs} ms`))
          }),
          (deadline) =>
            Effect.sync(() => {
              clearTimeout(deadline)
              waiting.delete(id)
            })
        )
        // In a fiber of its own, so that the deadline also covers a write that never drains.
        yield* Effect.forkScoped(Effect.catchAllCause(write, (cause) => Deferred.failCause(answer, cause)))
        return yield* answer
      }, Effect.scoped)
    }
  })
