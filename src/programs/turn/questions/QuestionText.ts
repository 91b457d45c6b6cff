/** How a question is shown. Whoever decides an approval must be able to read all of it, exactly as it is. */

import type { MessageCapabilities } from "../../../schema/Capabilities.js"
import { type ChannelMessage, isRoomish, type MessageButton, type OutboundAttachment } from "../../../schema/Message.js"
import { type Asks, listMark } from "../../../schema/Question.js"
import { withFenceClosed } from "../../../schema/text/Blocks.js"
import { fence } from "../../../schema/text/Fence.js"
import { literalMarkdown } from "../../../schema/text/MarkdownSyntax.js"
import { oneLine, shortened } from "../../../schema/text/Plain.js"
import { spellOut } from "../../../schema/text/Unseen.js"
import { phrase, type Wording } from "../../../schema/Words.js"

/** A longer request goes as a file, where the chat takes files. */
const longestInChat = 3000

/** A longer list of options has no buttons, since some platforms allow no more. */
const mostButtons = 10

/** A question's own part of each message that shows it. */
export interface Shown {
  readonly markdown: string
  readonly attachments?: ReadonlyArray<OutboundAttachment>
}

/** The request is in a code block, so that no sign in it is read as markup. */
const approvalShown = (
  wording: Wording,
  request: string,
  code: string,
  { attachments: files }: MessageCapabilities
): Shown => {
  const lead = phrase(wording, "agentAsks")
  const whole = spellOut(request)
  const bytes = Buffer.from(whole)
  const takesFile = files?.upload && !files.imagesOnly && bytes.length <= (files.maxBytes ?? Number.POSITIVE_INFINITY)
  if (whole.length <= longestInChat || !takesFile) return { markdown: `${lead}\n\n${fence(whole, "")}` }
  const name = `request-${code}.txt`
  const rest = phrase(wording, "readWholeRequest", { length: whole.length, file: name })
  return {
    markdown: `${lead}\n\n${fence(shortened(whole, 1000), "")}\n\n${rest}`,
    attachments: [{ kind: "file", name, mimeType: "text/plain", bytes }]
  }
}

/** `text` is the request of an approval, and the agent's own Markdown for any other question. */
export const questionShown = (
  wording: Wording,
  text: string,
  asks: Asks,
  code: string,
  capabilities: MessageCapabilities
): Shown => {
  if (asks.kind === "approval") return approvalShown(wording, text, code, capabilities)
  const options = asks.kind === "choice" ? asks.options : []
  const list = options.map((label, index) => `${listMark(options, index)} ${literalMarkdown(label, true)}`).join("\n")
  return { markdown: `${withFenceClosed(text)}\n\n${list}`.trimEnd() }
}

export const buttonsFor = (wording: Wording, asks: Asks, code: string): ReadonlyArray<MessageButton> | undefined => {
  if (asks.kind === "approval")
    return [
      { label: phrase(wording, "approveButton"), command: `/approve ${code}`, style: "primary" },
      { label: phrase(wording, "denyButton"), command: `/deny ${code}`, style: "danger" },
      ...(asks.toolKind
        ? [{ label: phrase(wording, "approveSessionButton"), command: `/approve ${code} session` }]
        : [])
    ]
  if (asks.kind === "text" || asks.multiple || asks.options.length > mostButtons) return undefined
  return asks.options.map((label, index) => ({ label: shortened(label, 39), command: `/answer ${code} #${index + 1}` }))
}

/** Tells an operator whose turn an approval from another chat belongs to. */
export const askedIn = (wording: Wording, { sender, target }: ChannelMessage): string => {
  const literal = (text: string) => literalMarkdown(shortened(oneLine(text), 64), false)
  const place = isRoomish(target)
    ? phrase(wording, "inRoom", { room: literal(target.label ?? target.id) })
    : phrase(wording, "inDirectChat")
  if (sender === undefined) return phrase(wording, "forTrigger", { place })
  const who = sender.name ? `${literal(sender.name)} (${literal(sender.id)})` : literal(sender.id)
  return phrase(wording, "forPerson", { who, place })
}
