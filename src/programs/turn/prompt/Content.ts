/** Gathers all that a turn's messages hold, and tells their sender what could not be had. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import { addressOf, answerId, isFromPerson } from "../../../schema/Inbox.js"
import { type ChannelMessage, type MessageAttachment, quoteOf } from "../../../schema/Message.js"
import { couldNotRead } from "../../../schema/Unreadable.js"
import { Acceptor } from "../../../services/internal/receive/Accept.js"
import { postFor } from "../../../services/internal/receive/Notices.js"
import { Limits } from "../../../services/Limits.js"
import { Transcriber } from "../../../services/Transcriber.js"
import type { Records, Run } from "../Run.js"
import { type Downloads, makeWithFiles, noDownloads } from "./Attachments.js"
import { fetchQuotes, lacksQuote, type Quoted } from "./Quotes.js"
import { type Heard, makeHear } from "./Voice.js"

export type Content = Heard & Downloads

/** Whether the turn has nothing but voice messages that the agent cannot hear. */
export const isAllUnheard = ({ messages, files, unheard }: Content): boolean =>
  unheard.length > 0 &&
  unheard.length === files.length &&
  messages.every(({ body, forwarded }) => !body?.text.trim() && !forwarded?.some(({ text }) => text !== ""))

/** Its files count as held for as long as `use` runs. `records` are the run's own, unless they are to join it. */
export type WithContent = <A, E>(
  run: Run,
  use: (content: Content) => Effect.Effect<A, E>,
  records?: Records
) => Effect.Effect<A, E | StoreError>

const isOnlyWords = (message: ChannelMessage) =>
  !message.attachments?.length &&
  !message.unreadable?.length &&
  !quoteOf(message)?.attachments?.length &&
  !lacksQuote(message) &&
  message.target.threadId === undefined

/** The sender's own files come first, so that they are the ones that fit. */
const filesOf = ({ messages, root }: Quoted): ReadonlyArray<MessageAttachment> => [
  ...messages.flatMap(({ attachments = [], albumId, body }) =>
    attachments.map((file) => ({ ...file, caption: file.caption ?? ((albumId && body?.text) || undefined) }))
  ),
  // A quoted file's caption is in the quote, and must not pass for the sender's words.
  ...[...messages.map(quoteOf), root].flatMap((quote) =>
    (quote?.attachments ?? []).map((file) => ({ ...file, caption: undefined }))
  )
]

/** The notice has one id in every run of the turn, and so is posted once. */
const tellSender = (run: Run, [head]: Records, { messages, unread, unheard }: Content, aboutVoice: string) => {
  const names = [...messages.flatMap(({ unreadable = [] }) => unreadable), ...unread.map((name) => `the file ${name}`)]
  const { services } = run
  const text = [names.length > 0 && couldNotRead(names), unheard.length > 0 && aboutVoice].filter(Boolean).join(" ")
  if (text === "" || !isFromPerson(head)) return Effect.void
  const id = `${answerId(head)}/unread`
  const body = { text, format: "plain" } as const
  return run.commit(
    Effect.fnUntraced(function* (tx, compose) {
      if ((yield* services.state.outbox.get(id)) === undefined)
        postFor(tx, services.outbox, head, yield* compose({ ...addressOf(head), body }, id))
      return (record) => record
    })
  )
}

export const makeWithContent: Effect.Effect<WithContent, never, Acceptor | Transcriber> = Effect.gen(function* () {
  const { filter } = yield* Acceptor
  const withFiles = makeWithFiles(yield* Limits)
  const transcriber = yield* Transcriber
  const hear = makeHear(transcriber, filter)
  const aboutVoice = () =>
    transcriber.transcribe
      ? "I could not make out the voice message. Please say it again, or write it."
      : "I cannot listen to voice messages. Please write instead."
  return (run, use, records = run.records) => {
    const messages = records.map(({ message }) => message)
    // An agent that has worked on through a restart got these from the last gateway.
    const isGiven = run.beginning === "take_up" && records === run.records
    if (isGiven || messages.every(isOnlyWords)) return use({ messages, unheard: [], ...noDownloads })
    return Effect.flatMap(fetchQuotes(run, records, filter), (quoted) =>
      withFiles(run.transport.channel, filesOf(quoted), (downloads) =>
        Effect.map(hear(run, records, quoted, downloads), (heard) => ({ ...heard, ...downloads })).pipe(
          Effect.tap((content) => tellSender(run, records, content, aboutVoice())),
          Effect.flatMap(use)
        )
      )
    )
  }
})
