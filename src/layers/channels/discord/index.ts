import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  apiPath,
  BaseUrl,
  type ChannelDefinition,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  downloadPublic,
  type GatewayEvent,
  orIfMissing,
  reachingUsers,
  readsUnaddressed,
  remembered,
  Secret,
  withDefault
} from "../../../channel-message.js"
import { discordApi, hasCode, unknownChannel } from "./Api.js"
import { makeSlashCommands } from "./Commands.js"
import { makeDirectory } from "./Directory.js"
import { makeListener } from "./Gateway.js"
import { makeNormalize } from "./Normalize.js"
import { makeSender, openDirectChat } from "./Outbound.js"
import { Application, Quoted, User } from "./Payloads.js"
import { quoteOf } from "./Reading.js"
import { findingsOf } from "./Setup.js"
import { inThreadOrParent } from "./Threads.js"

const Config = Schema.Struct({
  token: Secret,
  apiRoot: withDefault(BaseUrl, "https://discord.com/api"),
  /** With previews on, Discord fetches addresses that the agent writes. */
  linkPreviews: withDefault(Schema.Boolean, false),
  /** Answers a channel's message in a thread that begins with it. */
  replyInThread: withDefault(Schema.Boolean, false),
  /** Asks for the privileged intent. If absent, only where the other settings need it. */
  messageContent: Schema.optional(Schema.Boolean)
})

/** Discord, as a bot on its gateway. */
export const discord: ChannelDefinition<typeof Config.Encoded> = defineChannel({
  type: "discord",
  about: {
    title: "Discord",
    example: { token: "$DISCORD_TOKEN" },
    testedAgainst: "a strict fake, which discord.js's gateway and REST clients also drive"
  },
  config: Config,
  make: (config, host) =>
    Effect.sync(() => {
      // Without the intent, a bot still gets the text of direct messages and of those that mention it.
      const { apiRoot, replyInThread, messageContent = replyInThread || readsUnaddressed(host.settings) } = config
      const { http, store } = host
      const token = Redacted.value(config.token)
      const api = discordApi(http, apiRoot, token)
      const me = remembered(api(User, { method: "GET", path: "/users/@me" }))
      const self = Effect.map(me.known, ({ id }) => id)
      const application = remembered(api(Application, { method: "GET", path: "/applications/@me" }))
      const directory = makeDirectory(api, store)
      const commands = makeSlashCommands(api, store, application.known)
      const normalize = makeNormalize({ store, directory, commands, replyInThread })
      const sender = makeSender(api, host, self, config.linkPreviews)

      return defineChannelMessageAdapter<GatewayEvent>({
        capabilities: {
          text: { maxLength: 2000 },
          attachments: { upload: true, remoteUrl: false, maxBytes: 10 * 1024 * 1024, maxCaptionLength: 2000 },
          threads: { reply: true, nativeThread: true },
          buttons: true,
          reactions: true,
          events: { edit: true, deletion: true, reaction: true, botRemoved: true },
          reads: ["quote", "quotedFile", "threadRoot", "forward", "poll", "sticker", "linkCard", "unreadable"],
          live: { edit: true, delete: true, progress: true, throttleMs: 1200 },
          // Discord promises a nonce only "a few minutes".
          delivery: { idempotencyKey: true, idempotencyWindowMs: 120_000, retryAfter: true, silent: true },
          pacing: { chat: [{ count: 5, perMs: 5000 }], account: [{ count: 45, perMs: 1000 }] }
        },
        account: Effect.map(me.fresh, ({ id, username }) => ({ id, name: username })),
        checkSetup: Effect.map(application.fresh, (found) => findingsOf(found, messageContent)),
        render: { dialect: Dialects.markdown({ longFences: false, headingLevels: 3 }) },
        send: reachingUsers(host, openDirectChat(api), sender, { isUnknownChat: hasCode(unknownChannel) }),
        live: {
          typing: {
            lastsMs: 10_000,
            show: (target) =>
              Effect.asVoid(
                inThreadOrParent(target, (channel) =>
                  api(Schema.Unknown, { path: apiPath`/channels/${channel}/typing` })
                )
              )
          }
        },
        receive: {
          listen: makeListener({ api, directory, commands, token, messageContent }),
          normalize: (event, account) => normalize(event, account.id),
          setCommands: commands.set,
          fetchQuote: ({ target }, { id }) =>
            Effect.flatMap(
              orIfMissing(
                inThreadOrParent(
                  target,
                  (channel) => api(Quoted, { method: "GET", path: apiPath`/channels/${channel}/messages/${id}` }),
                  id
                ),
                undefined
              ),
              (message) => (message ? quoteOf(directory, message, target.spaceId) : Effect.succeed(undefined))
            ),
          download: ({ ref: url = "" }, maxBytes) => downloadPublic(http, url, maxBytes, new URL(apiRoot).origin)
        }
      })
    })
})

export default discord
