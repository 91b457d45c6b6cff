import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import { ChannelError, type StoreError } from "../../../schema/Failure.js"
import type { DurableSendIntent } from "../../../schema/Intent.js"
import { inItsThread } from "../../../schema/Message.js"
import type { UnitContext } from "../../Adapter.js"
import { asChannelError } from "../channels/ChannelHost.js"

export type ReadBlob = (id: string) => Effect.Effect<Uint8Array | undefined, StoreError>

/** What an adapter is told about one call. `callName` tells the call from the intent's others. */
export const unitContext = (
  intent: DurableSendIntent,
  callName: string,
  replyToId: string | undefined,
  readBlob: ReadBlob,
  encodedOrigin?: unknown
): UnitContext => ({
  // An intent in store format 1 may name its thread in its relation alone.
  message: inItsThread(intent.message),
  intentId: intent.id,
  idempotencyKey: hash("sha256", `${intent.id} ${intent.createdAt} ${callName}`),
  firstAttemptAt: intent.call?.firstAttemptAt ?? intent.updatedAt,
  mayHaveSent: intent.call?.unknownAt !== undefined,
  replyToId,
  previousParts: intent.partialReceipt?.parts ?? [],
  preview: intent.liveState,
  encodedOrigin,
  bytes: ({ blobId, name }) =>
    Effect.flatMap(asChannelError(readBlob(blobId ?? "")), (bytes) =>
      bytes
        ? Effect.succeed(bytes)
        : new ChannelError({ kind: "not_found", message: `The file ${name ?? ""} is no longer stored` })
    )
})
