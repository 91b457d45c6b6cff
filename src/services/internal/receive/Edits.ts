/** Finds the records of a message that its sender has changed or deleted. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import { commandLane, finished, type InboxRecord } from "../../../schema/Inbox.js"
import { isRecordOf } from "../../../schema/inbound/Edits.js"
import { withoutContent } from "../../../schema/inbound/Sanitize.js"
import type { ChannelMessage } from "../../../schema/Message.js"
import { nothingToRead } from "../../../schema/Unreadable.js"
import type { StateService } from "../../State.js"

/** The records that hold what a message has said so far, newest first. They are in its session, or among its commands. */
export const versionsOf: (
  state: StateService,
  edit: ChannelMessage,
  sessionKey: string
) => Effect.Effect<ReadonlyArray<InboxRecord>, StoreError> = Effect.fnUntraced(function* (state, edit, sessionKey) {
  const pages = yield* Effect.forEach([sessionKey, commandLane(sessionKey)], (lane) =>
    state.inbox.list({ lane, search: edit.id, limit: 100 })
  )
  return pages
    .flatMap(({ items }) => items)
    .filter((record) => isRecordOf(record, edit) && nothingToRead(record.message) === undefined)
    .sort((a, b) => b.createdAt - a.createdAt)
})

/** Ends a waiting record, and keeps nothing of what it said. */
export const withdrawn = (record: InboxRecord, reason: "edited" | "deleted"): InboxRecord =>
  finished({ ...record, message: withoutContent(record.message) }, { status: "cancelled", reason })

export const wasWithdrawn = ({ status, reason }: InboxRecord): boolean =>
  status === "cancelled" && (reason === "edited" || reason === "deleted")
