/** The fake Slack for an app that many workspaces install: OAuth, token rotation and uninstalling. */
import { randomUUID } from "node:crypto"
import { FakeSlack } from "./FakeSlack.js"
import { type Args, demand } from "./SlackMessages.js"
import { SlackWorkspace } from "./SlackWorkspace.js"

type Grant = { teamId: string; expiresAt: number }

export class FakeSlackApp extends FakeSlack {
  readonly clientId = "1234.5678"
  readonly clientSecret = "fake-client-secret"
  /** By team id. A workspace stays here after it has uninstalled the app. */
  readonly workspaces = new Map<string, SlackWorkspace>()
  readonly accessTokens = new Map<string, Grant>()
  readonly refreshTokens = new Map<string, Grant>()
  /** With this set, tokens rotate, and last so many seconds. */
  tokenLifetime: number | undefined
  /** How long a refresh token works after its first use. */
  graceMs = 0
  private readonly codes = new Map<string, { teamId: string | undefined; redirectUri: string; scope: string }>()

  /** The credentials for `SlackWorkspaces.layer`. */
  get options() {
    const { clientId, clientSecret, signingSecret } = this
    return { clientId, clientSecret, signingSecret, apiRoot: `${this.url}/api` }
  }

  /** Sends events to the app that is mounted here. */
  sendEventsTo(appUrl: string) {
    this.callWebhook = (call) => fetch(`${appUrl}/events`, { method: "POST", ...call })
  }

  /** Someone allows the app on Slack's page, for a workspace or else a whole organisation. It gives where they go next. */
  allow(authorizeUrl: string, teamId: string | undefined) {
    const { origin, pathname, searchParams: query } = new URL(authorizeUrl)
    if (origin + pathname !== `${this.url}/oauth/v2/authorize` || query.get("client_id") !== this.clientId)
      throw new Error(`Slack has no such page: ${authorizeUrl}`)
    const [code, redirectUri] = [randomUUID(), query.get("redirect_uri")!]
    this.codes.set(code, { teamId, redirectUri, scope: query.get("scope")! })
    return `${redirectUri}?${new URLSearchParams({ code, state: query.get("state")! }).toString()}`
  }

  /** A browser's whole way through an install. It gives the last response. */
  async install(appUrl: string, teamId: string | undefined) {
    const { headers } = await fetch(`${appUrl}/install`, { redirect: "manual" })
    const cookie = headers.get("set-cookie")!.split(";")[0]!
    return fetch(this.allow(headers.get("location")!, teamId), { headers: { cookie }, redirect: "manual" })
  }

  /** The workspace takes the app out. */
  uninstall(teamId: string) {
    for (const tokens of [this.accessTokens, this.refreshTokens])
      for (const [token, grant] of tokens) if (grant.teamId === teamId) tokens.delete(token)
    this.emit({ type: "app_uninstalled" }, teamId, { authorizations: undefined })
  }

  /** The person writes in a channel that these workspaces share. Slack sends one event, for the first of them. */
  sayInShared(teamIds: Array<string>, text: string) {
    const [first, ...others] = teamIds.map((id) => this.workspaces.get(id)!)
    const message = { channel: "C1", ts: first.nextTs(), user: "UADA", text }
    for (const workspace of [first, ...others]) workspace.messages.push({ ...message })
    this.emit(first.eventOf(message), first.teamId, { is_ext_shared_channel: true, event_context: teamIds.join() })
    return message
  }

  protected override call(method: string, token: string | undefined, args: Args): object {
    if (method === "apps.event.authorizations.list") {
      demand(token === this.appToken, "not_allowed_token_type")
      demand(args.event_context, "invalid_event_context")
      return {
        authorizations: args.event_context.split(",").map((team_id) => ({ team_id, user_id: "UBOT", is_bot: true }))
      }
    }
    if (method === "oauth.v2.access" || method === "apps.uninstall") {
      demand(args.client_id === this.clientId, "invalid_client_id")
      demand(args.client_secret === this.clientSecret, "bad_client_secret")
    }
    if (method === "oauth.v2.access")
      return args.grant_type === "refresh_token" ? this.refresh(args) : this.redeem(args)
    const grant = this.accessTokens.get(token ?? "")
    demand(grant, "invalid_auth")
    demand(grant.expiresAt > Date.now(), "token_expired")
    if (method !== "apps.uninstall") return this.workspaces.get(grant.teamId)!.call(method, args)
    this.uninstall(grant.teamId)
    return {}
  }

  private redeem({ code = "", redirect_uri }: Args) {
    const allowed = this.codes.get(code)
    demand(this.codes.delete(code), "invalid_code")
    demand(redirect_uri === allowed.redirectUri, "bad_redirect_uri")
    const { teamId: id, scope } = allowed
    if (id && !this.workspaces.has(id)) {
      const announce = (event: object) => this.emit(event, id)
      this.workspaces.set(id, new SlackWorkspace(() => this.url, announce, new Set(scope.split(",")), id))
    }
    const where = { team: id ? { id, name: `Team ${id}` } : null, is_enterprise_install: !id }
    return { ...this.issue(id ?? "E1"), ...where, scope, bot_user_id: "UBOT", authed_user: { id: "UADA" } }
  }

  private refresh({ refresh_token = "" }: Args) {
    const grant = this.refreshTokens.get(refresh_token)
    demand(grant && grant.expiresAt > Date.now(), "invalid_refresh_token")
    grant.expiresAt = Math.min(grant.expiresAt, Date.now() + this.graceMs)
    return this.issue(grant.teamId)
  }

  /** A workspace has at most two access tokens at a time. */
  private issue(teamId: string) {
    const { tokenLifetime: expires_in } = this
    const [access_token, refresh_token] = [`xoxb-${teamId}-${randomUUID()}`, expires_in && `xoxe-1-${randomUUID()}`]
    const earlier = [...this.accessTokens].filter(([, grant]) => grant.teamId === teamId)
    for (const [token] of earlier.slice(0, -1)) this.accessTokens.delete(token)
    this.accessTokens.set(access_token, { teamId, expiresAt: Date.now() + (expires_in ?? Infinity) * 1000 })
    if (refresh_token) this.refreshTokens.set(refresh_token, { teamId, expiresAt: Infinity })
    return { token_type: "bot", access_token, refresh_token, expires_in }
  }
}
