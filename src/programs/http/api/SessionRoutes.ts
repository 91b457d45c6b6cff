/** The routes by which an operator lists and clears sessions. */
import * as HttpApiBuilder from "@effect/platform/HttpApiBuilder"
import * as Effect from "effect/Effect"
import { Conversations } from "../../../services/Conversations.js"
import { isPaused } from "../../../services/internal/conversations/StoredPauses.js"
import {
  type StoredSession,
  sessionStatus,
  sessionUsage,
  storedSessions
} from "../../../services/internal/conversations/StoredSessions.js"
import { Receive } from "../../../services/Receive.js"
import { State } from "../../../services/State.js"
import { orNotFound, orUnavailable } from "../Problem.js"
import { GatewayApi } from "./Api.js"
import type { SessionView } from "./SessionApi.js"

const [mostListed, mostRead] = [100, 100_000]

type Entry = readonly [sessionKey: string, session: StoredSession]

const viewOf = Effect.fnUntraced(function* ([sessionKey, session]: Entry) {
  const state = yield* State
  const { channel, target, sessionId, title, at } = session
  const told = yield* state.read(sessionStatus, sessionKey)
  const status = told?.sessionId === sessionId ? told : undefined
  return {
    sessionKey,
    channel,
    target,
    agent: (yield* Conversations).agentOf(channel, sessionKey),
    sessionId,
    title,
    model: status?.model ?? session.model,
    mode: status?.mode ?? session.mode,
    context: status?.context,
    usage: yield* state.read(sessionUsage, sessionKey),
    paused: yield* isPaused(state, session),
    at
  } satisfies SessionView
})

const list = Effect.fnUntraced(function* (filter: { channel?: string | undefined; search?: string | undefined }) {
  const search = filter.search?.toLowerCase() ?? ""
  const passes = ([key, { channel, target, title }]: Entry) =>
    (filter.channel ?? channel) === channel &&
    [key, target.id, target.label, title].some((text) => text?.toLowerCase().includes(search))
  const found = (yield* (yield* State).scan(storedSessions, "", mostRead)).filter(passes)
  const latest = found.sort(([, a], [, b]) => b.at - a.at).slice(0, mostListed)
  return { items: yield* Effect.forEach(latest, viewOf), total: found.length }
})

export const sessionRoutes = HttpApiBuilder.group(GatewayApi, "sessions", (routes) =>
  routes
    .handle("list", ({ urlParams }) => orUnavailable(list(urlParams)))
    .handle("clear", ({ payload: { sessionKey } }) =>
      Effect.flatMap(Receive, (receive) =>
        Effect.asVoid(orNotFound(receive.clearSession(sessionKey), `No session has the key ${sessionKey}`))
      )
    )
)
