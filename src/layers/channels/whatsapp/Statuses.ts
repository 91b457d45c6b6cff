/** Each send carries a tag, which WhatsApp returns in status webhooks. That is the only way to learn its fate. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  ChannelError,
  type ChannelStore,
  type Inlet,
  Optional,
  type Reconciliation,
  readAs,
  type UnitContext
} from "../../../channel-message.js"
import { explain, GraphError } from "./Errors.js"

const readStatus = readAs(
  Schema.Struct({
    id: Schema.String,
    status: Schema.String,
    biz_opaque_callback_data: Schema.String,
    errors: Optional.list(GraphError)
  })
)

const dayMs = 86_400_000
/** WhatsApp redelivers a webhook for up to a week. */
const redeliveryMs = 7 * dayMs

const unitKey = (ctx: UnitContext) => ctx.idempotencyKey.slice(0, 32)

/** The `biz_opaque_callback_data` for a unit. */
export const tagOf = (ctx: UnitContext): string => `postrider:${unitKey(ctx)}:${ctx.intentId}`

/** Stores what a status says of one of our sends. A `failed` one fails its intent. */
export const recordStatus: (
  store: ChannelStore,
  inlet: Inlet<never>,
  raw: unknown
) => Effect.Effect<void, ChannelError> = Effect.fnUntraced(function* (store, inlet, raw) {
  const status = readStatus(raw)
  const [, key, intentId] = /^postrider:([\da-f]{32}):(.+)$/s.exec(status?.biz_opaque_callback_data ?? "") ?? []
  if (status === undefined || intentId === undefined) return
  // Statuses come in any order, and more than once. A repeated failure must not fail an operator's retry.
  if ((yield* store.get(`failed/${status.id}`)) !== undefined) return
  if (status.status !== "failed") {
    if ((yield* store.get(`sent/${key}`)) === undefined) yield* store.set(`sent/${key}`, status.id, dayMs)
    return
  }
  const { kind = "invalid_payload", message } = status.errors?.[0]
    ? explain(status.errors[0])
    : { message: "no reason" }
  const error = new ChannelError({
    kind,
    message: `WhatsApp took the message, and then did not deliver it: ${message}`
  })
  yield* inlet.undelivered(intentId, error)
  yield* store.set(`failed/${status.id}`, "", redeliveryMs)
  if ((yield* store.get(`sent/${key}`)) === status.id) yield* store.remove(`sent/${key}`)
})

/** A status proves that a unit was taken. Silence proves nothing. */
export const lookUp = (store: ChannelStore, ctx: UnitContext): Effect.Effect<Reconciliation, ChannelError> =>
  Effect.map(store.get(`sent/${unitKey(ctx)}`), (platformMessageId) =>
    platformMessageId === undefined ? { status: "unresolved" } : { status: "sent", part: { platformMessageId } }
  )
