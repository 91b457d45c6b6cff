import * as Effect from "effect/Effect"
import * as Num from "effect/Number"
import { ChannelError } from "../../schema/Failure.js"
import { safeFileName } from "../../schema/FileName.js"
import type { ChannelMessage, MessageAttachment } from "../../schema/Message.js"
import type { PromptAttachment } from "../../services/Agent.js"
import type { OpenChannel } from "../../services/internal/OpenChannels.js"
import type { LimitValues } from "../../services/Limits.js"

export interface Downloads {
  readonly files: ReadonlyArray<PromptAttachment>
  /** The names of those that could not be fetched. */
  readonly unread: ReadonlyArray<string>
}

export const noDownloads: Downloads = { files: [], unread: [] }

const mayPass = ({ kind }: ChannelError) => kind === "transient" || kind === "unknown" || kind === "rate_limit"

/** Fetches the files of admitted messages, and keeps their order. One turn holds at most `maxFiles` of them. */
const download = (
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

/** Downloads the files of a turn's messages, and counts them as held for as long as `use` runs. */
export type WithFiles = <A, E>(
  channel: OpenChannel,
  messages: ReadonlyArray<ChannelMessage>,
  use: (downloads: Downloads) => Effect.Effect<A, E>
) => Effect.Effect<A, E>

/** All turns together hold no more bytes than one turn may. A turn whose files do not fit yet waits. */
export const makeWithFiles = ({ attachmentBytes, attachments: maxFiles }: LimitValues): WithFiles => {
  const room = Effect.unsafeMakeSemaphore(attachmentBytes * maxFiles)
  const expectedSize = ({ size = 0 }: MessageAttachment) =>
    size > 0 ? Math.min(Math.ceil(size), attachmentBytes) : attachmentBytes

  return (channel, messages, use) =>
    Effect.uninterruptibleMask((restore) => {
      const announced = messages.flatMap(({ attachments = [] }) => attachments).slice(0, maxFiles)
      let held = Num.sumAll(announced.map(expectedSize))
      const returnUnused = ({ files }: Downloads) => {
        const unused = Math.max(0, held - Num.sumAll(files.map(({ bytes }) => bytes.length)))
        held -= unused
        return room.release(unused)
      }
      const work = restore(download(channel, messages, attachmentBytes, maxFiles)).pipe(
        Effect.tap(returnUnused),
        Effect.flatMap((downloads) => restore(use(downloads))),
        Effect.ensuring(Effect.suspend(() => room.release(held)))
      )
      return Effect.zipRight(restore(room.take(held)), work)
    })
}
