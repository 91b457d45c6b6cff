/** The shape of a built-in command. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { ChannelMessage } from "../../../schema/Message.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import type { Transaction } from "../queue/Transaction.js"
import type { ComposeNotice, Saying } from "../send/Composer.js"

export interface Invocation {
  readonly channel: OpenChannel
  readonly message: ChannelMessage
  readonly sessionKey: string
  readonly args: string
}

/** The part of a command that runs inside the commit that records it. It returns the reply, if there is one to give now. */
export type RunCommand = (tx: Transaction, compose: ComposeNotice) => Saying<string | undefined>

/** A command first asks whatever it must of the host, and then gives the part that runs in the commit. */
export type BuiltInCommand = (invocation: Invocation) => Effect.Effect<RunCommand, StoreError>

/** For a command that changes nothing. */
export const onlyReply =
  (text: string): RunCommand =>
  () =>
    Effect.succeed(text)
