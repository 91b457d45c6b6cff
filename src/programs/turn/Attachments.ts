import * as Effect from "effect/Effect"
import { ChannelError } from "../../schema/Failure.js"
import type { ChannelMessage, MessageAttachment } from "../../schema/Message.js"
import type { OpenChannel } from "../../services/Adapters.js"
import type { PromptAttachment } from "../../services/Agent.js"

/** A name with no folder in it, no leading dot or dash, and nothing that a shell or a prompt would read. */
export const safeFileName = (name: string | undefined, fallback: string): string =>
  Array.from((name?.split(/[/\\]/).at(-1) ?? "").slice(-1000).replace(/[^\p{L}\p{N}._-]+/gu, "_"))
    .slice(-60)
    .join("")
    .replace(/^[._-]+/, "") || fallback

export interface Downloads {
  readonly files: ReadonlyArray<PromptAttachment>
  /** The names of those that could not be fetched. */
  readonly unread: ReadonlyArray<string>
}

export const noDownloads: Downloads = { files: [], unread: [] }

const mayPass = ({ kind }: ChannelError) => kind === "transient" || kind === "unknown" || kind === "rate_limit"

/** Fetches the files of admitted messages, and keeps their order. One turn holds at most `maxFiles` of them. */
export const download = (
  channel: OpenChannel,
  messages: ReadonlyArray<ChannelMessage>,
  maxBytes: number,
  maxFiles: number
): Effect.Effect<Downloads> => {
  const fetch = (attachment: MessageAttachment, index: number) =>
    Effect.filterOrFail(
      (index < maxFiles
        ? channel.adapter.receive?.((receive) => receive.download?.(attachment, maxBytes))
        : undefined) ?? Effect.fail(new ChannelError({ kind: "invalid_payload", message: "It cannot be fetched" })),
      (bytes) => bytes.length <= maxBytes,
      () => new ChannelError({ kind: "invalid_payload", message: "It is too large" })
    )
  const attachments = messages.flatMap(({ attachments = [], albumId, body }) =>
    attachments.map((attachment) => ({
      ...attachment,
      caption: attachment.caption ?? ((albumId && body?.text) || undefined)
    }))
  )
  const fetchOne = (attachment: MessageAttachment, index: number) => {
    const { kind, mimeType = "application/octet-stream", caption } = attachment
    const name = safeFileName(attachment.name, `${kind}-${index + 1}`)
    const once = channel.call(() => fetch(attachment, index))
    return once.pipe(
      Effect.catchIf(mayPass, (error) => Effect.delay(once, Math.min(30_000, error.retryAfterMs ?? 1000))),
      Effect.tapError((error) => Effect.logWarning(`${channel.name} could not fetch ${name}: ${error.message}`)),
      Effect.mapBoth({
        onSuccess: (bytes): PromptAttachment => ({ kind, name, mimeType, caption, bytes }),
        onFailure: () => name
      })
    )
  }
  return Effect.map(Effect.partition(attachments, fetchOne, { concurrency: 4 }), ([unread, files]) => ({
    files,
    unread
  }))
}
