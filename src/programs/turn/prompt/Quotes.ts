/** Fetches the messages that a turn's messages refer to and do not carry: those that they answer, and a thread's first. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../schema/Failure.js"
import { conversationKey } from "../../../schema/Keys.js"
import { type ChannelMessage, MessageQuote, quoteOf, replyToId } from "../../../schema/Message.js"
import type { QuoteRequest } from "../../../services/Adapter.js"
import { days, keyspace } from "../../../services/internal/queue/Keyspace.js"
import { retryWhileUnavailable } from "../../../services/internal/queue/Retries.js"
import type { Records, Run } from "../Run.js"
import { callTwice } from "./Attachments.js"
import { storedQuote } from "./StoredQuote.js"

export interface Quoted {
  /** The turn's messages, each reply with its quote if that could be had. */
  readonly messages: ReadonlyArray<ChannelMessage>
  /** The first message of their thread, if the agent's session has not been shown it. */
  readonly root?: MessageQuote | undefined
}

/** By thread and session key: the agent's session that knows how the thread began. */
const knowsRoot = keyspace("thread-root", Schema.String, { ttlMs: days(30) })

const isQuote = Schema.is(MessageQuote)

export const lacksQuote = (message: ChannelMessage): boolean => replyToId(message) !== undefined && !quoteOf(message)

const withQuote = (message: ChannelMessage, quote: MessageQuote): ChannelMessage => ({
  ...message,
  relation: { ...message.relation, kind: "reply", quote }
})

export const fetchQuotes: (run: Run, records: Records) => Effect.Effect<Quoted, StoreError> = Effect.fnUntraced(
  function* (run, records) {
    const { filter } = run.services
    const { channel } = run.transport
    const given = records.map(({ message }) => message)
    const fetchQuote = channel.adapter.receive?.((receive) => receive.fetchQuote)
    const completed = (
      find: (message: ChannelMessage, id: string) => Effect.Effect<MessageQuote | undefined, StoreError>
    ) =>
      Effect.forEach(
        given,
        (message) =>
          lacksQuote(message)
            ? Effect.map(find(message, replyToId(message) ?? ""), (quote) =>
                quote ? withQuote(message, quote) : message
              )
            : Effect.succeed(message),
        { concurrency: 4 }
      )
    if (fetchQuote === undefined)
      return {
        messages: yield* completed((reply, id) =>
          retryWhileUnavailable(storedQuote(run.services.state, reply, id, run.head.sessionKey))
        )
      }

    // The host's filters see a fetched quote as they would have seen it had the event carried it.
    const fetch = (message: ChannelMessage, wanted: QuoteRequest) =>
      callTwice(channel, `the message ${wanted.id}`, () => fetchQuote(message, wanted)).pipe(
        Effect.flatMap((quote) =>
          isQuote(quote) ? filter(channel, withQuote(message, quote)) : Effect.succeed(undefined)
        ),
        Effect.match({ onSuccess: (filtered) => filtered && quoteOf(filtered), onFailure: () => undefined })
      )
    const messages = yield* completed((reply, id) => fetch(reply, { kind: "reply", id }))

    const { message, sessionKey, answerAs } = run.head
    const { threadId } = message.target
    if (threadId === undefined || answerAs || records[0].id !== run.head.id) return { messages }
    const key = `${conversationKey(channel.name, message.target)} ${sessionKey}`
    const { sessionId = "" } = run
    if ((yield* retryWhileUnavailable(run.services.state.read(knowsRoot, key))) === sessionId) return { messages }
    run.onAnswered.push((tx) => tx.write(knowsRoot, key, sessionId))
    const isInPrompt = messages.some((each) => each.id === threadId || (replyToId(each) === threadId && quoteOf(each)))
    return { messages, root: isInPrompt ? undefined : yield* fetch(message, { kind: "root", id: threadId }) }
  }
)
