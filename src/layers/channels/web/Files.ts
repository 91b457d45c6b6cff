/** The pane's files. A person's wait in the store until the turn fetches them, and the agent's are served as links. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  attachmentKind,
  ChannelError,
  type ChannelHost,
  type MessageAttachment,
  type UnitContext
} from "../../../channel-message.js"
import type { LineFile } from "./Transcript.js"

export const Upload = Schema.Struct({
  name: Schema.String.pipe(Schema.maxLength(255)),
  mimeType: Schema.String.pipe(Schema.maxLength(255)),
  base64: Schema.String
})
export type Upload = typeof Upload.Type

/** Long enough for an operator to retry a turn that has failed. */
const keptMs = 7 * 86_400_000

/** The page knows where the webhook is, so a link is made for a made-up address and only its path is kept. */
const anywhere = "http://pane.invalid"

export interface Files {
  readonly attachmentsOf: (messageId: string, uploads: ReadonlyArray<Upload>) => ReadonlyArray<MessageAttachment>
  readonly keep: (messageId: string, uploads: ReadonlyArray<Upload>) => Effect.Effect<void, ChannelError>
  readonly download: (attachment: MessageAttachment, maxBytes: number) => Effect.Effect<Uint8Array, ChannelError>
  readonly link: (ctx: UnitContext, attachment: MessageAttachment) => Effect.Effect<LineFile, ChannelError>
}

export const makeFiles = (host: ChannelHost, chatId: string): Files => {
  // With its chat's id in its key, a file is erased when that chat is.
  const keyOf = (messageId: string, index: number) => `file/${chatId}/${messageId}/${index}`
  return {
    attachmentsOf: (messageId, uploads) =>
      uploads.map(({ name, mimeType, base64 }, index) => ({
        kind: attachmentKind(mimeType),
        name,
        mimeType: mimeType || undefined,
        size: Buffer.byteLength(base64, "base64"),
        ref: keyOf(messageId, index)
      })),
    keep: (messageId, uploads) =>
      Effect.forEach(uploads, ({ base64 }, index) => host.store.set(keyOf(messageId, index), base64, keptMs), {
        discard: true
      }),
    download: Effect.fnUntraced(function* ({ ref = "", size = 0 }, maxBytes) {
      if (size > maxBytes)
        return yield* new ChannelError({ kind: "invalid_payload", message: `It is larger than ${maxBytes} bytes` })
      const base64 = yield* host.store.get(ref)
      if (base64 === undefined) return yield* new ChannelError({ kind: "not_found", message: "It is no longer kept" })
      return Buffer.from(base64, "base64")
    }),
    link: (ctx, attachment) =>
      Effect.map(host.linkTo(ctx, attachment, anywhere), (url) => ({
        name: attachment.name ?? attachment.kind,
        mimeType: attachment.mimeType,
        path: url.slice(anywhere.length)
      }))
  }
}
