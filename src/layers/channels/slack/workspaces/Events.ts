/** The app's one address for events, presses and slash commands. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  acknowledged,
  describe,
  readAs,
  type WebhookRequest,
  type WebhookResponse
} from "../../../../channel-message.js"
import { mayWorkLater } from "../../../../schema/Failure.js"
import { makeRefusedWebhooks } from "../../../../services/internal/receive/RefusedWebhooks.js"
import { Receive } from "../../../../services/Receive.js"
import { logScrubbed } from "../../../../services/Secrets.js"
import { answerToChallenge, isSigned, payloadOf } from "../Inbound.js"
import { addresseeOf } from "../Wrapper.js"
import type { Installations, SlackWorkspace } from "./Installations.js"
import type { App } from "./Options.js"
import type { CopiesOf } from "./SharedChannels.js"

export interface Workspaces {
  readonly app: App
  readonly installations: Installations
  /** Brings this node's channels up to date with the store. */
  readonly catchUp: Effect.Effect<void, unknown>
  readonly copiesOf: CopiesOf
  readonly remove: (workspace: SlackWorkspace) => Effect.Effect<void, unknown>
}

const readUninstall = readAs(
  Schema.Struct({ event: Schema.Struct({ type: Schema.Literal("app_uninstalled") }), event_time: Schema.Number })
)

const tryAgain: WebhookResponse = { status: 503, body: "Try again" }

export type HandleEvent = (request: WebhookRequest) => Effect.Effect<WebhookResponse, never, Receive>

export const makeEvents = ({ app, installations, catchUp, copiesOf, remove }: Workspaces): Effect.Effect<HandleEvent> =>
  Effect.clockWith((clock) => {
    const refusals = makeRefusedWebhooks(app.name, () => clock.unsafeCurrentTimeMillis())

    /** Slack repeats an event for minutes, and by then the workspace may have installed the app again. */
    const uninstall = Effect.fnUntraced(function* (teamId: string, atSecond: number) {
      const workspace = yield* installations.get(teamId)
      if (workspace && atSecond >= Math.floor(workspace.installedAt / 1000)) yield* remove(workspace)
      return acknowledged
    })

    const route = Effect.fnUntraced(function* (teamId: string, request: WebhookRequest) {
      const deliver = Effect.flatMap(Receive, (receive) => receive.webhook(installations.channelOf(teamId), request))
      const response = yield* deliver
      if (response.status !== 404) return response
      if ((yield* installations.get(teamId)) === undefined)
        return yield* Effect.as(Effect.logDebug(`${app.name} passed over an event of ${teamId}`), acknowledged)
      // Another node has only just installed it.
      const second = yield* Effect.zipRight(catchUp, deliver)
      return second.status === 404 ? tryAgain : second
    })

    /** The workspace that Slack named gets the event whatever becomes of the others. A repeat is dropped as a duplicate. */
    const routeToAll = Effect.fnUntraced(function* (teamId: string, request: WebhookRequest, payload: unknown) {
      const response = yield* route(teamId, request)
      const copies = yield* Effect.catchIf(
        copiesOf(payload, teamId),
        (error) => error.kind === "auth" || !mayWorkLater(error),
        ({ message }) => Effect.as(logScrubbed(`An event of a shared channel reached only ${teamId}. ${message}`), [])
      )
      const others = yield* Effect.forEach(copies, (copy) => route(copy.teamId, copy.request), { concurrency: 8 })
      return others.find(({ status }) => status >= 500) ?? response
    })

    const handle = Effect.fnUntraced(function* (request: WebhookRequest) {
      if (!(yield* isSigned(Redacted.value(app.signingSecret), request)))
        return yield* Effect.as(refusals.refused(undefined), { status: 401, body: "The signature is wrong" })
      refusals.passed()
      const payload = payloadOf(request)
      const { teamId } = addresseeOf(payload)
      const answer = answerToChallenge(payload)
      if (answer || teamId === undefined) return answer ?? acknowledged
      const uninstalled = readUninstall(payload)
      return yield* uninstalled ? uninstall(teamId, uninstalled.event_time) : routeToAll(teamId, request, payload)
    })

    return Effect.succeed<HandleEvent>((request) =>
      Effect.catchAll(handle(request), (error) =>
        Effect.as(logScrubbed(`An event of ${app.name} failed: ${describe(error)}`), tryAgain)
      )
    )
  })
