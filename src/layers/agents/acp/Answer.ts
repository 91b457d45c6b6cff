import { basename } from "node:path"
import * as Effect from "effect/Effect"
import { mimes } from "mrmime"
import type { ToolCallEvent } from "../../../schema/Events.js"
import type { OutboundAttachment } from "../../../schema/Message.js"
import { withoutMarker } from "../../../schema/text/Silence.js"
import { phrase, type Wording } from "../../../schema/Words.js"
import type { AgentEvent } from "../../../services/Turn.js"
import { contentFault, FileRefused, type FileRules, kindOf, readAgentFile } from "../AgentFile.js"
import type { Asides } from "./Asides.js"
import type { Content, ToolReport } from "./Incoming.js"
import { makeMediaLines, type Piece } from "./MediaLines.js"

export interface AnswerRules extends FileRules {
  readonly maxFiles: number
}

/** Turns one prompt's updates into events. */
export interface Answer {
  readonly content: (content: Content, messageId: string | undefined) => Effect.Effect<void>
  /** Reports a tool call if it is new or has changed, and returns how it stands. */
  readonly toolCall: (update: ToolReport) => Effect.Effect<ToolCallEvent>
  /** The latest value of each field that the agent has reported of a call that has not ended. */
  readonly reported: (toolCallId: string) => ToolReport | undefined
  /** Reports what was still held back. `isFinished` is false if the agent was cut short. */
  readonly end: (isFinished: boolean) => Effect.Effect<void>
  /** Adds a paragraph of the gateway's own. */
  readonly note: (text: string) => Effect.Effect<void>
  /** Whether there has been any text, file or tool call. */
  readonly hasOutput: () => boolean
  /** Whether the last message is nothing but the marker for silence. */
  readonly endsInSilence: () => boolean
}

const maxToolCalls = 1000
/** A message that is longer than this is more than a marker. */
const longestSilence = 200
const isWebAddress = (text: string) => /^https?:\/\/\S+$/.test(text)
const extensionOf = (mimeType: string) => Object.keys(mimes).find((key) => mimes[key] === mimeType) ?? "bin"

export const makeAnswer = (
  emit: (event: AgentEvent) => Effect.Effect<void>,
  rules: AnswerRules,
  asides: Asides,
  wording: Wording
): Answer => {
  const lines = makeMediaLines()
  const toolCalls = new Map<string, ToolCallEvent>()
  const reports = new Map<string, ToolReport>()
  const named = new Set<string>()
  let files = 0
  let ending = ""
  let breakDue = false
  let hasText = false
  let messageId: string | undefined
  /** The start of the last message that had any text. */
  let lastMessage = ""

  const say = (chunk: string): Effect.Effect<void> => {
    let text = chunk
    if (breakDue && ending !== "") {
      if (chunk.trim() === "") return Effect.void
      text = (ending === "\n\n" ? "" : ending.endsWith("\n") ? "\n" : "\n\n") + chunk.replace(/^\s*\n/, "")
    }
    if (breakDue) lastMessage = ""
    if (lastMessage.length <= longestSilence) lastMessage += text
    hasText ||= /\S/.test(text)
    breakDue = false
    ending = (ending + text.slice(-2)).slice(-2)
    return text === "" ? Effect.void : emit({ type: "text", text })
  }

  const paragraph = (text: string) =>
    Effect.suspend(() => {
      breakDue = true
      const said = say(text)
      breakDue = true
      return said
    })

  const attach = (source: string, file: Effect.Effect<OutboundAttachment, FileRefused>): Effect.Effect<void> =>
    Effect.matchEffect(
      files < rules.maxFiles ? file : new FileRefused({ message: `an answer holds at most ${rules.maxFiles} files` }),
      {
        onSuccess: (attachment) => {
          files += 1
          return emit({ type: "media", attachment })
        },
        onFailure: ({ message }) =>
          Effect.logWarning(`The agent's file ${JSON.stringify(source)} was not sent: ${message}`).pipe(
            Effect.zipRight(paragraph(phrase(wording, "agentsFileNotSent", { reason: message })))
          )
      }
    )

  // An address goes to the chat as a link, so that nothing fetches it on the agent's word.
  const attachNamed = (name: string): Effect.Effect<void> => {
    if (named.has(name)) return Effect.void
    if (named.size < rules.maxFiles) named.add(name)
    return isWebAddress(name) ? paragraph(name) : attach(name, readAgentFile(name, rules))
  }

  const attachInline = (bytes: Buffer, mimeType: string, uri?: string) => {
    const name = basename(uri ?? "") || `${kindOf(mimeType)}.${extensionOf(mimeType)}`
    const fault = contentFault(bytes, rules)
    return fault
      ? attach(name, new FileRefused({ message: fault }))
      : attach(name, Effect.succeed({ kind: kindOf(mimeType), name, mimeType, bytes }))
  }

  const report = (pieces: ReadonlyArray<Piece>) =>
    Effect.forEach(pieces, (piece) => ("text" in piece ? say(piece.text) : attachNamed(piece.media)), { discard: true })

  const endMessage = Effect.fnUntraced(function* (isFinished: boolean) {
    yield* report([...lines.push(asides.end(isFinished)), ...lines.flush()])
    breakDue = true
  })

  const reportBlock = (block: Content): Effect.Effect<void> => {
    switch (block.type) {
      case "text":
        return report(lines.push(asides.push(block.text)))
      case "image":
      case "audio":
        return attachInline(Buffer.from(block.data, "base64"), block.mimeType)
      case "resource_link":
        return attachNamed(block.uri)
      case "resource": {
        const { resource } = block
        return "text" in resource
          ? attachInline(Buffer.from(resource.text), resource.mimeType ?? "text/plain", resource.uri)
          : attachInline(
              Buffer.from(resource.blob, "base64"),
              resource.mimeType ?? "application/octet-stream",
              resource.uri
            )
      }
    }
  }

  const content: Answer["content"] = (block, id) => {
    const isNext = id !== undefined && messageId !== undefined && id !== messageId
    messageId = id ?? messageId
    return isNext ? Effect.flatMap(endMessage(false), () => reportBlock(block)) : reportBlock(block)
  }

  const toolCall: Answer["toolCall"] = Effect.fnUntraced(function* (update) {
    const known = toolCalls.get(update.toolCallId)
    const call: ToolCallEvent = {
      toolCallId: update.toolCallId,
      title: update.title || known?.title || "Tool call",
      kind: update.kind ?? known?.kind,
      status: update.status ?? known?.status ?? "pending"
    }
    // Only a new call breaks the text: an earlier one may finish in the middle of a sentence.
    if (known === undefined) yield* endMessage(false)
    toolCalls.set(call.toolCallId, call)
    const earlier = reports.get(call.toolCallId)
    if (call.status === "completed" || call.status === "failed") reports.delete(call.toolCallId)
    else reports.set(call.toolCallId, { ...earlier, ...update, rawInput: update.rawInput ?? earlier?.rawInput })
    const [oldest] = toolCalls.keys()
    if (oldest !== undefined && toolCalls.size > maxToolCalls) {
      toolCalls.delete(oldest)
      reports.delete(oldest)
    }
    if (known?.status !== call.status || known.title !== call.title || known.kind !== call.kind)
      yield* emit({ type: "tool_call", toolCall: call })
    return call
  })

  return {
    content,
    toolCall,
    reported: (id) => reports.get(id),
    end: endMessage,
    note: paragraph,
    hasOutput: () => hasText || files > 0 || toolCalls.size > 0,
    endsInSilence: () =>
      lastMessage.length <= longestSilence && lastMessage.trim() !== "" && withoutMarker(lastMessage) === ""
  }
}
