/** Google signs its requests in one of two ways, by the app's "Authentication Audience". */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelError,
  type HttpService,
  jwtVerifier,
  readAs,
  type WebhookRequest
} from "../../../channel-message.js"
import type { GoogleChatSettings } from "./Settings.js"

const platform = "Google"
const chat = "chat@system.gserviceaccount.com"

/** Makes the check that a request is from Google Chat, and for this app. */
export const makeVerify: (
  http: HttpService,
  settings: GoogleChatSettings
) => Effect.Effect<(request: WebhookRequest) => Effect.Effect<boolean, ChannelError>> = Effect.fnUntraced(function* (
  http,
  { projectNumber, endpointUrl, keysRoot }
) {
  const byProject = yield* jwtVerifier(http, {
    platform,
    keysUrl: `${keysRoot}/service_accounts/v1/metadata/jwk/${chat}`,
    issuers: [chat],
    audiences: projectNumber === undefined ? [] : [projectNumber]
  })
  const byEndpoint = yield* jwtVerifier(http, {
    platform,
    keysUrl: `${keysRoot}/oauth2/v3/certs`,
    issuers: ["https://accounts.google.com", "accounts.google.com"],
    audiences: endpointUrl === undefined ? [] : [endpointUrl, `${endpointUrl}/`]
  })
  const addOn = projectNumber && `service-${projectNumber}@gcp-sa-gsuiteaddons.iam.gserviceaccount.com`

  return Effect.fnUntraced(function* (request: WebhookRequest) {
    if (projectNumber !== undefined && (yield* byProject(request))) return true
    const claims = endpointUrl === undefined ? undefined : (yield* byEndpoint(request))?.claims
    // Anyone can have Google sign a token for our address. Only `email` says who did.
    return claims?.email_verified === true && (claims.email === chat || (!!addOn && claims.email === addOn))
  })
})

const readClaims = readAs(Schema.parseJson(Schema.Struct({ iss: Schema.String })))

export const addOnAdvice =
  "A Workspace add-on, which a new Chat app is by default, needs both `projectNumber` and `endpointUrl`."

/** Which setting to look at. The token has not been verified, so it only chooses among our own words. */
export const explainRefusal = ({ headers }: WebhookRequest): string => {
  const issuer = readClaims(Buffer.from(headers.authorization?.split(".")[1] ?? "", "base64url").toString())?.iss
  if (issuer === chat) return "Its token is for a project number. Check `projectNumber`."
  if (!issuer?.endsWith("accounts.google.com")) return "It had no token from Google."
  return `Its token is for an address, and \`endpointUrl\` must be exactly the app's HTTP endpoint. ${addOnAdvice}`
}
