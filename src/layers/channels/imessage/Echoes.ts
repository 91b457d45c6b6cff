/**
 * In a chat with one of its own addresses, Messages writes each send twice: once as ours, and once as a twin with
 * another guid that looks like a question. Only the text tells that twin from what the owner typed.
 */
import { hash } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { ChannelError, ChannelStore, MessageReceipt } from "../../../channel-message.js"
import { bareText, type Row } from "./Rows.js"

/** What the channel remembers of its own messages, across restarts. */
export interface Echoes {
  /** Notes a text before it is sent, since its twin can come before the send returns. */
  readonly expect: (text: string) => Effect.Effect<void, ChannelError>
  /** Notes a finished intent's ids, and its texts again, in case Messages was slow to take them. */
  readonly record: (receipt: MessageReceipt) => Effect.Effect<void, ChannelError>
  readonly isTwin: (row: Row) => Effect.Effect<boolean, ChannelError>
  readonly isOurs: (guid: string | undefined) => Effect.Effect<boolean, ChannelError>
}

/** What a receipt part's `raw` holds of its text. */
export const digestOf = (text: string): string => hash("sha256", bareText(text), "base64url")

const twinWithinMs = 120_000
const rememberMs = 7 * 24 * 3_600_000

/** The echo cache in a channel's store. */
export const echoesIn = (store: ChannelStore): Echoes => {
  const note = (digest: string, at: number) => store.set(`echo:${digest}`, String(at), rememberMs)
  return {
    expect: (text) => Effect.flatMap(Clock.currentTimeMillis, (now) => note(digestOf(text), now)),
    record: ({ parts, platformMessageIds }) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) =>
        Effect.all(
          [
            ...parts.flatMap(({ raw }) => (Predicate.isString(raw) ? [note(raw, now)] : [])),
            ...platformMessageIds.map((guid) => store.set(`ours:${guid}`, "1", rememberMs))
          ],
          { concurrency: 16, discard: true }
        )
      ),
    isTwin: (row) =>
      Effect.map(
        store.get(`echo:${digestOf(row.text)}`),
        (sentAt) => Date.parse(row.created_at) <= Number(sentAt) + twinWithinMs
      ),
    isOurs: (guid) => (guid ? Effect.map(store.get(`ours:${guid}`), Predicate.isString) : Effect.succeed(false))
  }
}
