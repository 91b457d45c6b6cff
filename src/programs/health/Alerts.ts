/** Tells the operators in a chat when a part of the gateway has turned bad, and when it works again. */

import { hash } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schedule from "effect/Schedule"
import * as Schema from "effect/Schema"
import type { Destination } from "../../schema/Destination.js"
import type { ChannelHealth } from "../../schema/Events.js"
import * as Health from "../../schema/Health.js"
import { conversationKey } from "../../schema/Keys.js"
import { days, everything, keyspace } from "../../services/internal/queue/Keyspace.js"
import { Receive } from "../../services/Receive.js"
import { Send } from "../../services/Send.js"
import { State } from "../../services/State.js"
import { checkStore } from "./StoreCheck.js"

export interface AlertsOptions {
  /** The chats to tell. By default, the direct chats of every channel's operators. */
  readonly to?: ReadonlyArray<Destination> | undefined
}

const lookEvery = "10 seconds"

/** A part must be bad, or good again, for this long. So a passing fault and a flapping one say little. */
const steadyMs = 30_000

/** It is in the store, so that a restart or another node does not tell the same again. `seenAt` is when it was last bad. */
const Alert = Schema.Struct({
  since: Schema.Number,
  seenAt: Schema.Number,
  cause: Schema.String,
  isTold: Schema.Boolean
})
type Alert = typeof Alert.Type

const alerts = keyspace("alert", Alert, { ttlMs: days(30) })

interface Part {
  readonly key: string
  readonly condition: Health.Condition
  /** What to say when it has turned bad, and when it works again. */
  readonly words: readonly [bad: string, good: string]
}

const partsOf = (health: ChannelHealth, now: number): ReadonlyArray<Part> => {
  const { channel, agents = [] } = health
  return [
    {
      key: `${channel}/receiving`,
      condition: Health.receiving(health, now),
      words: [`The channel ${channel} is not receiving`, `The channel ${channel} is receiving again`]
    },
    {
      key: `${channel}/sending`,
      condition: Health.sending(health),
      words: [`The channel ${channel} cannot send`, `The channel ${channel} is sending again`]
    },
    ...agents.map((agent): Part => {
      const who = Health.theAgent(agent)
      return {
        key: `${channel}/agent/${agent.name}`,
        condition: Health.answering(agent),
        words: [`${who} fails every turn in ${channel}`, `${who} is answering again in ${channel}`]
      }
    })
  ]
}

const messageTo = (to: Destination, text: string) =>
  ({ ...to, relation: { kind: "system", reason: "error" }, body: { text, format: "plain" } }) as const

const withCause = (what: string, cause: string) => `${what}: ${cause.slice(0, 500)}`

const watch = Effect.fnUntraced(function* (options: AlertsOptions) {
  const state = yield* State
  const send = yield* Send
  const receive = yield* Receive
  /** It is remembered, since the operators' chats cannot be read while the store is away. */
  let audience = options.to ?? []
  let hasToldOfStore = false
  const conditions = new Map<string, { readonly _tag: Health.Condition["_tag"]; readonly since: number }>()

  const isSteady = (key: string, { _tag }: Health.Condition, now: number) => {
    const known = conditions.get(key)
    if (known?._tag !== _tag) conditions.set(key, { _tag, since: now })
    return known?._tag === _tag && now - known.since >= steadyMs
  }

  /** One chat that cannot be written to keeps nobody else from being told. */
  const tell = (text: string, key: string) =>
    Effect.forEach(audience, (to) => {
      const idempotencyKey = `alert:${hash("sha256", `${key} ${conversationKey(to.channel, to.target)}`)}`
      return Effect.catchIf(
        send.enqueue(messageTo(to, text), { idempotencyKey }),
        (error) => error._tag !== "StoreError",
        ({ message }) => Effect.logWarning(`An alert for ${to.channel} was refused: ${message}`)
      )
    })

  /** Nothing can be stored, so this is sent from memory. It counts as told once one chat has it, or will have. */
  const tellOfStore = Effect.fnUntraced(function* (cause: string) {
    const text = withCause("The store is not working, so no message is being answered", cause)
    const sendTo = (to: Destination) =>
      Effect.match(send.send(messageTo(to, text), { durability: "disabled", maxWait: "5 seconds" }), {
        onSuccess: () => true,
        onFailure: (error) => error._tag !== "StoreError" && error.willRetry
      })
    hasToldOfStore = (yield* Effect.forEach(audience, sendTo, { concurrency: 8 })).includes(true)
  })

  const raise = Effect.fnUntraced(function* ({ key, words }: Part, cause: string) {
    const note = (isTold: boolean) =>
      state.transact((tx) =>
        Effect.map(tx.read(alerts, key), (stored): Alert => {
          const alert = { since: tx.now, cause, ...stored, seenAt: tx.now, isTold: isTold || stored?.isTold === true }
          tx.write(alerts, key, alert)
          return alert
        })
      )
    const alert = yield* note(false)
    if (alert.isTold) return
    yield* tell(withCause(words[0], alert.cause), `${key} ${alert.since}`)
    yield* note(true)
  })

  const clear = ({ key, words }: Part, { since }: Alert) =>
    Effect.zipRight(
      tell(`${words[1]}.`, `${key} ${since} over`),
      state.transact((tx) => Effect.sync(() => tx.remove(alerts, key)))
    )

  const look = Effect.gen(function* () {
    audience = options.to ?? (yield* Effect.orElseSucceed(receive.operators, () => audience))
    if (audience.length === 0) return
    const store = yield* checkStore(state)
    const now = yield* Clock.currentTimeMillis
    const isStoreSteady = isSteady("store", store, now)
    if (store._tag === "bad") {
      // Whatever else is bad now may only follow from this.
      for (const key of conditions.keys()) if (key !== "store") conditions.delete(key)
      if (isStoreSteady && !hasToldOfStore) yield* tellOfStore(store.cause)
      return
    }
    if (isStoreSteady && hasToldOfStore) {
      yield* tell("The store is working again.", `store ${conditions.get("store")?.since}`)
      hasToldOfStore = false
    }

    const raised = new Map(yield* state.scan(alerts, "", everything))
    for (const part of (yield* receive.health).flatMap((health) => partsOf(health, now))) {
      const { key, condition } = part
      if (!isSteady(key, condition, now)) continue
      const alert = raised.get(key)
      if (condition._tag === "bad") yield* raise(part, condition.cause)
      // It may still be bad on another node, which then keeps the alert fresh.
      else if (condition._tag === "good" && alert && now - alert.seenAt >= steadyMs) yield* clear(part, alert)
    }
  })

  const lookOrLog = Effect.catchAll(look, ({ message }) => Effect.logWarning(`The alerts failed: ${message}`))
  yield* Effect.forkScoped(Effect.interruptible(Effect.repeat(lookOrLog, Schedule.spaced(lookEvery))))
})

/** Watches each channel, its agents and the store. Every chat that it tells hears of all channels. */
export const layer = (options: AlertsOptions = {}): Layer.Layer<never, never, State | Send | Receive> =>
  Layer.scopedDiscard(watch(options))
