import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { ChannelHealth } from "../../schema/Events.js"
import type { StoreError } from "../../schema/Failure.js"
import { Channels } from "../../services/Channels.js"
import { Receive } from "../../services/Receive.js"
import { State } from "../../services/State.js"
import type { Count, Stage } from "../../services/Store.js"
import type { ChannelStatus } from "./Views.js"

/** A connection that never comes up has stopped receiving too, though nothing has failed. */
const longestStartMs = 120_000

const isOk = ({ status, since }: ChannelHealth, now: number) =>
  status === "starting" ? now - since < longestStartMs : status !== "failing"

/** Whether every channel still receives. It reads nothing from the store, so anyone may ask. */
export const isHealthy: Effect.Effect<boolean, never, Receive> = Effect.gen(function* () {
  const now = yield* Clock.currentTimeMillis
  return (yield* (yield* Receive).health).every((health) => isOk(health, now))
})

export type ChannelState = Omit<ChannelStatus, "type">

/** Joins each channel's health with what the store has counted in it. */
export const channelStates = (
  healths: ReadonlyArray<ChannelHealth>,
  { inbox, outbox }: Record<"inbox" | "outbox", ReadonlyArray<Count>>,
  now: number
): ReadonlyArray<ChannelState> =>
  healths.map((health) => {
    const on = (counts: ReadonlyArray<Count>, stage: Stage) =>
      counts.reduce((sum, each) => sum + (each.channel === health.channel && each.stage === stage ? each.count : 0), 0)
    return {
      ...health,
      ok: isOk(health, now),
      inbox: { queued: on(inbox, "queued"), failed: on(inbox, "failed") },
      outbox: { queued: on(outbox, "queued"), failed: on(outbox, "failed"), parked: on(outbox, "parked") }
    }
  })

/** How each channel is doing, and what waits in it. */
export const channelStatuses: Effect.Effect<
  ReadonlyArray<ChannelStatus>,
  StoreError,
  Receive | State | Channels
> = Effect.gen(function* () {
  const state = yield* State
  const { current } = yield* Channels
  const counts = yield* Effect.all({ inbox: state.inbox.counts, outbox: state.outbox.counts })
  const states = channelStates(yield* (yield* Receive).health, counts, yield* Clock.currentTimeMillis)
  return states.map((each) => ({ ...each, type: current.get(each.channel)?.type ?? "" }))
})
