import * as Effect from "effect/Effect"
import type { ChannelError } from "../../../../schema/Failure.js"

/**
 * For a platform that refuses a reply to a message that is gone. The answer is still wanted, so after an
 * `invalid_payload`, which posted nothing, it goes as no reply.
 */
export const replyIfPossible = <A>(
  replyToId: string | undefined,
  post: (replyToId: string | undefined) => Effect.Effect<A, ChannelError>
): Effect.Effect<A, ChannelError> =>
  Effect.catchIf(
    post(replyToId),
    ({ kind }) => kind === "invalid_payload" && replyToId !== undefined,
    () => post(undefined)
  )
