/** The browser's way through an install: https://docs.slack.dev/authentication/installing-with-oauth */
import { randomBytes } from "node:crypto"
import type * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { hmacSha256, isRecent, safeEqual } from "../../../../channel-message.js"
import { scopesFor } from "../Manifest.js"
import type { App } from "./Options.js"

type Response = HttpServerResponse.HttpServerResponse

/** What became of the code that Slack gave the browser. */
export type InstallOutcome = "installed" | "refused" | "organisation" | "bad_code" | "failed"

const pages: Readonly<Record<InstallOutcome | "cancelled" | "stale", readonly [status: number, text: string]>> = {
  installed: [200, "The app is installed. You can close this page, and write to it in Slack."],
  cancelled: [200, "The app was not installed."],
  refused: [403, "This workspace may not use the app."],
  organisation: [400, "Install the app in one workspace, and not in a whole organisation."],
  stale: [400, "This install has expired, or was begun in another browser. Please start again."],
  bad_code: [400, "Slack did not confirm the install. Please start again."],
  failed: [503, "The install could not be finished. Please start again in a moment."]
}

const cookieName = "postrider_slack_state"
const lastsMs = 600_000

const redirectUriOf = (app: App): string => `${app.appUrl}/oauth`

const signed = (app: App, text: string) => `${text}.${hmacSha256(Redacted.value(app.clientSecret), ["state:", text])}`

const withState = (app: App, state: string, maxAge: number) => {
  const { pathname: path, protocol } = new URL(redirectUriOf(app))
  const options = { path, maxAge, httpOnly: true, sameSite: "lax", secure: protocol === "https:" } as const
  return (response: Response) =>
    response.pipe(
      HttpServerResponse.unsafeSetCookie(cookieName, state, options),
      HttpServerResponse.setHeader("cache-control", "no-store")
    )
}

/** Sends the browser to Slack. The state is also put in a cookie, so that only this browser can finish the install. */
export const beginInstall = (app: App): Effect.Effect<Response> =>
  Effect.map(Clock.currentTimeMillis, (now) => {
    const state = signed(app, `${now}.${randomBytes(16).toString("hex")}`)
    const query = {
      client_id: app.clientId,
      scope: scopesFor(app.agent).join(),
      redirect_uri: redirectUriOf(app),
      state
    }
    const url = new URL(`/oauth/v2/authorize?${new URLSearchParams(query).toString()}`, app.apiRoot)
    return withState(app, state, lastsMs)(HttpServerResponse.redirect(url))
  })

const isOwnState = (app: App, state: string, cookie: string | undefined) => {
  const [issuedAt, nonce] = state.split(".")
  return safeEqual(cookie, state) && safeEqual(state, signed(app, `${issuedAt}.${nonce}`))
    ? isRecent(Number(issuedAt), lastsMs)
    : Effect.succeed(false)
}

/** Takes the browser back from Slack. */
export const finishInstall = <R>(
  app: App,
  request: HttpServerRequest.HttpServerRequest,
  install: (code: string, redirectUri: string) => Effect.Effect<InstallOutcome, never, R>
): Effect.Effect<Response, never, R> =>
  Effect.gen(function* () {
    const query = new URLSearchParams(request.url.replace(/^[^?]*/, ""))
    const code = query.get("code")
    const isOurs = yield* isOwnState(app, query.get("state") ?? "", request.cookies[cookieName])
    const outcome = code ? (isOurs ? yield* install(code, redirectUriOf(app)) : "stale") : "cancelled"
    const [status, text] = pages[outcome]
    const response =
      outcome === "installed" && app.successUrl
        ? HttpServerResponse.redirect(app.successUrl)
        : HttpServerResponse.text(text, { status })
    return withState(app, "", 0)(response)
  })
