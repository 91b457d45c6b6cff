/** Microsoft Teams, through the Bot Connector. It has no idempotency key and no history. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  acknowledged,
  apiPath,
  BaseUrl,
  bodyText,
  type ChannelDefinition,
  cachedToken,
  type Dialect,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  jsonBody,
  jwtVerifier,
  type MessageCapabilities,
  oauthGrant,
  parseJson,
  reachingUsers,
  readAs,
  Secret,
  type VerifiedJwt,
  type WebhookRequest,
  withDefault
} from "../../../channel-message.js"
import { Envelope, splitConversation } from "./Activity.js"
import { bare, makeConnector } from "./Connector.js"
import { translation } from "./Inbound.js"
import { makeSend, type TextFormat } from "./Outbound.js"
import { makeStream } from "./Stream.js"

const multiTenant = "botframework.com"

/** A user is known by their Entra object id, which no conversation's id looks like. */
const isUserId = (id: string) => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(id)

const TeamsSettings = Schema.Struct({
  /** The Azure Bot's Microsoft App ID. */
  appId: Schema.NonEmptyString,
  /** The value of a client secret. */
  appPassword: Secret,
  /** The app's own tenant. A multi-tenant bot leaves it out. */
  tenantId: withDefault(Schema.NonEmptyString, multiTenant),
  /** Shows headings and tables. Microsoft still calls it a preview, and older clients may show the markup. */
  extendedMarkdown: withDefault(Schema.Boolean, false),
  /** For a conversation that the gateway has not heard from. */
  apiRoot: withDefault(BaseUrl, "https://smba.trafficmanager.net/teams"),
  loginRoot: withDefault(BaseUrl, "https://login.microsoftonline.com"),
  openIdUrl: withDefault(BaseUrl, "https://login.botframework.com/v1/.well-known/openidconfiguration")
})

const capabilities: MessageCapabilities = {
  // Microsoft advises staying under 80 KB for a whole activity.
  text: { maxLength: 20_000 },
  attachments: { upload: true, remoteUrl: true, imagesOnly: true, maxBytes: 1024 * 1024 },
  threads: { reply: false, nativeThread: true },
  buttons: true,
  reactions: true,
  events: { edit: true, deletion: true, reaction: true, botRemoved: true },
  reads: ["quote", "forward", "linkCard", "unreadable"],
  live: { edit: true, delete: true, nativeStream: true, stopButton: true, progress: true, throttleMs: 1500 },
  // https://learn.microsoft.com/microsoftteams/platform/bots/how-to/rate-limit
  pacing: {
    chat: [
      { count: 7, perMs: 1000 },
      { count: 8, perMs: 2000 },
      { count: 60, perMs: 30_000 },
      { count: 1800, perMs: 3_600_000 }
    ],
    account: [{ count: 50, perMs: 1000 }]
  }
}

const extended = Dialects.markdown({ hardBreaks: true, tables: true })

const dialects: Record<TextFormat, Dialect> = {
  markdown: { ...Dialects.markdown({ hardBreaks: true }), heading: undefined },
  // What lies between two dollar signs would be read as mathematics.
  extendedmarkdown: {
    ...extended,
    escape: (text, lineStart) => extended.escape(text, lineStart).replace(/(?<!\\)\$/g, "\\$")
  }
}

const readEnvelope = readAs(Envelope)

/**
 * The token does not sign the body, so what we rely on must be in it: our own token goes to `serviceUrl`. The bot's
 * other channels, such as Web Chat, have good tokens too, and there a client chooses whom it claims to be.
 */
const vouchesFor = ({ claims, key }: VerifiedJwt, request: WebhookRequest): boolean => {
  const activity = readEnvelope(parseJson(bodyText(request)))
  const { endorsements } = key
  const isEndorsed = !Array.isArray(endorsements) || endorsements.length === 0 || endorsements.includes("msteams")
  const isItsAddress =
    typeof claims.serviceurl === "string" && bare(claims.serviceurl) === bare(activity?.serviceUrl ?? "")
  return activity?.channelId === "msteams" && isEndorsed && isItsAddress
}

/** A Teams bot. */
export const teams: ChannelDefinition<typeof TeamsSettings.Encoded> = defineChannel({
  type: "teams",
  about: {
    title: "Microsoft Teams",
    example: { appId: "$TEAMS_APP_ID", appPassword: "$TEAMS_APP_PASSWORD", tenantId: "$TEAMS_TENANT_ID" },
    testedAgainst: "a strict fake of the Bot Connector, checked with Microsoft's activity schema"
  },
  config: TeamsSettings,
  make: Effect.fnUntraced(function* (settings, host) {
    const { appId, appPassword, tenantId, apiRoot, loginRoot, openIdUrl } = settings
    const format = settings.extendedMarkdown ? "extendedmarkdown" : "markdown"
    const signIn = oauthGrant(
      host.http,
      {
        platform: "Microsoft Entra",
        url: loginRoot + apiPath`/${tenantId}/oauth2/v2.0/token`,
        advice: "check `appId` and `tenantId`, and that `appPassword` is the value of a client secret and not its id"
      },
      {
        grant_type: "client_credentials",
        client_id: appId,
        client_secret: Redacted.value(appPassword),
        scope: "https://api.botframework.com/.default"
      }
    )
    const token = yield* cachedToken(signIn)
    const id = `28:${appId}`
    const connector = makeConnector(host, token, {
      id,
      apiRoot,
      tenantId: tenantId === multiTenant ? undefined : tenantId
    })
    const verifyToken = yield* jwtVerifier(host.http, {
      platform: "The Bot Framework",
      keysUrl: openIdUrl,
      issuers: ["https://api.botframework.com"],
      audiences: [appId]
    })

    return defineChannelMessageAdapter({
      capabilities,
      account: Effect.as(token.get, { id }),
      // The connector has no call that is both harmless and open to every bot.
      probe: Effect.asVoid(signIn),
      send: reachingUsers(host, connector.chatWith, makeSend(connector, format), { isUserId }),
      render: { dialect: dialects[format] },
      receive: {
        ...translation(host, token),
        webhook: {
          verify: (request) => Effect.map(verifyToken(request), (jwt) => jwt !== undefined && vouchesFor(jwt, request)),
          explainRefusal: () =>
            "If Teams sent it, `appId` is not the Azure Bot's. Its other channels, such as Web Chat, are always refused.",
          handle: Effect.fnUntraced(function* (request, inlet) {
            const activity = yield* jsonBody(Envelope, request)
            yield* connector.remember(splitConversation(activity.conversation.id).id, activity.serviceUrl)
            yield* inlet.deliver([parseJson(bodyText(request))])
            return acknowledged
          })
        }
      },
      live: {
        stream: makeStream(connector, host.store, format),
        typing: { lastsMs: 3000, show: (target) => connector.post(target, { type: "typing" }) }
      }
    })
  })
})

export default teams
