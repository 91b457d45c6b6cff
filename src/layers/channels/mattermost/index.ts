import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  apiPath,
  BaseUrl,
  type ChannelDefinition,
  type Dialect,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  defusePings,
  download,
  encodeOrigin,
  type JsonApi,
  reachingUsers,
  remembered,
  Secret,
  type SetupFinding,
  withDefault
} from "../../../channel-message.js"
import { mattermostApi, ownChannels } from "./Api.js"
import { makeButtons } from "./Buttons.js"
import { makeFetchQuote } from "./Content.js"
import { normalize, originIn } from "./Inbound.js"
import { type Heard, listen } from "./Listener.js"
import { makeSender, openDirectChat } from "./Outbound.js"

const Config = Schema.Struct({
  url: BaseUrl,
  token: Secret,
  /** Where the server reaches this channel's webhook. Without it, there are no buttons. */
  webhookUrl: Schema.optional(BaseUrl),
  /** Answers a channel's top-level post in a thread under it. */
  replyInThread: withDefault(Schema.Boolean, true),
  /** With previews on, the server fetches addresses that the agent writes. */
  linkPreviews: withDefault(Schema.Boolean, false),
  /** Servers with an old database schema take 4,000. */
  maxPostLength: withDefault(Schema.Int.pipe(Schema.greaterThanOrEqualTo(1000)), 16_383)
})

const Me = Schema.Struct({ id: Schema.String, username: Schema.String })

const markdown = Dialects.markdown({ tables: true })

/** A group is mentioned just as a person is, so outside code and addresses no `@name` is left whole. */
const breakMentions = (text: string) =>
  text.replace(/(https?:\/\/\S+)|(?<![\p{L}\p{N}])@(?=\S|$)/gu, (_, address?: string) => address ?? "@\u200b")

const quiet: Dialect = defusePings(
  {
    ...markdown,
    escape: (text, lineStart) => markdown.escape(breakMentions(text), lineStart),
    escapePlain: breakMentions
  },
  [/@(channel|all|here)\b/]
)

const findUnjoined = (api: JsonApi, listed: ReadonlyArray<string>) =>
  Effect.map(ownChannels(api), (channels): ReadonlyArray<SetupFinding> => {
    if (channels.length === 0)
      return [{ result: "warning", detail: "The bot is in no channel", mend: "Add it to your team." }]
    const mend = "Add it there. A key under `groups` is a channel's id, and not its name."
    return listed
      .filter((id) => id !== "*" && !channels.some((channel) => channel.id === id))
      .map((id) => ({ result: "warning", detail: `The bot is not in the channel ${id}`, mend }))
  })

/** Mattermost, as a bot account on its REST API and socket. */
export const mattermost: ChannelDefinition<typeof Config.Encoded> = defineChannel({
  type: "mattermost",
  about: {
    title: "Mattermost",
    example: { url: "https://mattermost.example.org", token: "$MATTERMOST_TOKEN" },
    testedAgainst: "a strict fake, which Mattermost's own client also drives"
  },
  config: Config,
  make: ({ linkPreviews, url, token, webhookUrl, replyInThread, maxPostLength: maxLength }, { http, settings }) =>
    Effect.sync(() => {
      const headers = { authorization: `Bearer ${Redacted.value(token)}` }
      const api = mattermostApi(http, url, headers)
      const me = remembered(api(Me, { method: "GET", path: "/users/me" }))
      const self = Effect.map(me.known, ({ id }) => id)
      const buttons = webhookUrl === undefined ? undefined : makeButtons(webhookUrl, token)

      return defineChannelMessageAdapter<Heard>({
        capabilities: {
          text: { maxLength, unit: "codepoint" },
          attachments: { upload: true, remoteUrl: false, maxCaptionLength: maxLength, albumSize: 5 },
          threads: { reply: false, nativeThread: true },
          buttons: buttons !== undefined,
          reactions: true,
          events: { edit: true, deletion: true, reaction: true, botRemoved: true },
          reads: ["threadRoot", "forward", "linkCard", "unreadable"],
          live: { edit: true, delete: true, progress: true, mode: "progress" },
          delivery: { retryAfter: true, receiptRequired: true },
          // The default of a server that has rate limits turned on.
          pacing: { account: [{ count: 10, perMs: 1000 }] }
        },
        account: Effect.map(me.fresh, ({ id, username }) => ({ id, name: username })),
        checkSetup: findUnjoined(api, Object.keys(settings.groups)),
        render: { dialect: settings.allowMassMentions ? markdown : quiet },
        send: reachingUsers(
          { settings },
          openDirectChat(api, self),
          makeSender(api, url, self, { linkPreviews, buttons }),
          // Users' and channels' ids look alike, and a channel that does not exist is one that the bot may not post in.
          { isUnknownChat: ({ message }) => message.includes("api.context.permissions.app_error") }
        ),
        live: {
          typing: {
            lastsMs: 5000,
            show: ({ id, threadId }) =>
              Effect.asVoid(
                api(Schema.Unknown, { path: "/users/me/typing", json: { channel_id: id, parent_id: threadId } })
              )
          }
        },
        origin: { encode: encodeOrigin, decode: originIn },
        receive: {
          listen: (inlet) => listen(api, url, headers, inlet),
          ...(buttons && { webhook: buttons.webhook }),
          normalize: normalize(replyInThread),
          fetchQuote: makeFetchQuote(api),
          download: ({ ref = "" }, maxBytes) =>
            download(http, { url: url + apiPath`/api/v4/files/${ref}`, headers, maxBytes })
        }
      })
    })
})

export default mattermost
