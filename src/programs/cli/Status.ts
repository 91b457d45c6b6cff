import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import { State } from "../../services/State.js"
import type { LoadedConfig } from "../config/Load.js"
import { type KeptAgent, keptAgents } from "../gateway/Keepers.js"
import { stateLayer } from "../gateway/Storage.js"
import { runningGateway } from "../http/GatewayFiles.js"
import { backlogIn, backlogOf } from "../inspection/Backlog.js"
import { type ChannelStatus, Status } from "../inspection/Views.js"
import { hasGateway } from "../senders/Courier.js"
import { CommandFailed } from "./ExitCodes.js"
import { callGateway, whileGatewayRuns, whyNoAddress } from "./GatewayCall.js"
import { config, json, withConfig } from "./Options.js"
import { localTime, print, table } from "./Output.js"

interface Gateway {
  readonly running: boolean
  readonly url?: string
  readonly pid?: number
  readonly startedAt?: number
  /** Why a running gateway's health is not known. */
  readonly problem?: string
  readonly storeFailure?: string | undefined
  readonly channels?: ReadonlyArray<ChannelStatus>
}

/** What a gateway that has the store says of itself. */
const lookAtGateway = Effect.fnUntraced(function* (loaded: LoadedConfig) {
  const found = yield* runningGateway(loaded)
  if (found === undefined) return { running: true, problem: whyNoAddress } satisfies Gateway
  const here = { running: true, url: found.url, pid: found.pid }
  return yield* Effect.match(callGateway(found, "/api/status", Status), {
    onSuccess: ({ startedAt, storeFailure, channels }): Gateway => ({ ...here, startedAt, storeFailure, channels }),
    onFailure: (problem): Gateway => ({ ...here, problem })
  })
})

const lookAtStore = (loaded: LoadedConfig) =>
  Effect.all({
    running: hasGateway,
    backlog: Effect.flatMap(State, backlogOf),
    failure: Effect.succeed(undefined)
  }).pipe(
    Effect.provide(stateLayer(loaded)),
    Effect.catchAll((error) =>
      Effect.as(whileGatewayRuns(loaded, error), {
        running: true,
        backlog: { inbox: [], outbox: [] },
        failure: error.message
      })
    )
  )

const report = Effect.fnUntraced(function* (loaded: LoadedConfig) {
  const { running, backlog, failure } = yield* lookAtStore(loaded)
  const { channels: live = [], ...said }: Gateway = running ? yield* lookAtGateway(loaded) : { running }
  const gateway = { ...said, storeFailure: said.storeFailure ?? failure }
  const { inbox, outbox } = backlog
  const channels = [...new Set([...live, ...inbox, ...outbox].map(({ channel }) => channel))].map((channel) => ({
    channel,
    ...backlogIn(backlog, channel),
    ...live.find((each) => each.channel === channel)
  }))
  const failing = live
    .filter(({ ok, outage, agentFailure }) => !ok || outage || agentFailure)
    .map(({ channel }) => channel)
  // Only a prompt shows what is wrong with an agent that starts well.
  const doctor = live.some(({ agentFailure }) => agentFailure) ? "postrider doctor --prompt" : "postrider doctor"
  const trouble = [
    !gateway.running && "No gateway is running. To start one: postrider serve",
    gateway.storeFailure && `The gateway's store is not working: ${gateway.storeFailure}`,
    gateway.problem && `The health of the gateway is not known: ${gateway.problem}.`,
    failing.length > 0 && `Not working: ${failing.join(", ")}. For the cause and its mending: ${doctor}`
  ].find(Boolean)
  return { ok: !trouble, trouble: trouble || undefined, gateway, agents: yield* keptAgents(loaded.state), channels }
})

const agentLine = ({ agent, agentPid, turns, stopsAt }: KeptAgent) => {
  const alone = stopsAt && `kept until ${localTime(stopsAt)} for the next gateway`
  return `Agent "${agent}": ${[`pid ${agentPid}`, `${turns} ${turns === 1 ? "turn" : "turns"}`, alone].filter(Boolean).join(", ")}`
}

const forPeople = ({ gateway, agents, channels }: Effect.Effect.Success<ReturnType<typeof report>>): string => {
  const { running, url, pid, startedAt } = gateway
  const about = [
    running ? "running" : "stopped",
    url,
    pid && `pid ${pid}`,
    startedAt && `since ${localTime(startedAt)}`
  ]
  const rows = channels.map(({ channel, status = "unknown", inbox, outbox, ...problems }) => [
    channel,
    status,
    ...[inbox.queued, inbox.failed, outbox.queued, outbox.failed, outbox.parked].map(String),
    problems.error ?? problems.outage?.message ?? problems.agentFailure ?? problems.refusedWebhooks?.message
  ])
  const head = ["CHANNEL", "HEALTH", "IN WAITING", "IN FAILED", "OUT WAITING", "OUT FAILED", "PARKED", "PROBLEM"]
  const noRows = gateway.storeFailure ? "What is waiting is not known." : "Nothing is waiting or has failed."
  const counts = rows.length === 0 ? noRows : table(head, rows)
  return [`Gateway: ${about.filter(Boolean).join(", ")}`, ...agents.map(agentLine), "", counts].join("\n")
}

export const status = Command.make("status", { config, json }, (options) =>
  withConfig({ ...options, only: ["state", "http"] }, (loaded) =>
    Effect.gen(function* () {
      const found = yield* report(loaded)
      yield* print(options.json, found, forPeople)
      if (found.trouble) return yield* new CommandFailed({ message: found.trouble })
    })
  )
).pipe(Command.withDescription("Show whether a gateway runs, how each channel is doing, and what waits."))
