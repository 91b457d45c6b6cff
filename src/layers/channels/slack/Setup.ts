/** What `doctor` can learn about the app from Slack. */
import * as Effect from "effect/Effect"
import type { AccessToken, ChannelError, HttpService, SetupFinding } from "../../../channel-message.js"
import { scopes } from "./Manifest.js"

/** Every answer of the Web API lists the token's scopes in a header. */
export const checkScopes = (
  http: HttpService,
  apiRoot: string,
  token: AccessToken
): Effect.Effect<ReadonlyArray<SetupFinding>, ChannelError> =>
  Effect.gen(function* () {
    const headers = { authorization: `Bearer ${yield* token.get}` }
    const response = yield* http.request({ method: "POST", url: `${apiRoot}/auth.test`, headers })
    const granted = response.headers["x-oauth-scopes"]?.split(/,\s*/)
    const missing = Object.keys(scopes).filter((scope) => granted && !granted.includes(scope))
    if (missing.length === 0) return []
    return [
      {
        result: missing.includes("chat:write") ? "failed" : "warning",
        detail: `The app lacks scopes: ${missing.map((scope) => `${scope} (for ${scopes[scope]})`).join(", ")}`,
        mend: "Give it the manifest from the manual's page on Slack, and install it again"
      }
    ]
  })
