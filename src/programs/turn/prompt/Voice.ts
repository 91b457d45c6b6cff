/** Turns a turn's voice messages into words, and finds those that reach the agent in no form that it can use. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { describe } from "../../../schema/Failure.js"
import { type ChannelMessage, type MessageAttachment, type MessageQuote, quoteOf } from "../../../schema/Message.js"
import type { PromptAttachment } from "../../../schema/Prompt.js"
import { logScrubbed } from "../../../services/Secrets.js"
import type { Records, Run } from "../Run.js"
import type { Downloads } from "./Attachments.js"
import type { Quoted } from "./Quotes.js"

export interface Heard extends Quoted {
  /** The voice messages that have no transcript, if the agent cannot hear. */
  readonly unheard: ReadonlyArray<PromptAttachment>
}

const keyOf = ({ ref, url, name }: MessageAttachment) => ref ?? url ?? name

const withTranscripts = ({ messages, root }: Quoted, transcripts: ReadonlyMap<string | undefined, string>): Quoted => {
  const filled = <A extends ChannelMessage | MessageQuote>(holder: A): A => ({
    ...holder,
    attachments: holder.attachments?.map((file) => ({
      ...file,
      transcript: file.transcript || transcripts.get(keyOf(file))
    }))
  })
  const withQuote = (message: ChannelMessage): ChannelMessage => {
    const quote = quoteOf(message)
    return quote ? { ...message, relation: { ...message.relation, kind: "reply", quote: filled(quote) } } : message
  }
  return { messages: messages.map((message) => withQuote(filled(message))), root: root && filled(root) }
}

/** Empty if there are none. The host's filters see them as they would have seen a transcript of the platform's. */
const wordsIn = Effect.fnUntraced(
  function* (run: Run, message: ChannelMessage, file: PromptAttachment, source: MessageAttachment) {
    const { transcriber, filter, limits } = run.services
    const words = transcriber.transcribe ? yield* transcriber.transcribe(file) : ""
    const transcript = words.trim().slice(0, limits.messageLength)
    if (transcript === "") return ""
    const filtered = yield* filter(run.transport.channel, {
      ...message,
      attachments: [{ ...source, transcript }]
    })
    return filtered?.attachments?.[0]?.transcript ?? ""
  },
  Effect.catchAllCause((cause) =>
    Effect.as(logScrubbed(`A voice message could not be transcribed: ${describe(Cause.squash(cause))}`), "")
  )
)

export const hear = Effect.fnUntraced(function* (
  run: Run,
  records: Records,
  quoted: Quoted,
  { files, sources }: Downloads
): Effect.fn.Return<Heard> {
  const voices = files.flatMap((file, index) => {
    const source = sources[index]
    return source?.kind === "voice" && !source.transcript ? [{ file, source }] : []
  })
  if (voices.length === 0) return { ...quoted, unheard: [] }
  const transcripts = new Map<string | undefined, string>()
  const unheard: Array<PromptAttachment> = []
  const session = { channel: run.head.channel, sessionId: run.sessionId ?? "" }
  for (const { file, source } of voices) {
    const words = yield* wordsIn(run, records[0].message, file, source)
    if (words !== "") transcripts.set(keyOf(source), words)
    else if (run.agent.canHear && !(yield* run.agent.canHear(session, file))) unheard.push(file)
  }
  return { ...withTranscripts(quoted, transcripts), unheard }
})
