/** Who may approve, and where they can be reached. */

import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import { keyIn } from "../../../schema/Keys.js"
import { type ChannelMessage, isRoomish, MessageTarget } from "../../../schema/Message.js"
import { phrase } from "../../../schema/Words.js"
import { Access } from "../../Access.js"
import type { StateService } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { askHost } from "../host/HostCode.js"
import { keyspace } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"
import { Timers } from "../runtime/Timers.js"

/** What to tell the sender of a message who may not approve what `requesterId` has asked for. Undefined if they may. */
export type ApprovalRefusal = (
  channel: OpenChannel,
  message: ChannelMessage,
  requesterId: string | undefined
) => Effect.Effect<string | undefined>

export const makeApprovalRefusal: Effect.Effect<ApprovalRefusal, never, Access | Timers> = Effect.zipWith(
  Access,
  Timers,
  (access, timers) =>
    ({ settings }, message, requesterId) =>
      Effect.match(
        askHost(timers, () => access.admit({ kind: "approval", message, settings, requesterId })),
        {
          onFailure: () => phrase(settings, "couldNotCheck"),
          onSuccess: (verdict) =>
            verdict.kind === "admit"
              ? undefined
              : (verdict.kind === "refuse" && verdict.notice) || phrase(settings, "cannotDecide")
        }
      )
)

/** On many platforms a direct chat has an id of its own, which is learned when the operator writes. */
const directChats = keyspace("direct", MessageTarget)

export const noteOperatorsChat = (tx: Transaction, { name, settings }: OpenChannel, message: ChannelMessage): void => {
  const { sender, target } = message
  if (sender && !isRoomish(target) && target.id !== sender.id && settings.operators.includes(sender.id))
    tx.write(directChats, keyIn(name, sender.id), { ...target, threadId: undefined })
}

/** The direct chat of each of a channel's operators. One who has never written is addressed by their own id. */
export const operatorsChats = (
  state: StateService,
  { name, settings }: OpenChannel
): Effect.Effect<ReadonlyArray<MessageTarget>, StoreError> =>
  Effect.forEach(settings.operators, (id) =>
    Effect.map(state.read(directChats, keyIn(name, id)), (known): MessageTarget => known ?? { kind: "direct", id })
  )
