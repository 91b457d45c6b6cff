/** The adapter for one workspace, wherever its token comes from. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type AccessToken,
  backfillLimits,
  ChannelError,
  type ChannelHost,
  type ChannelMessageAdapter,
  decodeOrigin,
  defineChannelMessageAdapter,
  encodeOrigin,
  type History,
  type InboundMessage,
  knownChats,
  type MessageCapabilities,
  type MessageTarget,
  Optional,
  reachingUsers,
  readAs,
  remembered
} from "../../../channel-message.js"
import { slackApi } from "./Api.js"
import { dialectFor } from "./Content.js"
import { makeDirectory } from "./Directory.js"
import { makeDownload } from "./Files.js"
import { historyOf, type Place, rootOf } from "./History.js"
import type { Transport } from "./Inbound.js"
import { makeNormalize } from "./Normalize.js"
import { makeSender, openDirectChat } from "./Outbound.js"
import { type Addressee, type Heard, Message } from "./Payloads.js"
import { readQuote } from "./Reading.js"
import { checkScopes } from "./Setup.js"
import { makeStatus } from "./Status.js"
import { makeStream, type Recipient } from "./Stream.js"

export interface AdapterOptions {
  readonly apiRoot: string
  readonly token: AccessToken
  readonly replyInThread: boolean
  readonly transport: (history: History<Place, Heard>) => Transport
}

const capabilities: MessageCapabilities = {
  // What `chat.update` takes.
  text: { maxLength: 4000, unit: "byte" },
  attachments: { upload: true, remoteUrl: false },
  threads: { reply: false, nativeThread: true },
  buttons: true,
  reactions: true,
  events: { edit: true, deletion: true, reaction: true, chatMoved: true, botRemoved: true },
  reads: ["threadRoot", "forward", "transcript", "linkCard", "unreadable"],
  live: {
    edit: true,
    delete: true,
    progress: true,
    nativeStream: true,
    stopButton: true,
    throttleMs: 1200,
    // Slack closes a stream after about five minutes.
    staleAfterMs: 300_000
  },
  delivery: { retryAfter: true },
  pacing: { chat: [{ count: 3, perMs: 3000 }] }
}

const Identity = Schema.Struct({
  user_id: Schema.String,
  user: Schema.String,
  team_id: Schema.String,
  enterprise_id: Optional.text,
  is_enterprise_install: Optional.flag
})

const readMetadata = readAs(Message.pick("metadata"))

const threadKey = ({ id, threadId }: MessageTarget) => `${id}/${threadId}`

export const makeAdapter = (host: ChannelHost, options: AdapterOptions): ChannelMessageAdapter => {
  const { http, store } = host
  const { apiRoot, token, replyInThread } = options
  const api = slackApi(http, apiRoot, token)
  const me = remembered(api("auth.test", {}, Identity))
  const sender = makeSender(
    api,
    host,
    Effect.map(me.known, ({ user_id }) => user_id)
  )
  const sources = { api, directory: makeDirectory(api), download: makeDownload(http, apiRoot, token) }
  const status = makeStatus(api)
  const threads = knownChats(store, 3 * backfillLimits.ageMs)
  const askers = new Map<string, Recipient>()

  /** Remembers the threads that the bot is in, for their history, and who asked in each, to stream to them. */
  const noteThread = Effect.fnUntraced(function* ({ target, sender, mentioned }: InboundMessage, team?: string) {
    if (target.threadId === undefined || sender === undefined) return
    const key = threadKey(target)
    if (sender.isSelf) yield* threads.note(key)
    else if (team && !sender.isBot && (mentioned || !askers.has(key))) {
      if (askers.size >= 10_000) askers.clear()
      askers.set(key, { recipient_user_id: sender.id, recipient_team_id: team })
    }
  })

  // Slack leaves the status on after Stop, also if a crash has left no turn to take it away.
  const onStop = (target: MessageTarget) => Effect.ignore(status.hide(target))
  const normalize = makeNormalize({ ...sources, replyInThread, onMessage: noteThread, onStop })

  /** One app has one signing secret and one socket for all the workspaces that install it. */
  const refuseAnothers = Effect.fnUntraced(function* ({ teamId, enterpriseId }: Addressee) {
    const own = yield* me.known
    if (own.is_enterprise_install ? enterpriseId === own.enterprise_id : teamId === own.team_id) return
    const message = `It is for the workspace ${teamId ?? "of no name"}, and this token is for ${own.team_id}`
    return yield* new ChannelError({ kind: "permission", message })
  })

  return defineChannelMessageAdapter<Heard>({
    capabilities,
    account: Effect.map(me.fresh, ({ user_id, user }) => ({ id: user_id, name: user })),
    checkSetup: checkScopes(http, apiRoot, token),
    render: { dialect: dialectFor(host.settings.allowMassMentions) },
    send: reachingUsers(host, openDirectChat(api), sender, { isUserId: (id) => /^[UW]/.test(id) }),
    live: { typing: status, stream: makeStream(api, store, sender, (target) => askers.get(threadKey(target))) },
    origin: {
      encode: encodeOrigin,
      decode: (heard) => (heard.metadata ? decodeOrigin(readMetadata(heard)?.metadata?.event_payload) : undefined)
    },
    receive: {
      ...options.transport(historyOf(api, threads)),
      normalize: (heard, account) =>
        heard.addressee
          ? Effect.flatMap(refuseAnothers(heard.addressee), () => normalize(heard, account.id))
          : normalize(heard, account.id),
      download: ({ ref = "" }, maxBytes) => sources.download(ref, maxBytes),
      fetchQuote: ({ target }, { id }) =>
        Effect.flatMap(rootOf(api, target.id, id), (root) =>
          root ? readQuote(sources, root) : Effect.succeed(undefined)
        )
    }
  })
}
