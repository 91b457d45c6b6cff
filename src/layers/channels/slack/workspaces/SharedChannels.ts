/** Slack sends an event once, for one installation, however many of the workspaces in its channel have the app. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  type ChannelError,
  type HttpService,
  Optional,
  readAs,
  type WebhookRequest
} from "../../../../channel-message.js"
import { fixedToken, slackApi } from "../Api.js"
import { signatureOf } from "../Inbound.js"
import type { App } from "./Options.js"

export interface Copy {
  readonly teamId: string
  readonly request: WebhookRequest
}

/** The event as Slack would have sent it for each other workspace that may see it. */
export type CopiesOf = (payload: unknown, addressedTo: string) => Effect.Effect<ReadonlyArray<Copy>, ChannelError>

const readShared = readAs(Schema.Struct({ is_ext_shared_channel: Schema.Literal(true), event_context: Schema.String }))

const Authorizations = Schema.Struct({
  authorizations: Schema.Array(Schema.Struct({ team_id: Optional.text }))
})

/** A channel is shared by at most 250 organisations. */
const limit = 500

export const makeCopiesOf = (http: HttpService, { appToken, apiRoot, signingSecret }: App): CopiesOf =>
  Effect.fnUntraced(function* (payload, addressedTo) {
    const event_context = readShared(payload)?.event_context
    if (appToken === undefined || event_context === undefined) return []
    const api = slackApi(http, apiRoot, fixedToken(appToken))
    const listed = yield* api("apps.event.authorizations.list", { event_context, limit }, Authorizations, 2000)
    const others = new Set(listed.authorizations.flatMap(({ team_id }) => team_id ?? []))
    others.delete(addressedTo)
    const signedAt = String(Math.floor((yield* Clock.currentTimeMillis) / 1000))
    return Array.from(others, (teamId): Copy => {
      const body = Buffer.from(JSON.stringify(Object.assign({}, payload, { authorizations: [{ team_id: teamId }] })))
      const signature = signatureOf(Redacted.value(signingSecret), signedAt, body)
      const headers = { "x-slack-request-timestamp": signedAt, "x-slack-signature": signature }
      return { teamId, request: { method: "POST", query: new URLSearchParams(), headers, body } }
    })
  })
