import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  BaseUrl,
  type ChannelDefinition,
  ChannelError,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  type MessageAttachment,
  type MessageTarget,
  PlatformId,
  postsNothing,
  styleRanges,
  type UnitContext,
  type UnitPayload,
  withDefault
} from "../../../channel-message.js"
import { daemonAt, SendResult } from "./Daemon.js"
import { type Envelope, makeListener, normalize } from "./Inbound.js"

const Config = Schema.Struct({
  /** The bot's phone number. YAML reads a bare one as an integer, and drops its plus. */
  account: PlatformId.pipe(
    Schema.pattern(/^\+?[1-9]\d{6,14}$/, {
      message: () => 'Expected a phone number with its country code and no spaces, such as "+15551234567"'
    })
  ),
  apiRoot: withDefault(BaseUrl, "http://127.0.0.1:8080")
})

const Contacts = Schema.Array(Schema.Struct({ uuid: Schema.NullishOr(Schema.String) }))
const styles = { bold: "BOLD", italic: "ITALIC", strike: "STRIKETHROUGH", code: "MONOSPACE" }
/** signal-cli answers once it has encrypted for every member and uploaded any file. */
const slowCall = { timeoutMs: 90_000 }

/** A group's id is base64, which no phone number or account id can be taken for. */
const addressOf = ({ id }: MessageTarget) =>
  /^(\+\d{7,15}|[\da-f]{8}-[\da-f-]{27})$/i.test(id) ? { recipient: [id] } : { groupId: id }

const textStyleOf = (payload: UnitPayload) =>
  styleRanges(payload).flatMap(({ start, length, style }) =>
    style === "link" ? [] : `${start}:${length}:${styles[style]}`
  )

const quoteOf = ({ replyToId = "", message: { relation } }: UnitContext, account: string) => {
  const [, time, quoteAuthor = account] = /^(\d+)(?::(.+))?$/.exec(replyToId) ?? []
  const quoteMessage = relation?.kind === "reply" ? relation.quote?.text : undefined
  return time && { quoteTimestamp: Number(time), quoteAuthor, quoteMessage }
}

/** Anything but a data URI would be read as a path on the daemon's machine. */
const dataUri = (ctx: UnitContext, file: MessageAttachment) =>
  Effect.map(ctx.bytes(file), (bytes) => {
    const type = /^[\w.+-]+\/[\w.+-]+/.exec(file.mimeType ?? "")?.[0] ?? "application/octet-stream"
    const name = file.name ? `;filename=${encodeURIComponent(file.name)}` : ""
    return `data:${type}${name};base64,${Buffer.from(bytes).toString("base64")}`
  })

/** Signal, through signal-cli's daemon. A message cannot be looked up or sent under a key. */
export const signal: ChannelDefinition<typeof Config.Encoded> = defineChannel({
  type: "signal",
  about: {
    title: "Signal",
    example: { account: "+15551234567" },
    testedAgainst: "a fake of signal-cli's daemon, written from its source"
  },
  config: Config,
  make: (config, { http, settings }) =>
    Effect.sync(() => {
      const account = config.account.replace(/^\+?/, "+")
      const daemon = daemonAt(http, config.apiRoot, account)
      const probe = daemon(Schema.Unknown, "listDevices")
      const events = `${config.apiRoot}/api/v1/events?account=${encodeURIComponent(account)}`

      return defineChannelMessageAdapter<Envelope>({
        capabilities: {
          // Longer text travels as a file, which the reader has to open.
          text: { maxLength: 2000, unit: "byte" },
          // The daemon's JSON reader takes strings of up to 20 million characters.
          attachments: { upload: true, remoteUrl: false, voice: true, maxBytes: 14_000_000, maxCaptionLength: 2000 },
          threads: { reply: true, quote: true },
          // Clients drop a message's eleventh edit without a word, and that could be the answer.
          live: { edit: false, delete: true },
          delivery: { retryAfter: true, receiptRequired: true },
          pacing: { chat: [{ count: 5, perMs: 5000 }] }
        },
        account: Effect.flatMap(
          daemon(Contacts, "listContacts", { recipient: [account], allRecipients: true }),
          ([self]) =>
            self?.uuid
              ? Effect.succeed({ id: self.uuid, name: account })
              : new ChannelError({ kind: "auth", message: `signal-cli does not know ${account}. Register or link it` })
        ),
        probe,
        render: { dialect: Dialects.ranges },
        send: {
          send: Effect.fnUntraced(function* (ctx, { kind, payload }) {
            const params = {
              ...addressOf(ctx.message.target),
              ...quoteOf(ctx, account),
              message: payload.text,
              textStyle: textStyleOf(payload),
              attachment: yield* Effect.forEach(payload.attachments ?? [], (file) => dataUri(ctx, file)),
              voiceNote: kind === "voice"
            }
            const { timestamp, results } = yield* daemon(SendResult, "send", params, slowCall)
            const missed = results
              .filter(({ type }) => type !== "SUCCESS")
              .map(({ recipientAddress: { uuid, number }, type }) => ({ recipient: uuid ?? number, type }))
            if (missed.length === 0) return { platformMessageId: `${timestamp}` }
            // No call reaches some members alone, so another try would show the rest a second copy.
            yield* Effect.logWarning(`Signal: ${ctx.intentId} missed ${missed.length} of ${results.length} members`)
            return { platformMessageId: `${timestamp}`, raw: { missed } }
          }),
          delete: ({ message }, part) =>
            daemon(Schema.Unknown, "remoteDelete", {
              ...addressOf(message.target),
              targetTimestamp: Number(part.platformMessageId)
            })
        },
        live: {
          typing: { lastsMs: 15_000, show: (target) => daemon(Schema.Unknown, "sendTyping", addressOf(target)) }
        },
        receive: {
          listen: makeListener(http, events, probe),
          normalize: (envelope, self) => Effect.sync(() => normalize(envelope, self, settings)),
          download: Effect.fnUntraced(function* ({ ref }, maxBytes) {
            const limits = { maxBytes: Math.ceil(maxBytes / 3) * 4 + 1024 }
            const { data } = yield* postsNothing(
              daemon(Schema.Struct({ data: Schema.String }), "getAttachment", { id: ref }, limits)
            )
            const bytes = Buffer.from(data, "base64")
            if (bytes.length <= maxBytes) return bytes
            return yield* new ChannelError({ kind: "invalid_payload", message: `The file is over ${maxBytes} bytes` })
          })
        }
      })
    })
})

export default signal
