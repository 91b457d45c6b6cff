/** A message of the fake Slack's, and what the Web API demands of the arguments that make one. */
import type { AnyChunk, MessageMetadata } from "@slack/web-api"

export type Args = Record<string, string | undefined>
type Block = {
  type: string
  text?: string | { text: string }
  elements?: Array<{ text: { text: string }; value: string }>
}

export interface SlackMessage {
  channel: string
  ts: string
  user: string
  text: string
  thread_ts?: string
  subtype?: string
  bot_id?: string
  blocks?: Array<Block>
  metadata?: MessageMetadata
  files?: Array<{ id: string }>
  attachments?: Array<object>
  edited?: { user: string; ts: string }
  /** What follows is the fake's own, and is not sent. */
  isStreaming?: boolean
  streamMode?: "text" | "chunks"
  wasStopped?: boolean
  cards?: Record<string, { title: string; status: string }>
  reactions?: Set<string>
  pingsCrowd?: boolean
}

export interface SlackFile {
  name?: string
  mimetype?: string
  size: number
  bytes?: Uint8Array
  /** It comes from another organisation, so messages have only its id. */
  isFromConnect?: boolean
  [field: string]: unknown
}

/** An error of the Web API's, which it reports with status 200. */
export class SlackRefusal extends Error {}

export const demand = (condition: unknown, error: string) => {
  if (!condition) throw new SlackRefusal(error)
}

export const parsed = (json: string | undefined) => (json === undefined ? undefined : JSON.parse(json))

/** What a reader sees: the blocks if there are any, or else the text. */
export const shownText = ({ blocks, text }: SlackMessage) =>
  blocks?.length
    ? blocks.map(({ text: words = "" }) => (typeof words === "string" ? words : words.text)).join("")
    : text

export const contentOf = ({ text = "", ...args }: Args) => {
  const blocks: Array<Block> | undefined = parsed(args.blocks)
  const metadata: MessageMetadata | undefined = parsed(args.metadata)
  demand(text || blocks?.length, "no_text")
  demand(!metadata || (/^[\w-]+$/.test(metadata.event_type) && metadata.event_payload), "invalid_metadata_format")
  for (const { type, text: words, elements = [] } of blocks ?? []) {
    demand(
      type !== "markdown" || (typeof words === "string" && words.length > 0 && words.length <= 12_000),
      "invalid_blocks"
    )
    demand(
      elements.length <= 25 && elements.every((each) => each.text.text.length <= 75 && each.value.length <= 2000),
      "invalid_blocks"
    )
  }
  return { text, blocks, metadata }
}

/** A stream takes `markdown_text` or `chunks`, and keeps to whichever it had first. */
export const streamed = ({ text, cards, streamMode }: Partial<SlackMessage>, args: Args) => {
  demand(!(args.markdown_text && args.chunks), "cannot_provide_both_markdown_text_and_chunks")
  const mode = args.chunks ? "chunks" : args.markdown_text ? "text" : streamMode
  demand(mode === (streamMode ?? mode), "streaming_mode_mismatch")
  const next = { text: text + (args.markdown_text ?? ""), cards: { ...cards }, streamMode: mode }
  for (const chunk of (parsed(args.chunks) ?? []) as Array<AnyChunk>) {
    if (chunk.type === "markdown_text") next.text += chunk.text
    else {
      demand(chunk.type === "task_update" && chunk.id && chunk.title?.length <= 256, "invalid_chunks")
      demand(/^(pending|in_progress|complete|error)$/.test(chunk.status), "invalid_chunks")
      next.cards[chunk.id] = { title: chunk.title, status: chunk.status }
    }
  }
  return next
}
