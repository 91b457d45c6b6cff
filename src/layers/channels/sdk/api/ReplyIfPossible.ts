import * as Effect from "effect/Effect"
import type { ChannelError } from "../../../../schema/Failure.js"

/**
 * For a platform that refuses a reply to a message that is gone. The answer is still wanted, so after a failure of the
 * kind `refusedAs`, which posted nothing, it is sent as an ordinary message.
 */
export const replyIfPossible = <A>(
  replyToId: string | undefined,
  post: (replyToId: string | undefined) => Effect.Effect<A, ChannelError>,
  refusedAs: "invalid_payload" | "not_found" = "invalid_payload"
): Effect.Effect<A, ChannelError> =>
  Effect.catchIf(
    post(replyToId),
    ({ kind }) => kind === refusedAs && replyToId !== undefined,
    () => post(undefined)
  )
