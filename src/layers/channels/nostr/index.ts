import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  type ChannelDefinition,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  Secret,
  withDefault
} from "../../../channel-message.js"
import { makeFiles } from "./Files.js"
import { normalize } from "./Inbound.js"
import { loadKeys, type Rumor } from "./Keys.js"
import { makeListener } from "./Listener.js"
import { makeSealer, makeSender } from "./Outbound.js"
import { openRelay } from "./Relay.js"

const RelayUrl = Schema.transform(
  Schema.String.pipe(
    Schema.filter((url) => /^wss?:\/\//.test(url) && URL.canParse(url), {
      message: () => "Expected a relay's address, which starts with wss://",
      jsonSchema: { format: "uri" }
    })
  ),
  Schema.String,
  { decode: (url) => new URL(url).href, encode: (url) => url }
)

const Config = Schema.Struct({
  privateKey: Secret,
  /** Where people write to the bot. */
  relays: Schema.Array(RelayUrl).pipe(Schema.minItems(1), Schema.maxItems(10)),
  /** Where else people's relay lists are looked for, and the bot's is published. */
  lookupRelays: withDefault(Schema.Array(RelayUrl).pipe(Schema.maxItems(10)), [])
})

/** Nostr's private direct messages (NIP-17). The signed wrap is its own idempotency key. */
export const nostr: ChannelDefinition<typeof Config.Encoded> = defineChannel({
  type: "nostr",
  about: {
    title: "Nostr",
    example: { privateKey: "$NOSTR_PRIVATE_KEY", relays: ["wss://relay.example.org"] },
    testedAgainst: "a real relay implementation (@nostr-relay/core), with nostr-tools as the other party"
  },
  config: Config,
  make: Effect.fnUntraced(function* (config, host) {
    const { name, store } = host
    const keys = yield* loadKeys(Redacted.value(config.privateKey), `channels.${name}.privateKey`)
    const relays = [...new Set(config.relays)]
    const known = [...new Set([...relays, ...config.lookupRelays])]
    const files = makeFiles(host, relays)
    const npub = keys.npub(keys.self)
    return defineChannelMessageAdapter<Rumor>({
      capabilities: {
        // Two layers of encryption make this about 30 KB, and relays commonly take 64.
        text: { maxLength: 12_000, unit: "byte" },
        threads: { reply: true },
        reactions: true,
        events: { deletion: true, reaction: true },
        reads: ["quote", "quotedFile", "unreadable"],
        delivery: { idempotencyKey: true, receiptRequired: true },
        pacing: { chat: [{ count: 1, perMs: 1000 }] }
      },
      account: Effect.succeed({ id: npub, name: npub }),
      probe: Effect.firstSuccessOf(relays.map((url) => Effect.scoped(openRelay(url, keys)))),
      render: {
        dialect: { ...Dialects.plain, counted: (text) => JSON.stringify(text) },
        prepare: makeSealer(keys, store)
      },
      send: makeSender({ keys, relays, known, store, scope: yield* Effect.scope }),
      receive: {
        listen: makeListener(keys, relays, known),
        normalize: normalize(host, keys, files),
        download: files.download
      }
    })
  })
})

export default nostr
