import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { StoreError } from "../../../schema/Failure.js"

export interface Waiting<Request, A, E> {
  readonly request: Request
  readonly resume: (result: Effect.Effect<A, E>) => void
}

const closed = () => new StoreError({ reason: "fenced", message: "The store has been closed" })

/**
 * Serves together the requests that wait together. There is no timer: a batch is whatever arrived during `gather`
 * and while the batch before it ran.
 */
export const makeBatcher = <Request, A, E>(
  gather: Effect.Effect<void>,
  serve: (batch: ReadonlyArray<Waiting<Request, A, E | StoreError>>) => Effect.Effect<void>
): Effect.Effect<(request: Request) => Effect.Effect<A, E | StoreError>, never, Scope.Scope> =>
  Effect.gen(function* () {
    const waiting: Array<Waiting<Request, A, E | StoreError>> = []
    const latch = Effect.unsafeMakeLatch()
    let isClosed = false

    const round = Effect.suspend(() => {
      latch.unsafeClose()
      const batch = waiting.splice(0)
      return Effect.catchAllCause(serve(batch), (cause) =>
        Effect.sync(() => batch.forEach(({ resume }) => resume(Effect.failCause(cause))))
      )
    })
    yield* Effect.addFinalizer(() =>
      Effect.sync(() => {
        isClosed = true
        for (const { resume } of waiting.splice(0)) resume(closed())
      })
    )
    yield* latch.await.pipe(
      Effect.zipRight(gather),
      Effect.zipRight(Effect.uninterruptible(round)),
      Effect.forever,
      Effect.interruptible,
      Effect.forkScoped
    )

    return (request) =>
      Effect.async((resume) => {
        if (isClosed) return resume(closed())
        if (waiting.push({ request, resume }) === 1) latch.unsafeOpen()
      })
  })

/** Lets every socket that is ready have its say, so that their writes share one sync to disk. */
export const endOfEventLoop: Effect.Effect<void> = Effect.async((resume) => {
  setImmediate(resume, Effect.void)
})
