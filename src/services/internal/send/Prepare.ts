/** The checks that a caller's message passes before anything is stored: its shape, the host's filters, and the limits. */

import { createHash, randomBytes } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { describe, firstMistake, type SendFailure } from "../../../schema/Failure.js"
import { newIntent, type OpenIntent } from "../../../schema/Intent.js"
import { segment } from "../../../schema/Keys.js"
import { inItsThread, OutboundMessage } from "../../../schema/Message.js"
import type { MessageReceipt } from "../../../schema/Receipt.js"
import type { EnqueueOptions } from "../../../schema/SendOptions.js"
import { Limits } from "../../Limits.js"
import { OpenChannels } from "../channels/OpenChannels.js"
import { applyFilters, OutboundFilters } from "../host/Filters.js"
import { Timers } from "../runtime/Timers.js"
import { refusal } from "./Outcome.js"
import { overLimit, scrubbedRelation } from "./Render.js"
import type { Transport } from "./Transport.js"

/** A message that has passed every check, with the open intent that it is to seal. */
export interface Prepared {
  readonly transport: Transport
  readonly message: OutboundMessage
  readonly open: OpenIntent
}

export interface PrepareOptions extends EnqueueOptions {
  /** The message that this one edits or removes. */
  readonly replaces?: MessageReceipt | undefined
}

/** Lets the host's code change a message or stop it. */
export type Pass = (
  message: OutboundMessage,
  id: string,
  isPreview: boolean,
  /** It will not be stored as it is. A preview never is. */
  isDraft?: boolean
) => Effect.Effect<OutboundMessage, SendFailure>

/** For content that has passed the host's code already, or is about to. It must pass exactly once. */
export const unchanged: Pass = (message) => Effect.succeed(message)

export interface Preparer {
  /** `pass` takes the place of the filters. */
  readonly prepare: (
    message: OutboundMessage,
    options?: PrepareOptions,
    pass?: Pass
  ) => Effect.Effect<Prepared, SendFailure>
  /** The filters alone, for a message that the gateway has made itself. */
  readonly filter: Pass
}

export const longestKey = 256

const decode = Schema.decodeUnknownEither(OutboundMessage)

const contentHash = ({ attachments = [], ...message }: OutboundMessage, replaces: MessageReceipt | undefined) => {
  const hash = createHash("sha256").update(JSON.stringify([message, replaces?.intentId]))
  for (const file of attachments) {
    hash.update(JSON.stringify({ ...file, bytes: undefined }))
    if ("bytes" in file) hash.update(file.bytes)
  }
  return hash.digest("base64url")
}

export const hasContent = ({ body, attachments, relation }: OutboundMessage): boolean =>
  body !== undefined || attachments !== undefined || (relation?.kind === "reply" && relation.quote !== undefined)

export const makePreparer: Effect.Effect<Preparer, never, OpenChannels | Timers> = Effect.gen(function* () {
  const { transports, scrubberOf } = yield* OpenChannels
  const timers = yield* Timers
  const limits = yield* Limits
  const filters = yield* OutboundFilters
  const process = randomBytes(5).toString("hex")
  let count = 0

  // Ids that rise with time keep the store's index writes on one page.
  const newId = () => `${Math.floor(timers.now()).toString(36)}-${process}-${(count++).toString(36)}`

  const filter: Pass = (message, id, isPreview) => {
    if (filters.length === 0 || !hasContent(message)) return Effect.succeed(message)
    const { channel, accountId, target } = message
    return Effect.matchEffect(applyFilters(timers, filters, OutboundMessage, message, { isPreview }), {
      onFailure: (error) => refusal("transient", id, `A filter failed: ${scrubberOf(channel).scrub(describe(error))}`),
      onSuccess: (filtered) =>
        filtered
          ? Effect.succeed({ ...filtered, channel, accountId, target })
          : refusal("cancelled", id, "A filter kept the message from being sent")
    })
  }

  const prepare: Preparer["prepare"] = Effect.fnUntraced(function* (input, options = {}, pass = filter) {
    const { idempotencyKey: key, replaces } = options
    if (key !== undefined && (key === "" || key.length > longestKey))
      return yield* refusal("invalid_payload", "", `An idempotency key has 1 to ${longestKey} characters`)
    const id = key === undefined ? newId() : `key/${segment(key)}`
    const decoded = decode(input)
    if (decoded._tag === "Left") return yield* refusal("invalid_payload", id, firstMistake(decoded.left))
    const transport = transports.get(decoded.right.channel)
    if (transport === undefined) return yield* refusal("not_found", id, `No channel is named ${decoded.right.channel}`)
    const message = yield* pass(inItsThread(decoded.right), id, options.isPreview ?? false)
    const problem = overLimit(message, limits)
    if (problem) return yield* refusal("invalid_payload", id, problem)

    const { channel, accountId, target, origin, silent } = message
    const relation = scrubbedRelation(message.relation, transport.channel.scrub)
    const address = { channel, accountId, target, relation, origin, silent }
    const open = newIntent({ id, direction: "outbound", ...address }, timers.now(), {
      idempotencyKey: key,
      contentHash: key && contentHash(decoded.right, replaces),
      replaces
    })
    return { transport, message, open }
  })

  return { prepare, filter }
})
