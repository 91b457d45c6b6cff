/** The bot's key, and all that is signed, sealed or opened with it. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { ConfigError, optionalDependency, readAs } from "../../../channel-message.js"

const Hex = Schema.String.pipe(Schema.pattern(/^[\da-f]{64}$/))

const Rumor = Schema.Struct({
  id: Hex,
  pubkey: Hex,
  kind: Schema.Int,
  created_at: Schema.Int,
  tags: Schema.mutable(Schema.Array(Schema.mutable(Schema.Array(Schema.String)))),
  content: Schema.String
})

/** An event with no signature: a message as it is inside its wrap. */
export type Rumor = typeof Rumor.Type

/** A signed event. */
export const NostrEvent = Schema.Struct({ ...Rumor.fields, sig: Schema.String })
export type NostrEvent = typeof NostrEvent.Type

type Template = Omit<Rumor, "id" | "pubkey">

/** The event kinds in use: NIP-09, NIP-17, NIP-25, NIP-42 and NIP-59. */
export const kinds = {
  deletion: 5,
  reaction: 7,
  message: 14,
  file: 15,
  wrap: 1059,
  inboxes: 10_050,
  auth: 22_242
} as const

/** Public keys are in hex, but for what `npub` returns. */
export interface Keys {
  readonly self: string
  readonly sign: (template: Template) => NostrEvent
  readonly isSigned: (event: NostrEvent) => boolean
  /** Its id is the hash of its content, so no relay can pass it off as another event. */
  readonly isNamedTruly: (event: NostrEvent) => boolean
  readonly rumor: (template: Template) => Rumor
  /** Each call makes another event. Undefined if `reader` is no point on the curve. */
  readonly wrap: (rumor: Rumor, reader: string) => NostrEvent | undefined
  /** Undefined unless the wrap is for us, and its seal is signed by the rumor's author. */
  readonly unwrap: (wrap: NostrEvent) => Rumor | undefined
  readonly npub: (key: string) => string
  /** Reads an npub, or a key in hex. */
  readonly publicKey: (text: string) => string | undefined
}

const attempt = <A>(work: () => A): A | undefined => Option.getOrUndefined(Option.liftThrowable(work)())
const readRumor = readAs(Rumor)
const isHex = Schema.is(Hex)

/** The values of an event's tags of one name. */
export const tagged = ({ tags }: Rumor, name: string): ReadonlyArray<string> =>
  tags.flatMap(([first, value]) => (first === name && value ? value : []))

/** Loads the cryptography, and reads an nsec or a key in hex. `path` is the setting's, for the error. */
export const loadKeys = (privateKey: string, path: string): Effect.Effect<Keys, ConfigError> =>
  Effect.gen(function* () {
    const [pure, nip19, nip59] = yield* optionalDependency({ name: "nostr-tools", range: "^2.26.1" }, () =>
      Promise.all([import("nostr-tools/pure"), import("nostr-tools/nip19"), import("nostr-tools/nip59")])
    )
    const decoded = attempt(() => nip19.decode(privateKey))
    const secret = decoded?.type === "nsec" ? decoded.data : Buffer.from(privateKey, "hex")
    const self = attempt(() => pure.getPublicKey(secret))
    if (self === undefined) {
      return yield* new ConfigError({ message: `${path}: expected a private key, as nsec1… or as 64 hex digits` })
    }
    return {
      self,
      sign: (template) => pure.finalizeEvent({ ...template }, secret),
      isSigned: (event) => pure.verifyEvent({ ...event }),
      isNamedTruly: (event) => pure.getEventHash(event) === event.id,
      rumor: (template) => nip59.createRumor(template, secret),
      wrap: (rumor, reader) => attempt(() => nip59.createWrap(nip59.createSeal(rumor, secret, reader), reader)),
      unwrap: (wrap) =>
        attempt(() => {
          const rumor = nip59.unwrapEvent(wrap, secret)
          // Nothing signs the id that a rumor claims.
          return readRumor({ ...rumor, id: pure.getEventHash(rumor) })
        }),
      npub: nip19.npubEncode,
      publicKey: (text) => {
        const key = attempt(() => nip19.decode(text))
        return key?.type === "npub" ? key.data : [text.toLowerCase()].find(isHex)
      }
    }
  })
