/** The tokens that come with a person's message: one to answer it free of charge, and one to quote it. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type ChannelError, type ChannelStore, parseJson, readAs } from "../../../channel-message.js"

const Tokens = Schema.Struct({
  /** When the reply token's minute began, at the latest. */
  issuedAt: Schema.Number,
  replyToken: Schema.optional(Schema.String),
  quoteToken: Schema.optional(Schema.String)
})
export type Tokens = typeof Tokens.Type

export interface TokenStore {
  readonly get: (chatId: string, messageId: string) => Effect.Effect<Tokens | undefined, ChannelError>
  readonly set: (chatId: string, messageId: string, tokens: Tokens) => Effect.Effect<void, ChannelError>
  /**
   * Whether this intent may spend the reply token, which goes to the first that asks. Two that cannot see each other's
   * claim, as from two transactions, both get it. LINE then refuses one, and that is pushed.
   */
  readonly claim: (chatId: string, messageId: string, intentId: string) => Effect.Effect<boolean, ChannelError>
}

const keptForMs = 3_600_000
const readTokens = readAs(Tokens)

export const tokenStore = (secrets: ChannelStore): TokenStore => ({
  get: (chatId, messageId) =>
    Effect.map(secrets.get(`${chatId}/${messageId}`), (text) => readTokens(parseJson(text ?? ""))),
  set: (chatId, messageId, tokens) => secrets.set(`${chatId}/${messageId}`, JSON.stringify(tokens), keptForMs),
  claim: Effect.fnUntraced(function* (chatId, messageId, intentId) {
    const claims = `${chatId}/${messageId}/claimed/`
    const [first] = yield* secrets.list(claims, 1)
    if (first) return first[1] === intentId
    yield* secrets.set(claims + intentId, intentId, keptForMs)
    return true
  })
})

/** LINE promises a reply token a minute. The margin is for the request's travel and for clocks that differ. */
const surelyValidMs = 45_000

/** The reply token, if it will not have expired by the time that it reaches LINE. */
export const liveReplyToken = (tokens: Tokens | undefined): Effect.Effect<string | undefined> =>
  Effect.map(Clock.currentTimeMillis, (now) =>
    tokens && now < tokens.issuedAt + surelyValidMs ? tokens.replyToken : undefined
  )
