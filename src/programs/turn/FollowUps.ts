/** How an agent gets a turn in which to say something that nobody has asked for, such as a reminder. */

import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import { type InboxRecord, newRecord } from "../../schema/Inbox.js"
import { withoutContent } from "../../schema/inbound/Sanitize.js"
import { phrase } from "../../schema/Words.js"
import { noticeFor, postFor } from "../../services/internal/receive/Notices.js"
import type { RunServices } from "./RunServices.js"

/**
 * What an agent runs when it has something to say in a session, between turns. Each time, that stores a record with no
 * message in it, whose turn calls the agent's `followUp`. It goes to where `after` came from.
 */
export const makeRequestFollowUp = (
  { inbox, outbox, composer, limits }: RunServices,
  after: InboxRecord
): Effect.Effect<void> => {
  // The agent keeps this for as long as the session is open, so it holds nothing of what was said.
  const { sessionKey } = after
  const address = withoutContent(after.message)
  let requests = 0

  const request = (count: number) => {
    const message = { ...address, albumId: undefined, eventId: `followup:${randomUUID()}` }
    const options = { sessionKey, answerAs: { kind: "followup", sessionKey } } as const
    return composer.transact(
      Effect.fnUntraced(function* (tx, compose) {
        const record = newRecord(message, tx.now, options)
        if (count <= limits.followUps) return void inbox.put(tx, record)
        const wording = outbox.channels.lastKnown(record.channel)?.settings ?? {}
        const text = phrase(wording, "tooManyFollowUps", { count: limits.followUps })
        postFor(tx, outbox, record, yield* noticeFor(tx, compose, record, { text }))
      }),
      { waitForStore: true }
    )
  }

  return Effect.suspend(() => (++requests > limits.followUps + 1 ? Effect.void : request(requests))).pipe(
    Effect.catchAll((error) => Effect.logError(`A follow-up in ${sessionKey} was not stored: ${error.message}`))
  )
}
