/** Gathers all that a turn's messages hold, and tells their sender what could not be had. */

import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import { isFromPerson } from "../../../schema/Inbox.js"
import { type ChannelMessage, type MessageAttachment, quoteOf } from "../../../schema/Message.js"
import { addressOf, answerId } from "../../../schema/Reply.js"
import { couldNotRead } from "../../../schema/Unreadable.js"
import { phrase } from "../../../schema/Words.js"
import { postFor } from "../../../services/internal/receive/Notices.js"
import type { Records, Run } from "../Run.js"
import { type Downloads, noDownloads } from "./Attachments.js"
import { fetchQuotes, lacksQuote, type Quoted } from "./Quotes.js"
import { type Heard, hear } from "./Voice.js"

export type Content = Heard & Downloads

/** Whether the turn has nothing but voice messages that the agent cannot hear. */
export const isAllUnheard = ({ messages, files, unheard }: Content): boolean =>
  unheard.length > 0 &&
  unheard.length === files.length &&
  messages.every(({ body, forwarded }) => !body?.text.trim() && !forwarded?.some(({ text }) => text !== ""))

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
const tellSender = (run: Run, [head]: Records, { messages, unread, unheard }: Content) => {
  const { settings } = run.transport.channel
  const names = [
    ...messages.flatMap(({ unreadable = [] }) => unreadable),
    ...unread.map((name) => phrase(settings, "namedFile", { name }))
  ]
  const { services } = run
  const aboutVoice = services.transcriber.transcribe
    ? phrase(settings, "voiceNotMadeOut")
    : phrase(settings, "cannotListen")
  const text = [names.length > 0 && couldNotRead(settings, names), unheard.length > 0 && aboutVoice]
    .filter(Boolean)
    .join(" ")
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

/** The files count as held for as long as `use` runs. `records` are the run's own, unless they are to join it. */
export const withContent = <A, E>(
  run: Run,
  use: (content: Content) => Effect.Effect<A, E>,
  records: Records = run.records
): Effect.Effect<A, E | StoreError> => {
  const messages = records.map(({ message }) => message)
  // An agent that has worked on through a restart got these from the last gateway.
  const isGiven = run.beginning === "take_up" && records === run.records
  if (isGiven || messages.every(isOnlyWords)) return use({ messages, unheard: [], ...noDownloads })
  return Effect.flatMap(fetchQuotes(run, records), (quoted) =>
    run.services.withFiles(run.transport.channel, filesOf(quoted), (downloads) =>
      Effect.map(hear(run, records, quoted, downloads), (heard) => ({ ...heard, ...downloads })).pipe(
        Effect.tap((content) => tellSender(run, records, content)),
        Effect.flatMap(use)
      )
    )
  )
}
