/** Asks `Access` again about a waiting message, if its channel's settings have changed since it was let in. */
import * as Effect from "effect/Effect"
import { parseCommand, sessionCommandIn } from "../../../schema/Command.js"
import { describe, type StoreError } from "../../../schema/Failure.js"
import { finished, type InboxRecord } from "../../../schema/Inbox.js"
import { withoutContent } from "../../../schema/inbound/Sanitize.js"
import type { Access } from "../../Access.js"
import { logScrubbed } from "../../Secrets.js"
import { State } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import type { Lane } from "../queue/Lane.js"
import type { Timers } from "../runtime/Timers.js"
import { Inbox } from "./Inbox.js"
import { makeRecheck } from "./Recheck.js"

/** Whether a record has yet to begin, and was let in under other settings than its channel has now. */
export const needsReadmission = (record: InboxRecord, { name, fingerprint }: OpenChannel): boolean =>
  record.status === "pending" && record.channel === name && (record.admittedUnder ?? fingerprint) !== fingerprint

const commandOf = (record: InboxRecord, { settings }: OpenChannel) =>
  record.kind === "command" ? parseCommand(record.message.body?.text ?? "", true) : sessionCommandIn(record, settings)

/** Stores each record as admitted under the present settings, or as refused. Its lane must be read again afterwards. */
export type Readmit = (
  lane: Lane,
  channel: OpenChannel,
  records: ReadonlyArray<InboxRecord>
) => Effect.Effect<void, StoreError>

export const makeReadmit: Effect.Effect<Readmit, never, State | Inbox | Access | Timers> = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox
  const recheck = yield* makeRecheck

  return Effect.fnUntraced(function* (lane, channel, records) {
    for (const record of records) {
      const asked = yield* Effect.either(recheck(channel.settings, record.message, commandOf(record, channel)?.name))
      if (asked._tag === "Left") {
        yield* logScrubbed(`The message ${record.id} is waiting: Access failed: ${describe(asked.left)}`)
        return yield* lane.rest(10_000)
      }
      const verdict = asked.right
      const reason = verdict.kind === "refuse" ? verdict.reason : "the sender is no longer let in"
      const next =
        verdict.kind === "admit"
          ? { ...record, admittedUnder: channel.fingerprint }
          : finished({ ...record, message: withoutContent(record.message) }, { status: "refused", reason })
      yield* state.transact(
        (tx) =>
          Effect.map(state.inbox.get(record.id), (stored) => {
            if (stored?.revision === record.revision) inbox.update(tx, next, stored)
          }),
        { lease: lane.lease, waitForStore: true }
      )
    }
  })
})
