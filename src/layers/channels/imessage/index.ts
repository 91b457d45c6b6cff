import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelDefinition,
  defineChannel,
  defineChannelMessageAdapter,
  PlatformId,
  postsNothing,
  withDefault
} from "../../../channel-message.js"
import { echoesIn } from "./Echoes.js"
import { findQuote, makeNormalizer, readAttachment } from "./Inbound.js"
import { makeSender } from "./Outbound.js"
import { recentChats } from "./Rows.js"
import { startRpc } from "./Rpc.js"
import { listen } from "./Watch.js"

const Config = Schema.Struct({
  /** The e-mail address or phone number that Messages is signed in with. */
  address: PlatformId,
  /** The account's other addresses. */
  aliases: withDefault(Schema.Array(PlatformId), []),
  /** What people call the bot in a group. */
  name: Schema.optional(Schema.NonEmptyString),
  command: withDefault(Schema.NonEmptyString, "imsg"),
  args: withDefault(Schema.Array(Schema.String), ["rpc"])
})

/** YAML reads a bare phone number as an integer, and drops its plus. */
const withPlus = (address: string): string => (/^\d+$/.test(address) ? `+${address}` : address)

/** iMessage, through `imsg rpc` on a Mac. A send whose outcome is unknown is looked for by its text and time. */
export const imessage: ChannelDefinition<typeof Config.Encoded> = defineChannel({
  type: "imessage",
  about: {
    title: "iMessage",
    example: { address: "bot@example.com" },
    testedAgainst: "a fake imsg process, written from its source"
  },
  config: Config,
  make: (config, { store, settings }) =>
    Effect.sync(() => {
      const address = withPlus(config.address)
      const self = { addresses: [address, ...config.aliases.map(withPlus)], name: config.name ?? address }
      const start = startRpc(config.command, config.args)
      const echoes = echoesIn(store)
      return defineChannelMessageAdapter<unknown>({
        capabilities: {
          // Apple publishes neither a length nor a rate. These are cautious.
          text: { maxLength: 4000 },
          attachments: { upload: true, remoteUrl: false, maxBytes: 100_000_000 },
          events: { reaction: true },
          reads: ["quote", "quotedFile", "transcript", "poll", "sticker", "unreadable"],
          delivery: { settleMs: 15_000 },
          pacing: { account: [{ count: 5, perMs: 5000 }] }
        },
        // Not the bare address, which is also the sender of what the owner types in a chat with the account itself.
        account: Effect.succeed({ id: `imessage:${address}`, name: self.name }),
        probe: postsNothing(Effect.scoped(Effect.flatMap(start, (rpc) => recentChats(rpc, 1)))),
        send: makeSender(start, echoes),
        receive: {
          listen: (inlet) => Effect.flatMap(start, (rpc) => listen(rpc, inlet)),
          normalize: makeNormalizer(self, settings, echoes),
          download: readAttachment,
          fetchQuote: ({ target }, { id }) =>
            Effect.scoped(Effect.flatMap(start, (rpc) => findQuote(rpc, target.id, id)))
        }
      })
    })
})

export default imessage
