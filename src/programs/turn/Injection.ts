/** Under `dispatchMode: inject`, gives a running turn the messages that its asker has sent since it began. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import type { StoreError } from "../../schema/Failure.js"
import { isFromPerson } from "../../schema/Inbox.js"
import type { Prompt } from "../../schema/Prompt.js"
import { retryWhileUnavailable } from "../../services/internal/queue/Retries.js"
import { needsReadmission } from "../../services/internal/receive/Readmission.js"
import type { TurnService } from "../../services/Turn.js"
import { joining } from "./Grouping.js"
import { withContent } from "./prompt/Content.js"
import { promptOf } from "./prompt/PromptAgent.js"
import type { Run } from "./Run.js"

export type Injection = Pick<TurnService, "takeMessages" | "offerMessages">

const noInjection: Injection = { takeMessages: Effect.succeed(undefined) }

/** As many as one turn takes when it begins. */
const mostAtOnce = 64

export const makeInjection = (
  run: Run,
  inOwnCommits: <A>(effect: Effect.Effect<A, StoreError>) => Effect.Effect<A>
): Injection => {
  const { state, limits } = run.services
  if (run.transport.channel.settings.dispatchMode !== "inject" || !isFromPerson(run.head)) return noInjection
  const oneAtATime = Effect.unsafeMakeSemaphore(1).withPermits(1)
  /** Held from when the agent is given messages until that is stored. */
  const whileGiving = Effect.unsafeMakeSemaphore(1).withPermits(1)

  const waiting = Effect.gen(function* () {
    const { channel } = run.transport
    const front = yield* retryWhileUnavailable(state.inbox.lane(run.lane.key, run.records.length + mostAtOnce))
    const others = front.filter(({ turnId }) => turnId !== run.head.id)
    const admitted = Arr.takeWhile(others, (record) => !needsReadmission(record, channel))
    return joining(run.records, admitted, channel, { maxFiles: limits.attachments, onlyBurst: false })
  })

  /**
   * The messages join the turn only once the agent has them. So a crash in between loses none, and they are then the
   * next turn's. It gives their prompt if they have joined.
   */
  const offer = (take: (prompt: Prompt) => Effect.Effect<boolean>) =>
    Effect.gen(function* () {
      const records = yield* waiting
      if (run.isOver || !Arr.isNonEmptyReadonlyArray(records)) return undefined
      const sources = { sessionId: run.sessionId ?? "", instructions: undefined, earlier: [], remarks: [] }
      return yield* withContent(
        run,
        (content) => {
          const prompt: Prompt = { ...promptOf(run, sources, content), attempt: 1 }
          const joined = Effect.if(take(prompt), {
            onTrue: () => run.adopt(records),
            onFalse: () => Effect.succeed(false)
          })
          return Effect.map(whileGiving(joined), (hasJoined) => (hasJoined ? prompt : undefined))
        },
        records
      )
    }).pipe(inOwnCommits, oneAtATime)

  return {
    takeMessages: offer(() => Effect.succeed(true)),
    offerMessages: Effect.fnUntraced(function* (take) {
      const nextChange = yield* run.watchChanges
      const offering = yield* Effect.forkScoped(Effect.forever(Effect.zipRight(offer(take), nextChange)))
      // The answer may cover messages that the agent has only just taken, so it waits until they are stored as its own.
      yield* Effect.addFinalizer((exit) =>
        Exit.isSuccess(exit) ? whileGiving(Fiber.interrupt(offering)) : Effect.void
      )
    })
  }
}
