import { textWithForwards } from "../../../schema/inbound/Forward.js"
import {
  type ChannelMessage,
  type MessageActor,
  type MessageAttachment,
  type MessageQuote,
  quoteOf,
  replyToId
} from "../../../schema/Message.js"
import type { Prompt } from "../../../schema/Prompt.js"
import { lineBreak, oneLine, shortened } from "../../../schema/text/Plain.js"
import { namesOf } from "../../../schema/Unreadable.js"
import type { Remark } from "../../../services/internal/conversations/Remarks.js"

export interface PromptSources {
  readonly preamble: string | undefined
  /** What was said before, in a session that the agent has lost. */
  readonly earlier: ReadonlyArray<Pick<Remark, "speaker" | "text">>
  readonly remarks: ReadonlyArray<Pick<Remark, "speaker" | "text" | "paused">>
  readonly messages: ReadonlyArray<ChannelMessage>
  /** The first message of their thread. */
  readonly root?: MessageQuote | undefined
  /** Several people may speak in this session, so each message says who did. */
  readonly isShared: boolean
  readonly unreadFiles: ReadonlyArray<string>
}

const nameOf = (name: string) => shortened(oneLine(name).replace(/[[\]]/g, ""), 64) || "someone"

/** Only the gateway starts a line at the margin, so no name or message can pass for another speaker. */
const spoken = (name: string, text: string) => `[${nameOf(name)}]: ${text.replace(lineBreak, "\n  ")}`

/** Text with its speaker's name, for a session that several people share. */
export const saidBy = (sender: MessageActor | undefined, text: string): string =>
  spoken(sender?.name ?? sender?.id ?? "", text)

const paragraphs = (...texts: ReadonlyArray<string | undefined>) => texts.filter(Boolean).join("\n\n")

const longestQuote = 4000

const transcriptsOf = (files: ReadonlyArray<MessageAttachment> = []) =>
  files.flatMap(({ transcript }) => (transcript ? [`(The voice message says: "${oneLine(transcript)}")`] : []))

/** Someone else's words stay on one line and inside their marks, so that they cannot pass for the sender's. */
const quotation = ({ senderName, text, attachments = [] }: MessageQuote) => {
  const line = oneLine([text, ...transcriptsOf(attachments)].join(" "))
  const words = JSON.stringify(shortened(line, longestQuote))
  const files = attachments.length === 1 ? "a file that is attached" : `${attachments.length} files that are attached`
  return `${nameOf(senderName ?? "")}: ${words}${attachments.length > 0 ? `, with ${files}` : ""}`
}

const leadOf = (message: ChannelMessage): string => {
  const quote = quoteOf(message)
  const correction = message.edited ? "(correcting an earlier message, which now reads) " : ""
  if (quote?.text || quote?.attachments?.length) return `${correction}(quoting ${quotation(quote)}) `
  return replyToId(message) ? `${correction}(replying to an earlier message) ` : correction
}

/** All that one message says. For a plain one, that is exactly its text. */
const wordsOf = (message: ChannelMessage): string => {
  const { attachments, unreadable } = message
  const own = leadOf(message) + textWithForwards(message)
  if (!attachments && !unreadable) return own
  const unread = unreadable?.length ? `(It also has what could not be read: ${namesOf(unreadable)}.)` : undefined
  return paragraphs(own, ...transcriptsOf(attachments), unread)
}

const sinceLastTurn = "Said in this conversation since your last turn, for context:"
const afterPause = "A person took this conversation over for a while. Said since your last turn, for context:"

const section = (title: string, remarks: PromptSources["remarks"]) =>
  remarks.length === 0
    ? undefined
    : [
        title,
        ...remarks.map(({ speaker, text, paused }) =>
          speaker === undefined
            ? `(${paused ? "sent in your place" : "you"}): ${text.replace(lineBreak, "\n  ")}`
            : spoken(speaker, text)
        )
      ].join("\n")

/** In a direct chat with nothing else to say, the text is exactly the user's. */
export const promptText = (sources: PromptSources): Pick<Prompt, "text" | "parts"> => {
  const { preamble: instructions, earlier, remarks, messages, root, isShared, unreadFiles } = sources
  const said = messages.map((message) => ({ id: message.id, sender: message.sender, text: wordsOf(message) }))
  const context =
    paragraphs(
      section("Your earlier session was lost. It ended with:", earlier),
      root && `This thread began with ${quotation(root)}`,
      section(remarks.some(({ paused }) => paused) ? afterPause : sinceLastTurn, remarks)
    ) || undefined
  const text = paragraphs(
    instructions,
    context,
    ...said.map(({ sender, text }) => (isShared ? saidBy(sender, text) : text)),
    ...unreadFiles.map((name) => `(The attached file ${name} could not be read.)`)
  )
  return { text, parts: { instructions, context, messages: said } }
}
