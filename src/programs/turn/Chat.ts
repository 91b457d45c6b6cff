/** What an agent can do in its conversation beside answering: react to a message, and read what was said. */
import * as Effect from "effect/Effect"
import { ChannelError } from "../../schema/Failure.js"
import { isFromPerson } from "../../schema/Inbox.js"
import { isEmoji } from "../../schema/text/Emoji.js"
import { readHistory } from "../../services/internal/conversations/History.js"
import type { TurnService } from "../../services/Turn.js"
import type { Run } from "./Run.js"

/** A reaction is not stored, so it waits only this long for the platform's rate. */
const longestWaitMs = 10_000

const refused = (message: string) => new ChannelError({ kind: "invalid_payload", message })

export const react =
  (run: Run): TurnService["react"] =>
  (emoji, { messageId: named, remove } = {}) =>
    Effect.gen(function* () {
      const { transport, records, head } = run
      const { target } = head.message
      const call = transport.channel.adapter.send.react
      const messageId = named ?? records.findLast(isFromPerson)?.message.id
      if (call === undefined) return yield* refused("This platform has no reactions")
      if (!isEmoji(emoji)) return yield* refused("A reaction is one emoji")
      if (messageId === undefined) return yield* refused("This turn answers no message, so name the one to react to")
      if (run.isOver) return yield* new ChannelError({ kind: "cancelled", message: "The turn has ended" })

      const giveUpAt = transport.now() + longestWaitMs
      const isInTime = () => (transport.throttle.delay(target, transport.now())?.until ?? transport.now()) <= giveUpAt
      const reacting = transport.attempt(target, () => call({ target, messageId, emoji, remove }))
      const isMade = yield* transport.pacer.inTurn({ target, priority: "answer" }, isInTime, Effect.as(reacting, true))
      if (!isMade) return yield* new ChannelError({ kind: "rate_limit", message: "The chat is too busy" })
    })

export const history =
  ({ services, head }: Run): TurnService["history"] =>
  (options) =>
    readHistory(services.state, head, options)
