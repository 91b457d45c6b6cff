/** What a message passes before anyone asks who sent it: the check for echoes, and the host's filters. */

import * as Effect from "effect/Effect"
import { describe, type StoreError } from "../../../schema/Failure.js"
import { inboxId } from "../../../schema/Inbox.js"
import { mended, withoutContent } from "../../../schema/inbound/Sanitize.js"
import { ChannelMessage, isRoomish } from "../../../schema/Message.js"
import { shouldDropOpenClawEcho } from "../../../schema/Origin.js"
import { phrase } from "../../../schema/Words.js"
import { State } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { applyFilters, InboundFilters } from "../host/Filters.js"
import { Timers } from "../runtime/Timers.js"
import { storedOrigin } from "../send/Origins.js"
import { Outbox } from "../send/Outbox.js"
import type { Refusal } from "./Screening.js"

export interface Gates {
  /** Why a message is only an echo of this gateway or another, if it is. */
  readonly echoIn: (channel: OpenChannel, message: ChannelMessage) => Effect.Effect<string | undefined, StoreError>
  /** If a filter refuses the message or fails, none of what it says goes any further. */
  readonly filter: (
    channel: OpenChannel,
    message: ChannelMessage
  ) => Effect.Effect<{ readonly message: ChannelMessage; readonly refusal?: Refusal }>
}

export const makeGates: Effect.Effect<Gates, never, State | Outbox | Timers> = Effect.gen(function* () {
  const state = yield* State
  const outbox = yield* Outbox
  const timers = yield* Timers
  const filters = yield* InboundFilters

  const echoIn: Gates["echoIn"] = (channel, message) => {
    const { sender, target } = message
    if (sender?.isSelf || (sender && sender.id === message.accountId)) return Effect.succeed("it is our own message")
    if (!sender?.isBot || !isRoomish(target)) return Effect.succeed(undefined)
    const isPosting = () => [...outbox.posting].some((intent) => intent.message.target.id === target.id)
    const origin =
      message.origin === undefined && channel.settings.allowBots
        ? storedOrigin(state, channel.type, message, isPosting)
        : Effect.succeed(message.origin)
    return Effect.map(origin, (origin) =>
      shouldDropOpenClawEcho({ origin, isBotAuthor: true, isRoomish: true })
        ? "it is a gateway's failure notice"
        : undefined
    )
  }

  const filter: Gates["filter"] = (channel, given) => {
    if (filters.length === 0) return Effect.succeed({ message: given })
    const { id, eventId, accountId, target } = given
    return Effect.matchEffect(applyFilters(timers, filters, ChannelMessage, given, undefined), {
      onSuccess: (filtered) =>
        Effect.succeed(
          filtered
            ? { message: mended({ ...filtered, id, eventId, channel: channel.name, accountId, target }) }
            : { message: withoutContent(given), refusal: { reason: "a filter refused it" } }
        ),
      onFailure: (error) =>
        Effect.as(Effect.logError(`A filter failed on ${inboxId(given)}: ${channel.scrub(describe(error))}`), {
          message: withoutContent(given),
          refusal: { reason: "a filter failed", notice: phrase(channel.settings, "filterFailed") }
        })
    })
  }

  return { echoIn, filter }
})
