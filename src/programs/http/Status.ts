import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import type { ChannelHealth } from "../../schema/Events.js"
import type { StoreError } from "../../schema/Failure.js"
import { agentFailure, receiving } from "../../schema/Health.js"
import type { Table } from "../../schema/Store.js"
import { Channels } from "../../services/Channels.js"
import { Receive } from "../../services/Receive.js"
import { State } from "../../services/State.js"
import type { Count } from "../../services/Store.js"
import { backlogIn, backlogOf } from "../inspection/Backlog.js"
import type { ChannelStatus } from "../inspection/Views.js"

const isOk = (health: ChannelHealth, now: number) => receiving(health, now)._tag !== "bad"

/** Whether every channel still receives, and its agents answer. It reads nothing from the store. */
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
  backlog: Record<Table, ReadonlyArray<Count>>,
  now: number
): ReadonlyArray<ChannelState> =>
  healths.map((health) => ({
    ...Struct.omit(health, "agents"),
    ok: isOk(health, now),
    agentFailure: agentFailure(health, now),
    ...backlogIn(backlog, health.channel)
  }))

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
