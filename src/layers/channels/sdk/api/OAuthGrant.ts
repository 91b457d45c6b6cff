import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { ChannelError } from "../../../../schema/Failure.js"
import type { HttpService } from "../../../../services/Http.js"
import type { IssuedToken } from "./AccessToken.js"
import { jsonApi } from "./JsonApi.js"

const Granted = Schema.Struct({ access_token: Schema.String, expires_in: Schema.Number })

/** Trades `form` for an access token at an OAuth 2 token endpoint. A refusal is an `auth` failure that ends in `advice`. */
export const oauthGrant = (
  http: HttpService,
  endpoint: { readonly platform: string; readonly url: string; readonly advice: string },
  form: Readonly<Record<string, string>>
): Effect.Effect<IssuedToken, ChannelError> => {
  const api = jsonApi(http, { platform: endpoint.platform, baseUrl: endpoint.url })
  return Effect.mapBoth(api(Granted, { path: "", body: new URLSearchParams(form) }), {
    onSuccess: (granted) => ({ value: granted.access_token, expiresInMs: granted.expires_in * 1000 }),
    onFailure: (error) =>
      error.kind === "transient" || error.kind === "unknown" || error.kind === "rate_limit"
        ? error
        : new ChannelError({ kind: "auth", message: `${error.message} (${endpoint.advice})` })
  })
}
