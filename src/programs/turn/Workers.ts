import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { begun } from "../../schema/Inbox.js"
import { Adapters } from "../../services/Adapters.js"
import { Agent } from "../../services/Agent.js"
import { Alarms } from "../../services/Alarms.js"
import { ChannelIdentity } from "../../services/ChannelIdentity.js"
import { makeCrew } from "../../services/Crew.js"
import { Lifecycle } from "../../services/Lifecycle.js"
import { Limits } from "../../services/Limits.js"
import { Answers } from "../../services/live/Answers.js"
import type { Ownership } from "../../services/Ownership.js"
import { Inbox } from "../../services/receive/Inbox.js"
import type { Intake } from "../../services/receive/Intake.js"
import { State } from "../../services/State.js"
import { Outbox } from "../../services/send/Outbox.js"
import { makeWithFiles } from "./Attachments.js"
import { workSession } from "./Session.js"
import { makeSideLanes } from "./SideLanes.js"
import { Slots } from "./Slots.js"
import type { TurnServices } from "./Turn.js"

type Needs =
  State | Inbox | Intake | Outbox | Answers | Adapters | Agent | Alarms | Lifecycle | ChannelIdentity | Ownership

/** Works the inbox, starting with what an earlier process left, for as long as the scope lasts. */
export const serveTurns: Effect.Effect<void, never, Needs | Scope.Scope> = Effect.gen(function* () {
  const services: TurnServices = {
    state: yield* State,
    inbox: yield* Inbox,
    outbox: yield* Outbox,
    agent: yield* Agent,
    alarms: yield* Alarms,
    crew: yield* makeCrew,
    lifecycle: yield* Lifecycle,
    identities: yield* ChannelIdentity,
    limits: yield* Limits,
    scrubber: yield* Adapters,
    beginAnswer: yield* Answers,
    withFiles: makeWithFiles(yield* Limits),
    open: new Set()
  }
  const { inbox, outbox, limits, state } = services
  const slots = new Slots(limits.concurrentTurns)
  const side = yield* makeSideLanes(services)
  outbox.onStopped(() => {
    for (const events of services.open)
      events.publish({ type: "failed", error: "The gateway stopped before the answer was delivered" })
  })

  yield* inbox.lanes.serve({
    work: (lane, front, isClaimed) => {
      const [head] = front
      const route = outbox.routes.get(head.channel)
      if (route && head.kind === "message") return workSession(services, slots, lane, route, front, isClaimed)
      if (route && head.kind !== "message") return Effect.as(side[head.kind](lane, route.channel, head), 0)
      // Another config on this store may have the channel, so the record is given up only when it is old.
      const timeLeft = head.createdAt + limits.maxAgeMs - services.alarms.now()
      if (timeLeft > 0) return Effect.as(lane.rest(timeLeft), 0)
      const orphan = { ...head, status: "failed", reason: `No channel is named ${head.channel} any more` } as const
      return Effect.as(
        state.transact((tx) => Effect.sync(() => tx.isRerun || inbox.update(tx, orphan, head)), {
          lease: lane.lease,
          insist: true
        }),
        0
      )
    },
    claim: (record, now) => {
      const isReady = record.kind === "message" && record.status === "pending" && !record.message.albumId
      return isReady && slots.isFree && inbox.lanes.active.size <= limits.concurrentTurns
        ? begun(record, record.id, now)
        : undefined
    },
    prefixes: [""],
    width: limits.concurrentTurns,
    isHeld: () => false,
    pageSize: 64,
    drainsQueue: false
  })
})
