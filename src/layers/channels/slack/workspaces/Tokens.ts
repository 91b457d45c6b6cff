/** A workspace's token, renewed when it is about to expire: https://docs.slack.dev/authentication/using-token-rotation */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schedule from "effect/Schedule"
import * as Schema from "effect/Schema"
import { type AccessToken, ChannelError, cachedToken, type HttpService, Optional } from "../../../../channel-message.js"
import { asChannelError } from "../../../../services/internal/channels/ChannelHost.js"
import type { StateService } from "../../../../services/State.js"
import { slackApi } from "../Api.js"
import { storedTokens, type Tokens } from "./Installations.js"
import type { App } from "./Options.js"

export const Grant = Schema.Struct({
  access_token: Schema.String,
  refresh_token: Optional.text,
  expires_in: Optional.number
})

export const tokensOf = ({ access_token, refresh_token, expires_in }: typeof Grant.Type, now: number): Tokens => ({
  accessToken: access_token,
  rotation:
    refresh_token && expires_in ? { refreshToken: refresh_token, expiresAt: now + expires_in * 1000 } : undefined
})

/** The arguments with which the app proves itself. */
export const credentialsOf = (app: App): { readonly client_id: string; readonly client_secret: string } => ({
  client_id: app.clientId,
  client_secret: Redacted.value(app.clientSecret)
})

/** A token lasts twelve hours. Renewing it early leaves time for a renewal that fails. */
const renewAheadMs = 2 * 3_600_000
const callTimeoutMs = 5000
/** Longer than all the tries of one renewal. */
const claimMs = 20_000

const isInDoubt = ({ kind }: ChannelError) => kind === "unknown"

export const makeToken = (
  state: StateService,
  http: HttpService,
  app: App,
  key: string
): Effect.Effect<AccessToken> => {
  /** A refresh token works once, so only the node that has claimed it may trade it. */
  const claimIfDue = state.transact((tx) =>
    Effect.map(tx.read(storedTokens, key), (tokens) => {
      const rotation = tokens?.rotation
      const isDue = rotation && rotation.expiresAt - tx.now <= renewAheadMs && (rotation.claimedUntil ?? 0) <= tx.now
      if (!tokens || !isDue) return { tokens, claimed: undefined }
      tx.write(storedTokens, key, { ...tokens, rotation: { ...rotation, claimedUntil: tx.now + claimMs } })
      return { tokens, claimed: rotation.refreshToken }
    })
  )

  /** The workspace may have been removed or installed again meanwhile, and then these tokens are not wanted. */
  const replace = (used: string, next: Tokens) =>
    state.transact(
      (tx) =>
        Effect.map(tx.read(storedTokens, key), (stored) => {
          if (stored?.rotation?.refreshToken === used) tx.write(storedTokens, key, next)
        }),
      { waitForStore: true }
    )

  // A used refresh token still works for a short while, which is the only chance to make up for a lost answer. For the
  // same reason nothing may come between the trade and the commit.
  const trade = Effect.fnUntraced(function* (refresh_token: string) {
    const args = { ...credentialsOf(app), grant_type: "refresh_token", refresh_token }
    const grant = yield* Effect.retry(slackApi(http, app.apiRoot)("oauth.v2.access", args, Grant, callTimeoutMs), {
      while: isInDoubt,
      schedule: Schedule.recurs(2)
    })
    const next = tokensOf(grant, yield* Clock.currentTimeMillis)
    yield* asChannelError(replace(refresh_token, next))
    return next
  }, Effect.uninterruptible)

  const issue = Effect.gen(function* () {
    const { tokens, claimed } = yield* asChannelError(claimIfDue)
    if (!tokens) return yield* new ChannelError({ kind: "auth", message: "The workspace has uninstalled the app" })
    const now = yield* Clock.currentTimeMillis
    const stillWorks = ({ rotation }: Tokens) => rotation === undefined || rotation.expiresAt > now
    const current = claimed
      ? yield* Effect.catchIf(
          trade(claimed),
          () => stillWorks(tokens),
          ({ message }) => Effect.as(Effect.logWarning(`The token ${key} was not renewed. ${message}`), tokens)
        )
      : tokens
    if (!stillWorks(current))
      return yield* new ChannelError({ kind: "transient", message: "The workspace's token is being renewed" })
    const { accessToken: value, rotation } = current
    return { value, expiresInMs: rotation && Math.max(claimMs, rotation.expiresAt - now - renewAheadMs) }
  })

  return cachedToken(issue)
}
