import * as Effect from "effect/Effect"
import { ChannelError } from "../../../../schema/Failure.js"
import type { SentPart } from "../../../../schema/Receipt.js"

/** The id to edit or delete a part by. A part that has none is `not_found`. */
export const messageIdOf = ({ platformMessageId }: SentPart): Effect.Effect<string, ChannelError> =>
  platformMessageId
    ? Effect.succeed(platformMessageId)
    : new ChannelError({ kind: "not_found", message: "The receipt has no message id" })
