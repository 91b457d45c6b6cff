import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  BaseUrl,
  backfillLimits,
  type ChannelDefinition,
  ChannelError,
  ConfigError,
  decodeOrigin,
  defineChannel,
  defineChannelMessageAdapter,
  download,
  encodeOrigin,
  knownChats,
  type MessageTarget,
  reachingOperators,
  remembered,
  Secret,
  withDefault
} from "../../../channel-message.js"
import { slackApi } from "./Api.js"
import { dialectFor } from "./Content.js"
import { historyOf } from "./History.js"
import { eventsApi, socketMode } from "./Inbound.js"
import { normalize } from "./Normalize.js"
import { makeSender, openDirectChat } from "./Outbound.js"
import type { Heard } from "./Payloads.js"
import { makeStream, type Recipient } from "./Stream.js"

export { slackManifest } from "./Manifest.js"

const Config = Schema.Struct({
  botToken: Secret,
  /** For Socket Mode. Give this or `signingSecret`. */
  appToken: Schema.optional(Secret),
  /** For the Events API, at `/webhooks/<channel>`. */
  signingSecret: Schema.optional(Secret),
  /** Answers a channel's top-level message in a thread under it. */
  replyInThread: withDefault(Schema.Boolean, true),
  apiRoot: withDefault(BaseUrl, "https://slack.com/api")
})

const Identity = Schema.Struct({ user_id: Schema.String, user: Schema.String, team_id: Schema.String })

const threadKey = ({ id, threadId }: MessageTarget) => `${id}/${threadId}`

/**
 * Whoever shares an external file chooses its address. So the token goes only to Slack's file store, and not even to
 * Slack's other addresses, where it would call the Web API for them.
 */
const isStoredFile = (url: URL, apiRoot: string) =>
  /^\/files-(pri|tmb)\/(?!.*%2f)/i.test(url.pathname) &&
  (url.origin === new URL(apiRoot).origin || (url.protocol === "https:" && /\.slack(-gov)?\.com$/.test(url.hostname)))

/** Slack, over Socket Mode or the Events API. */
export const slack: ChannelDefinition<typeof Config.Encoded> = defineChannel({
  type: "slack",
  about: {
    title: "Slack",
    example: { botToken: "$SLACK_BOT_TOKEN", appToken: "$SLACK_APP_TOKEN" },
    testedAgainst: "a strict fake, which Slack's own clients also drive, and Vercel's Slack emulator"
  },
  config: Config,
  make: Effect.fnUntraced(function* ({ botToken, appToken, signingSecret, replyInThread, apiRoot }, host) {
    const { http, store } = host
    const api = slackApi(http, apiRoot, Redacted.value(botToken))
    const threads = knownChats(store, 3 * backfillLimits.ageMs)
    const history = historyOf(api, threads)
    const transport = appToken
      ? socketMode(slackApi(http, apiRoot, Redacted.value(appToken)), history)
      : signingSecret && eventsApi(Redacted.value(signingSecret), history)
    if (transport === undefined || (appToken && signingSecret)) {
      const message = `channels.${host.name}: give either appToken (Socket Mode) or signingSecret (the Events API)`
      return yield* new ConfigError({ message })
    }

    const me = remembered(api("auth.test", {}, Identity))
    const sender = makeSender(
      api,
      host,
      Effect.map(me.known, ({ user_id }) => user_id)
    )
    const askers = new Map<string, Recipient>()

    const hear = Effect.fnUntraced(function* (heard: Heard, self: string) {
      const message = normalize(heard, self, replyInThread)
      if (heard.type === "block_actions" || message?._tag === "Press" || message?.target.threadId === undefined)
        return message
      const key = threadKey(message.target)
      if (message.sender?.isSelf) yield* threads.note(key)
      else if (heard.user && heard.team && !message.sender?.isBot && (message.mentioned || !askers.has(key))) {
        if (askers.size >= 10_000) askers.clear()
        askers.set(key, { recipient_user_id: heard.user, recipient_team_id: heard.team })
      }
      return message
    })

    return defineChannelMessageAdapter<Heard>({
      capabilities: {
        // What `chat.update` takes.
        text: { maxLength: 4000, unit: "byte" },
        attachments: { upload: true, remoteUrl: false },
        threads: { reply: false, nativeThread: true },
        buttons: true,
        // Slack closes a stream after about five minutes.
        live: { edit: true, delete: true, progress: true, nativeStream: true, throttleMs: 1200, staleAfterMs: 300_000 },
        delivery: { retryAfter: true },
        pacing: { chat: [{ count: 3, perMs: 3000 }] }
      },
      account: Effect.map(me.fresh, ({ user_id, user }) => ({ id: user_id, name: user })),
      render: { dialect: dialectFor(host.settings.allowMassMentions) },
      send: reachingOperators(host, openDirectChat(api), sender),
      live: { stream: makeStream(api, store, sender, (target) => askers.get(threadKey(target))) },
      origin: {
        encode: encodeOrigin,
        decode: (heard) => ("metadata" in heard ? decodeOrigin(heard.metadata?.event_payload) : undefined)
      },
      receive: {
        ...transport,
        normalize: (heard, account) => hear(heard, account.id),
        download: ({ ref = "" }, maxBytes) => {
          const url = URL.parse(ref)
          if (url === null || !isStoredFile(url, apiRoot)) {
            return new ChannelError({ kind: "not_found", message: "The file is not stored in Slack" })
          }
          const headers = { authorization: `Bearer ${Redacted.value(botToken)}` }
          return download(http, { url: url.href, headers, maxBytes })
        }
      }
    })
  })
})

export default slack
