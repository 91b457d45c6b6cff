/** Follows the Messages database, behind a stored row number. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { backfillLimits, ChannelError, conforms, type Inlet, readAs } from "../../../channel-message.js"
import { Row, recentChats } from "./Rows.js"
import type { Rpc } from "./Rpc.js"

const hasRow = conforms(Schema.Struct({ message: Schema.Struct({ id: Schema.Number }) }))
const readOverflow = readAs(Schema.Struct({ resume_after_rowid: Schema.Number }))
const readFailure = readAs(Schema.Struct({ error: Schema.Struct({ message: Schema.String }) }))
const mostRowsMissed = 5000
const checkEveryMs = 60_000

/** Only the number is read, since a row of an unexpected shape must not keep the listener from starting. */
const Latest = Schema.Struct({ messages: Schema.Array(Row.pick("id")) })

const newestRow = Effect.fnUntraced(function* (rpc: Rpc) {
  const [chat] = yield* recentChats(rpc, 1)
  const [row] = chat ? (yield* rpc.call(Latest, "messages.history", { chat_id: chat.id, limit: 1 })).messages : []
  return row?.id ?? -1
})

const subscribe = Effect.fnUntraced(function* (rpc: Rpc, after: number) {
  const start = new Date((yield* Clock.currentTimeMillis) - backfillLimits.ageMs).toISOString()
  // To imsg, 0 means whichever row is newest by the time that it looks, and -1 the beginning.
  const query = { since_rowid: after || -1, start, attachments: true, include_reactions: true }
  yield* rpc.call(Schema.Object, "watch.subscribe", query)
})

/** A cursor past the database's end means that it was rebuilt, and is not obeyed. */
export const listen = (rpc: Rpc, inlet: Inlet<unknown>): Effect.Effect<void, ChannelError, Scope.Scope> =>
  Effect.gen(function* () {
    const newest = yield* newestRow(rpc)
    const stored = Number((yield* inlet.cursor) ?? newest)
    const since = Math.max(Math.min(stored, newest), newest - mostRowsMissed)
    yield* subscribe(rpc, since)
    yield* inlet.deliver([], String(since))
    const check = Effect.delay(Effect.zipRight(recentChats(rpc, 1), inlet.alive), checkEveryMs)
    const follow = Effect.gen(function* () {
      const notices = Array.from(yield* rpc.notifications, ({ params }) => params)
      const rows = notices.filter(hasRow).map(({ message }) => message)
      yield* inlet.deliver(rows, rows.at(-1)?.id.toString())
      const [failure] = notices.flatMap((notice) => readFailure(notice)?.error ?? [])
      if (failure) yield* new ChannelError({ kind: "transient", message: `imsg stopped watching: ${failure.message}` })
      // imsg ends a subscription that is 256 rows behind, as it is after a long gap.
      const [overflow] = notices.flatMap((notice) => readOverflow(notice) ?? [])
      if (overflow) yield* subscribe(rpc, overflow.resume_after_rowid)
    })
    yield* Effect.raceFirst(Effect.forever(follow), Effect.forever(check))
  })
