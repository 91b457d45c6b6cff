/** Installing and removing workspaces, each of which is a channel of its own. */
import type * as HttpApp from "@effect/platform/HttpApp"
import * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  type AccessToken,
  ChannelError,
  defineChannel,
  describe,
  Optional,
  Secret
} from "../../../../channel-message.js"
import type { ConfigError, StoreError } from "../../../../schema/Failure.js"
import { decodeSettings } from "../../../../schema/Settings.js"
import type { Channels } from "../../../../services/Channels.js"
import { Http } from "../../../../services/Http.js"
import { redactRequestSpan } from "../../../../services/internal/http/RequestSpan.js"
import { unlessClientLeft } from "../../../../services/internal/http/Uploads.js"
import { answerWebhook } from "../../../../services/internal/http/WebhookExchange.js"
import type { Receive } from "../../../../services/Receive.js"
import { logScrubbed } from "../../../../services/Secrets.js"
import { State } from "../../../../services/State.js"
import { makeAdapter } from "../Adapter.js"
import { Done, fixedToken, isSlackError, slackApi } from "../Api.js"
import { eventsApi } from "../Inbound.js"
import { about, commonFields } from "../Settings.js"
import { makeEvents } from "./Events.js"
import { beginInstall, finishInstall, type InstallOutcome } from "./Install.js"
import { makeInstallations, type SlackWorkspace, storedTokens } from "./Installations.js"
import { App, type SlackWorkspaceSettings, type SlackWorkspacesOptions } from "./Options.js"
import { makeCopiesOf } from "./SharedChannels.js"
import { followInstallations } from "./Source.js"
import { credentialsOf, Grant, makeToken, tokensOf } from "./Tokens.js"

export interface SlackWorkspacesService {
  /** Serves `/install`, `/oauth` and `/events` below wherever it is mounted. */
  readonly app: HttpApp.Default<never, Receive>
  readonly list: Effect.Effect<ReadonlyArray<SlackWorkspace>, StoreError>
  /** Has every node ask for this workspace's `settings` again. */
  readonly reload: (teamId: string) => Effect.Effect<void, StoreError>
  /** Takes the app out of the workspace, cancels its waiting work and deletes its tokens. */
  readonly uninstall: (teamId: string) => Effect.Effect<void, ChannelError | StoreError>
}

const Installed = Schema.Struct({
  ...Grant.fields,
  /** An install in a whole organisation has none. */
  team: Optional.struct({ id: Schema.String, name: Schema.String }),
  authed_user: Schema.Struct({ id: Schema.String })
})

/** The app's secrets are among a channel's settings so that they are kept out of its chats and logs. */
const ChannelConfig = Schema.Struct({
  teamId: Schema.String,
  /** A new install may bring a new bot, so it replaces the channel. */
  installedAt: Schema.Number,
  signingSecret: Secret,
  clientSecret: Secret,
  ...commonFields
})

const onlyInstaller = ({ installerId }: SlackWorkspace): Effect.Effect<SlackWorkspaceSettings> =>
  Effect.succeed({ senderPolicy: "allowlist", allowedUsers: [installerId], groupPolicy: "open" })

export const make = <R>(
  options: SlackWorkspacesOptions<R>
): Effect.Effect<SlackWorkspacesService, ConfigError, State | Channels | Http | Scope.Scope | R> =>
  Effect.gen(function* () {
    const { allowInstall, settings = onlyInstaller, onUninstall = () => Effect.void, ...values } = options
    const revealed = Record.map<string, unknown, unknown>(values, (value) =>
      Redacted.isRedacted(value) ? Redacted.value(value) : value
    )
    const app = yield* decodeSettings(App, revealed, "SlackWorkspaces")
    const { apiRoot, signingSecret, clientSecret } = app
    const [state, http, context] = yield* Effect.all([State, Http, Effect.context<R>()])
    const installations = makeInstallations(state, app.name)
    const { channelOf } = installations

    /** Runs the host's code with the host's services. Whatever goes wrong in it, or takes too long, is a failure. */
    const askHost = <A>(what: string, ask: () => Effect.Effect<A, unknown, R>) =>
      Effect.suspend(ask).pipe(
        Effect.mapInputContext((own: Context.Context<never>) => Context.merge(context, own)),
        Effect.timeout("10 seconds"),
        Effect.catchAllCause(
          (cause) => new ChannelError({ kind: "transient", message: `${what}: ${describe(Cause.squash(cause))}` })
        )
      )

    const channel = defineChannel({
      type: "slack",
      about,
      config: ChannelConfig,
      make: ({ teamId, replyInThread }, host) =>
        Effect.map(makeToken(state, host.http, app, installations.keyOf(teamId)), (token) =>
          makeAdapter(host, {
            apiRoot,
            replyInThread,
            token,
            transport: (history) => eventsApi(Redacted.value(signingSecret), history)
          })
        )
    })

    const catchUp = yield* followInstallations(installations, (workspace) => {
      const { teamId, installedAt } = workspace
      return Effect.map(
        askHost("settings", () => settings(workspace)),
        (given) => channel({ ...given, teamId, installedAt, signingSecret, clientSecret, apiRoot })
      )
    })

    const remove = Effect.fnUntraced(function* (workspace: SlackWorkspace) {
      yield* askHost("onUninstall", () => onUninstall(workspace))
      yield* installations.remove(workspace)
      yield* catchUp
    })

    /** If Slack refuses the token, the app is gone from there already. */
    const leave = (token: AccessToken) =>
      Effect.catchIf(
        slackApi(http, apiRoot, token)("apps.uninstall", credentialsOf(app), Done),
        ({ kind }) => kind === "auth",
        () => Effect.void
      )

    const redeem = Effect.fnUntraced(function* (code: string, redirect_uri: string) {
      const args = { ...credentialsOf(app), code, redirect_uri }
      const grant = yield* slackApi(http, apiRoot)("oauth.v2.access", args, Installed)
      const { team, authed_user } = grant
      const undo = Effect.ignore(leave(fixedToken(Redacted.make(grant.access_token))))
      if (team === undefined) return yield* Effect.as(undo, "organisation" as const)
      const installedAt = yield* Clock.currentTimeMillis
      const [teamId, tokens] = [team.id, tokensOf(grant, installedAt)]
      const workspace = {
        teamId,
        teamName: team.name,
        channel: channelOf(teamId),
        installerId: authed_user.id,
        installedAt
      }
      // Whatever the host says, an installed workspace keeps working, on the tokens that Slack has now issued.
      const wasInstalled = yield* state.transact((tx) =>
        Effect.map(tx.read(storedTokens, installations.keyOf(teamId)), (stored) => {
          if (stored) tx.write(storedTokens, installations.keyOf(teamId), tokens)
          return stored !== undefined
        })
      )
      const request = yield* HttpServerRequest.HttpServerRequest
      if (!(yield* askHost("allowInstall", () => allowInstall(workspace, request))))
        return yield* Effect.as(wasInstalled ? Effect.void : undo, "refused" as const)
      yield* installations.put(workspace, tokens)
      // The workspace is stored, so its channel will come even if this node is slow to make it.
      return yield* Effect.as(Effect.ignore(catchUp), "installed" as const)
    })

    const install = (code: string, redirectUri: string) =>
      Effect.catchAll(redeem(code, redirectUri), (error) => {
        const isBadCode = ChannelError.is(error) && isSlackError("invalid_code", "code_already_used")(error)
        const outcome: InstallOutcome = isBadCode ? "bad_code" : "failed"
        return Effect.as(logScrubbed(`An install of ${app.name} failed: ${error.message}`), outcome)
      })

    const handleEvent = yield* makeEvents({ app, installations, catchUp, remove, copiesOf: makeCopiesOf(http, app) })

    const serve = Effect.gen(function* () {
      yield* redactRequestSpan
      const request = yield* HttpServerRequest.HttpServerRequest
      const route = `${request.method} ${request.url.split("?", 1)[0]?.split("/").findLast(Boolean)}`
      if (route === "POST events") return yield* answerWebhook(request, handleEvent)
      if (route === "GET install") return yield* beginInstall(app)
      if (route === "GET oauth") return yield* finishInstall(app, request, install)
      return HttpServerResponse.text("Not found", { status: 404 })
    })

    return {
      app: unlessClientLeft(serve),
      list: Effect.map(installations.all, (all) => all.map(({ workspace }) => workspace)),
      reload: (teamId) => Effect.zipRight(installations.touch(teamId), catchUp),
      uninstall: Effect.fnUntraced(function* (teamId) {
        const workspace = yield* installations.get(teamId)
        if (workspace === undefined) return
        yield* leave(yield* makeToken(state, http, app, installations.keyOf(teamId)))
        yield* remove(workspace)
      })
    }
  })
