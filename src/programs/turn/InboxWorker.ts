/** Works the inbox: each session's messages become turns, one at a time. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { ConfigError } from "../../schema/Failure.js"
import { begun, type InboxRecord } from "../../schema/Inbox.js"
import type { Access } from "../../services/Access.js"
import { Agent } from "../../services/Agent.js"
import { Agents } from "../../services/Agents.js"
import { ChannelIdentity } from "../../services/ChannelIdentity.js"
import type { Engine } from "../../services/internal/Engine.js"
import { makeAnswers } from "../../services/internal/live/Answers.js"
import { makeApprovalRefusal } from "../../services/internal/questions/Approvers.js"
import { makeSettle } from "../../services/internal/questions/Settle.js"
import type { Worker } from "../../services/internal/queue/Worker.js"
import { Acceptor } from "../../services/internal/receive/Accept.js"
import { Inbox } from "../../services/internal/receive/Inbox.js"
import { makeReadmit, needsReadmission } from "../../services/internal/receive/Readmission.js"
import { Timers } from "../../services/internal/runtime/Timers.js"
import { makeComposer } from "../../services/internal/send/Composer.js"
import { Outbox } from "../../services/internal/send/Outbox.js"
import { Limits } from "../../services/Limits.js"
import { Live } from "../../services/Live.js"
import { Send } from "../../services/Send.js"
import { State } from "../../services/State.js"
import { Transcriber } from "../../services/Transcriber.js"
import { dueAt } from "./Grouping.js"
import { makeLasting, type Unclaimed } from "./Lasting.js"
import { makeWithFiles } from "./prompt/Attachments.js"
import type { RunServices } from "./RunServices.js"
import { workSession } from "./Session.js"
import { makeSideLanes } from "./SideLanes.js"
import { makeBeginEvents } from "./TurnEvents.js"
import { makeTurnLimit } from "./TurnLimit.js"

type Needs = Engine | Inbox | Acceptor | Agent | Send | Live | ChannelIdentity | Access | Transcriber

/** Starts with what an earlier process left, and goes on for as long as the scope lasts. */
export const serveInbox: Effect.Effect<void, ConfigError, Needs | Scope.Scope> = Effect.gen(function* () {
  const inbox = yield* Inbox
  const outbox = yield* Outbox
  const limits = yield* Limits
  const send = yield* Send
  const agent = yield* Agent
  const named = yield* Agents
  const composer = yield* makeComposer(send)
  const unclaimed: Unclaimed = new Map()
  const services: RunServices = {
    inbox,
    outbox,
    limits,
    send,
    composer,
    state: yield* State,
    timers: yield* Timers,
    agentOf: (record) => {
      // A turn that is still at work stays with its agent, whatever has become of that agent's name.
      const holder = unclaimed.get(record.id)?.agent
      return holder?.kept?.has(record.id) ? holder : named.of(record, agent)
    },
    agentNameOf: (record) => named.nameOf(record),
    live: yield* Live,
    identities: yield* ChannelIdentity,
    newAnswer: yield* makeAnswers(composer),
    beginEvents: yield* makeBeginEvents,
    filter: (yield* Acceptor).filter,
    withFiles: makeWithFiles(limits),
    transcriber: yield* Transcriber,
    settle: yield* makeSettle,
    approvalRefusal: yield* makeApprovalRefusal
  }
  const turnLimit = yield* makeTurnLimit(() => limits.concurrentTurns)
  const lasting = yield* makeLasting(services, agent, unclaimed)
  const sideLanes = yield* makeSideLanes(services)

  const readmit = yield* makeReadmit
  const { channels } = outbox

  const work: Worker<InboxRecord>["work"] = (lane, front, isClaimed) => {
    const [head] = front
    const transport = channels.transports.get(head.channel)
    if (transport === undefined) return Effect.as(sideLanes.withoutChannel(lane, front), 0)
    const { channel } = transport
    const outdated = isClaimed ? [] : front.filter((record) => needsReadmission(record, channel))
    if (outdated.length > 0) return Effect.as(readmit(lane, channel, outdated), 0)
    if (head.kind === "message") return workSession({ services, turnLimit, lasting, lane, transport }, front, isClaimed)
    return Effect.as(sideLanes[head.kind](lane, channel, head), 0)
  }

  yield* inbox.lanes.serve({
    work: (lane, front, isClaimed) =>
      channels.using(
        front[0].channel,
        () => lane.signal(),
        Effect.suspend(() => work(lane, front, isClaimed))
      ),
    // A plain message whose turn could start at once is stored as running.
    claim: (record, now) => {
      const channel = channels.get(record.channel)
      if (channel === undefined || needsReadmission(record, channel)) return undefined
      const isReady = record.kind === "message" && record.status === "pending" && dueAt([record], channel) <= now
      const hasRoom = !turnLimit.hasSuspect() && inbox.lanes.active().size <= limits.concurrentTurns
      return isReady && hasRoom ? begun(record, record.id, now) : undefined
    },
    prefixes: () => [""],
    prefixOf: () => "",
    get width() {
      return limits.concurrentTurns
    },
    isHeld: () => false,
    pageSize: 64,
    drainsQueue: false,
    // Kept turns go to the next gateway, so the drain has only the others to wait for.
    beforeDrain: lasting.handOver
  })
})
