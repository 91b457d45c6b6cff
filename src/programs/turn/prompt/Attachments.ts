import * as Effect from "effect/Effect"
import * as Num from "effect/Number"
import { ChannelError, mayPass } from "../../../schema/Failure.js"
import type { MessageAttachment } from "../../../schema/Message.js"
import type { PromptAttachment } from "../../../schema/Prompt.js"
import { safeFileName } from "../../../schema/text/FileName.js"
import { typeOfBytes } from "../../../schema/text/FileType.js"
import type { OpenChannel } from "../../../services/internal/channels/OpenChannels.js"
import type { LimitValues } from "../../../services/Limits.js"

export interface Downloads {
  readonly files: ReadonlyArray<PromptAttachment>
  /** What each of `files` was fetched by, in the same order. */
  readonly sources: ReadonlyArray<MessageAttachment>
  /** The names of those that could not be fetched. */
  readonly unread: ReadonlyArray<string>
}

export const noDownloads: Downloads = { files: [], sources: [], unread: [] }

/** Fetches `what` from the platform, with a second try after a fault that may pass. A failure is logged. */
export const callTwice = <A>(
  channel: OpenChannel,
  what: string,
  fetch: () => Effect.Effect<A, ChannelError>
): Effect.Effect<A, ChannelError> =>
  channel.call(fetch).pipe(
    Effect.catchIf(mayPass, (error) => Effect.delay(channel.call(fetch), Math.min(30_000, error.retryAfterMs ?? 1000))),
    Effect.tapError((error) => Effect.logWarning(`${channel.name} could not fetch ${what}: ${error.message}`))
  )

/** Fetches the files of admitted messages, and keeps their order. One turn holds at most `maxFiles` of them. */
const download = (
  channel: OpenChannel,
  attachments: ReadonlyArray<MessageAttachment>,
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
  const fetchOne = (attachment: MessageAttachment, index: number) => {
    const { kind, mimeType, caption } = attachment
    const name = safeFileName(attachment.name, `${kind}-${index + 1}`)
    return callTwice(channel, name, () => fetch(attachment, index)).pipe(
      Effect.mapBoth({
        onSuccess: (bytes) => ({
          attachment,
          file: { kind, name, mimeType: mimeType ?? typeOfBytes(bytes), caption, bytes }
        }),
        onFailure: () => name
      })
    )
  }
  return Effect.map(Effect.partition(attachments, fetchOne, { concurrency: 4 }), ([unread, fetched]) => ({
    files: fetched.map(({ file }) => file),
    sources: fetched.map(({ attachment }) => attachment),
    unread
  }))
}

/** Downloads the files of a turn's messages, and counts them as held for as long as `use` runs. */
export type WithFiles = <A, E>(
  channel: OpenChannel,
  attachments: ReadonlyArray<MessageAttachment>,
  use: (downloads: Downloads) => Effect.Effect<A, E>
) => Effect.Effect<A, E>

/** All turns together hold no more bytes than one turn may. A turn whose files do not fit yet waits. */
export const makeWithFiles = ({ attachmentBytes, attachments: maxFiles }: LimitValues): WithFiles => {
  const room = Effect.unsafeMakeSemaphore(attachmentBytes * maxFiles)
  const expectedSize = ({ size = 0 }: MessageAttachment) =>
    size > 0 ? Math.min(Math.ceil(size), attachmentBytes) : attachmentBytes

  return (channel, attachments, use) =>
    Effect.uninterruptibleMask((restore) => {
      if (attachments.length === 0) return restore(use(noDownloads))
      let held = Num.sumAll(attachments.slice(0, maxFiles).map(expectedSize))
      const returnUnused = ({ files }: Downloads) => {
        const unused = Math.max(0, held - Num.sumAll(files.map(({ bytes }) => bytes.length)))
        held -= unused
        return room.release(unused)
      }
      const work = restore(download(channel, attachments, attachmentBytes, maxFiles)).pipe(
        Effect.tap(returnUnused),
        Effect.flatMap((downloads) => restore(use(downloads))),
        Effect.ensuring(Effect.suspend(() => room.release(held)))
      )
      return Effect.zipRight(restore(room.take(held)), work)
    })
}
