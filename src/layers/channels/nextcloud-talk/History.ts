/** What a member's login adds: finding a send whose answer was lost, what was said while we were away, and files. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  apiPath,
  backfillLimits,
  ChannelError,
  download,
  type HttpService,
  type MessageAttachment,
  Optional,
  parseJson,
  type Reconciliation,
  readAs,
  readEach,
  refusalOf,
  type UnitContext
} from "../../../channel-message.js"
import { readerHeaders, talkRoot } from "./Api.js"
import { type ChatMessage, type Note, Parameters } from "./Chat.js"
import type { NextcloudTalkSettings } from "./Settings.js"

const Said = Schema.Struct({
  id: Schema.Int,
  actorType: Schema.String,
  actorId: Schema.String,
  actorDisplayName: Optional.text,
  message: Schema.String,
  messageParameters: Parameters
})
const readSaid = readAs(Said)
/** Every message has a `threadId`, which without `isThread` only names the start of a chain of replies. */
const readMissed = readEach(
  Schema.Struct({ ...Said.fields, parent: Optional.anything, threadId: Optional.number, isThread: Optional.flag }),
  "a missed message of Talk's"
)

// Only what every entry has is required, so that one odd message cannot hide a page.
const Entry = Schema.Struct(
  {
    id: Schema.Int,
    timestamp: Schema.Number,
    actorType: Schema.String,
    messageType: Schema.String,
    referenceId: Schema.optional(Schema.String)
  },
  Schema.Record({ key: Schema.String, value: Schema.Unknown })
)
type Entry = typeof Entry.Type
const readPage = readAs(Schema.Struct({ ocs: Schema.Struct({ data: Schema.Array(Entry) }) }))

const noteOf = (said: typeof Said.Type): Note => ({
  id: String(said.id),
  actor: `${said.actorType}/${said.actorId}`,
  actorName: said.actorDisplayName,
  message: said.message,
  parameters: said.messageParameters
})

const spoken = ["comment", "voice-message", "record-audio", "record-video"]

const pageSize = 200
const maxPages = 25
/** Covers the second to which times are rounded, and the time that an answer takes to reach us. */
const marginMs = 60_000

export interface TalkHistory {
  readonly reconcile: (ctx: UnitContext) => Effect.Effect<Reconciliation, ChannelError>
  readonly missed: (room: string, from: number) => Effect.Effect<ReadonlyArray<ChatMessage>, ChannelError>
  readonly download: (file: MessageAttachment, maxBytes: number) => Effect.Effect<Uint8Array, ChannelError>
}

export const makeHistory = (http: HttpService, settings: NextcloudTalkSettings): TalkHistory => {
  /** The entries before `before` and after `from`, newest first. `next` is absent if they reach back to `from`. */
  const page = Effect.fnUntraced(function* (room: string, from: number, limit: number, before = "0") {
    // Reading must leave no trace on the member's account.
    const query = `lookIntoFuture=0&setReadMarker=0&markNotificationsAsRead=0&noStatusUpdate=1&limit=${limit}`
    const response = yield* http.request({
      method: "GET",
      url: `${settings.url}${talkRoot}${apiPath`/chat/${room}`}?${query}&lastKnownMessageId=${Number(before)}`,
      headers: readerHeaders(settings),
      ca: settings.ca
    })
    if (response.status === 304) return { entries: [], next: undefined }
    if (response.status !== 200) {
      const message = `Nextcloud answered ${response.status} when \`login.user\` read conversation ${room}`
      return yield* refusalOf(response, message)
    }
    const all = readPage(parseJson(response.text()))?.ocs.data
    if (all === undefined)
      return yield* new ChannelError({ kind: "transient", message: "Talk's history cannot be read" })
    // `from` is by our clock, and the entries' times are by the server's.
    const aheadMs = Date.parse(response.headers.date ?? "") - (yield* Clock.currentTimeMillis) || 0
    const entries = all.filter(({ timestamp }) => timestamp * 1000 >= from + aheadMs)
    const lastGiven = response.headers["x-chat-last-given"] ?? all.at(-1)?.id.toString()
    return { entries, next: entries.length < all.length ? undefined : lastGiven }
  })

  return {
    reconcile: Effect.fnUntraced(function* ({ message, idempotencyKey, firstAttemptAt }) {
      const isOurs = (entry: Entry) => entry.referenceId === idempotencyKey && entry.actorType === "bots"
      let before: string | undefined
      for (let pages = 0; pages < maxPages; pages++) {
        const { entries, next } = yield* page(message.target.id, firstAttemptAt - marginMs, pageSize, before)
        const found = entries.find(isOurs)
        if (found) return { status: "sent", part: { platformMessageId: String(found.id) } }
        if (next === undefined) return { status: "not_sent" }
        before = next
      }
      return { status: "unresolved" }
    }),
    // A webhook does not say where a file is. The message does, once it is read as a member with whom it is shared.
    download: Effect.fnUntraced(function* ({ ref = "" }, maxBytes) {
      const [room = "", id] = ref.split("/")
      const { entries } = yield* page(room, 0, 1, String(Number(id) + 1))
      const said = readSaid(entries[0])
      const path = said?.id === Number(id) ? said.messageParameters.file?.path : undefined
      if (path === undefined)
        return yield* new ChannelError({ kind: "not_found", message: "The file is no longer shared" })
      const segments = path
        .split("/")
        .filter(Boolean)
        .map((segment) => apiPath`/${segment}`)
      const url = `${settings.url}/remote.php/webdav${segments.join("")}`
      return yield* download(http, { url, headers: readerHeaders(settings), ca: settings.ca, maxBytes })
    }),
    missed: Effect.fnUntraced(function* (room, from) {
      const { entries } = yield* page(room, from, backfillLimits.messages)
      // Webhooks never carry a bot's message, ours included.
      const fromPeople = entries.filter(
        ({ messageType, actorType }) => spoken.includes(messageType) && actorType !== "bots"
      )
      return (yield* readMissed(fromPeople.toReversed())).map((said) => {
        const parent = readSaid(said.parent)
        return {
          ...noteOf(said),
          room,
          parent: parent && noteOf(parent),
          threadId: said.isThread ? said.threadId : undefined
        }
      })
    })
  }
}
