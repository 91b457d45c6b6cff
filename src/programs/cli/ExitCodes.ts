import * as Data from "effect/Data"

/** `queued`: the message is stored, and has no receipt yet. */
export const exitCodes = { failed: 1, wrongUse: 2, queued: 3, interrupted: 130 } as const

/** A command could not do what was asked. Its message is printed, and `code` is `failed` unless given. */
export class CommandFailed extends Data.TaggedError("CommandFailed")<{
  readonly message: string
  readonly code?: number
}> {}
