/** The routes by which an operator looks into the gateway, and mends what they find. */
import * as HttpApiBuilder from "@effect/platform/HttpApiBuilder"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { StoreError } from "../../../schema/Failure.js"
import { type Condition, causeOf } from "../../../schema/Health.js"
import { pairingOf } from "../../../services/internal/receive/Pairing.js"
import { Receive } from "../../../services/Receive.js"
import { Send } from "../../../services/Send.js"
import { State } from "../../../services/State.js"
import { makeStoreCheck } from "../../health/StoreCheck.js"
import { retryRecord } from "../../inspection/Retry.js"
import { type Found, findIntents, findRecords, type Query } from "../../inspection/Search.js"
import { intentStory, recordStory } from "../../inspection/Story.js"
import { intentSummary, recordSummaryWithDelivery } from "../../inspection/Summaries.js"
import type { Status, Story, Summary } from "../../inspection/Views.js"
import { Metrics } from "../Metrics.js"
import { orNotFound, orUnavailable, problem } from "../Problem.js"
import { channelStatuses, channelsWork } from "../Status.js"
import { GatewayApi } from "./Api.js"
import { makeEventStream } from "./Events.js"
import { Reloading } from "./Reloading.js"

type Action = "retry" | "cancel"
type ById<A> = (id: string) => Effect.Effect<A, StoreError>

const queueHandlers = <A>(
  find: (query: Query) => Effect.Effect<Found<A>, StoreError>,
  summarize: (record: A) => Effect.Effect<Summary, StoreError>,
  story: ById<Story | undefined>,
  actions: Record<Action, ById<boolean>>
) => {
  const show = ({ path: { id } }: { readonly path: { readonly id: string } }) =>
    orNotFound(story(id), `No message has the id ${id}`)
  const act = (action: Action) =>
    Effect.fnUntraced(function* (asked: Parameters<typeof show>[0]) {
      const isDone = yield* orUnavailable(actions[action](asked.path.id))
      const after = yield* show(asked)
      if (isDone) return after
      return yield* Effect.fail(problem("conflict", `There is nothing to ${action}: it is ${after.summary.status}`))
    })
  const list = ({ urlParams: { limit = 50, ...filter } }: { readonly urlParams: Partial<Query> }) =>
    find({ ...filter, limit }).pipe(
      Effect.flatMap(({ items, next }) => Effect.map(Effect.forEach(items, summarize), (items) => ({ items, next }))),
      orUnavailable
    )
  return { list, show, retry: act("retry"), cancel: act("cancel") }
}

const outbox = HttpApiBuilder.group(GatewayApi, "outbox", (routes) =>
  Effect.zipWith(State, Send, (state, send) => {
    const { list, show, retry, cancel } = queueHandlers(
      (query) => findIntents(state, query),
      (intent) => Effect.succeed(intentSummary(intent)),
      (id) => intentStory(state, id),
      send
    )
    return routes.handle("list", list).handle("show", show).handle("retry", retry).handle("cancel", cancel)
  })
)

const inbox = HttpApiBuilder.group(GatewayApi, "inbox", (routes) =>
  Effect.map(Effect.all([State, Receive, Send]), ([state, receive, send]) => {
    const { list, show, retry, cancel } = queueHandlers(
      (query) => findRecords(state, query),
      (record) => recordSummaryWithDelivery(state, record),
      (id) => recordStory(state, id),
      { cancel: receive.cancel, retry: retryRecord(state, receive, send) }
    )
    return routes.handle("list", list).handle("show", show).handle("retry", retry).handle("cancel", cancel)
  })
)

const pairing = HttpApiBuilder.group(GatewayApi, "pairing", (routes) =>
  Effect.zipWith(Effect.map(State, pairingOf), Receive, ({ list, revoke }, { approvePairing }) =>
    routes
      .handle("list", () => Effect.map(orUnavailable(list), (items) => ({ items })))
      .handle("approve", ({ payload: { code } }) =>
        orNotFound(approvePairing(code), `No open request has the code ${code}. A code lasts an hour.`)
      )
      .handle("revoke", ({ payload: { channel, userId } }) =>
        Effect.asVoid(orNotFound(revoke(channel, userId), `${userId} is not paired on ${channel}`))
      )
  )
)

const gatewayStatus = Effect.fnUntraced(function* (checkStore: Effect.Effect<Condition>) {
  const { startedAt, history } = yield* Metrics
  const channels = yield* channelStatuses
  const pane = channels.find(({ type }) => type === "web")?.channel
  const storeFailure = causeOf(yield* checkStore)
  const ok = storeFailure === undefined && (yield* channelsWork)
  return { ok, storeFailure, startedAt, pane, channels, history: yield* history } satisfies Status
})

const gateway = HttpApiBuilder.group(GatewayApi, "gateway", (routes) =>
  Effect.map(
    Effect.all([makeEventStream, Reloading, Effect.flatMap(State, makeStoreCheck)]),
    ([events, { reload }, checkStore]) =>
      routes
        .handle("status", () => orUnavailable(gatewayStatus(checkStore)))
        .handle("events", () => events)
        .handle("reload", () => Effect.mapError(reload, ({ message }) => problem("refused", message)))
  )
)

export const operatorRoutes = Layer.mergeAll(outbox, inbox, pairing, gateway)
