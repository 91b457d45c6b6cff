import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  BaseUrl,
  type ChannelDefinition,
  ChannelError,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  Optional,
  PlatformId,
  type SetupFinding,
  withDefault
} from "../../../channel-message.js"
import { type Daemon, daemonAt, trustAdvice } from "./Daemon.js"
import { makeDownload, normalize } from "./Inbound.js"
import { makeListener } from "./Listener.js"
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

const Contacts = Schema.Array(Schema.Struct({ uuid: Optional.text }))

const Identities = Schema.Array(
  Schema.Struct({ number: Optional.text, uuid: Optional.text, trustLevel: Schema.String })
)

const findUntrusted = (daemon: Daemon) =>
  Effect.map(daemon(Identities, "listIdentities"), (identities) =>
    identities.flatMap(({ number, uuid, trustLevel }): Array<SetupFinding> => {
      const person = number ?? uuid
      if (trustLevel !== "UNTRUSTED" || !person) return []
      const detail = `The safety number of ${person} has changed, so their messages are held back`
      return [{ result: "warning", detail, mend: trustAdvice(person) }]
    })
  )

/** Signal, through signal-cli's daemon. A message cannot be looked up or sent under a key. */
export const signal: ChannelDefinition<typeof Config.Encoded> = defineChannel({
  type: "signal",
  about: {
    title: "Signal",
    example: { account: "+15551234567" },
    testedAgainst: "a fake of signal-cli's daemon, written from its source"
  },
  config: Config,
  make: (config, host) =>
    Effect.sync(() => {
      const { http } = host
      const account = config.account.replace(/^\+?/, "+")
      const daemon = daemonAt(http, config.apiRoot, account)
      const probe = daemon(Schema.Unknown, "listDevices")
      const events = `${config.apiRoot}/api/v1/events?account=${encodeURIComponent(account)}`

      return defineChannelMessageAdapter<unknown>({
        capabilities: {
          // Longer text travels as a file, which the reader has to open.
          text: { maxLength: 2000, unit: "byte" },
          // The daemon's JSON reader takes strings of up to 20 million characters.
          attachments: { upload: true, remoteUrl: false, voice: true, maxBytes: 14_000_000, maxCaptionLength: 2000 },
          threads: { reply: true, quote: true },
          reactions: true,
          events: { edit: true, deletion: true, reaction: true },
          reads: ["quote", "quotedFile", "contact", "poll", "sticker", "unreadable"],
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
        checkSetup: findUntrusted(daemon),
        render: { dialect: Dialects.ranges },
        send: makeSend(daemon, account),
        live: {
          typing: { lastsMs: 15_000, show: (target) => daemon(Schema.Unknown, "sendTyping", addressOf(target)) }
        },
        receive: {
          listen: makeListener(http, events, probe),
          normalize: normalize(host),
          download: makeDownload(daemon)
        }
      })
    })
})

export default signal
