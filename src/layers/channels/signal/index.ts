import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  BaseUrl,
  type ChannelDefinition,
  ChannelError,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  PlatformId,
  postsNothing,
  withDefault
} from "../../../channel-message.js"
import { daemonAt } from "./Daemon.js"
import { type Envelope, makeListener, normalize } from "./Inbound.js"
import { addressOf, makeSend } from "./Outbound.js"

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
        send: makeSend(daemon, account),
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
