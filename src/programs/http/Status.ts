import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import type { ChannelHealth } from "../../schema/Events.js"
import type { StoreError } from "../../schema/Failure.js"
import { agentFailure, receiving } from "../../schema/Health.js"
import { Channels } from "../../services/Channels.js"
import { Receive } from "../../services/Receive.js"
import { State } from "../../services/State.js"
import type { Count, Stage } from "../../services/Store.js"
import { backlogOf } from "./Backlog.js"
import type { ChannelStatus } from "./Views.js"

const isOk = (health: ChannelHealth, now: number) => receiving(health, now)._tag !== "bad"

/** Whether every channel still receives, and its agent answers. It reads nothing from the store. */
export const channelsWork: Effect.Effect<boolean, never, Receive> = Effect.gen(function* () {
  const now = yield* Clock.currentTimeMillis
  return (yield* (yield* Receive).health).every(
    (health) => isOk(health, now) && agentFailure(health, now) === undefined
  )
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
      ...Struct.omit(health, "agent"),
      ok: isOk(health, now),
      agentFailure: agentFailure(health, now),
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
  const counts = yield* backlogOf(state)
  const states = channelStates(yield* (yield* Receive).health, counts, yield* Clock.currentTimeMillis)
  return states.map((each) => ({ ...each, type: current.get(each.channel)?.type ?? "" }))
})
