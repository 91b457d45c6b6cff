import * as Effect from "effect/Effect"
import type { BatchAtomicity, RenderedMessageBatch } from "../../schema/Batch.js"
import { ChannelError } from "../../schema/Failure.js"
import type { ChannelMessage, MessageAttachment, OutboundAttachment, OutboundMessage } from "../../schema/Message.js"
import type { OpenChannel } from "../Adapters.js"
import type { LimitValues } from "../Limits.js"

/** A message that is ready to be stored: rendered, or with the reason why it could not be. */
export interface Composed {
  readonly message: ChannelMessage
  readonly batch: RenderedMessageBatch | ChannelError
  readonly blobs: ReadonlyMap<string, Uint8Array>
}

const invalid = (message: string) => new ChannelError({ kind: "invalid_payload", message })

/** The limit that a message is over, if any. */
export const overLimit = ({ body, attachments = [] }: OutboundMessage, limits: LimitValues): string | undefined => {
  const length = body?.text.length ?? 0
  if (length > limits.answerLength) return `The text has ${length} characters, and the limit is ${limits.answerLength}`
  if (attachments.length > limits.attachments)
    return `There are ${attachments.length} files, and the limit is ${limits.attachments}`
  const large = attachments.find((file) => "bytes" in file && file.bytes.length > limits.attachmentBytes)
  return large && `The file ${large.name ?? ""} is over the limit of ${limits.attachmentBytes} bytes`
}

export const renderBatch = (
  channel: OpenChannel,
  message: ChannelMessage,
  atomicity: BatchAtomicity,
  limits: LimitValues
): Effect.Effect<RenderedMessageBatch | ChannelError> =>
  Effect.matchCause(
    Effect.suspend(() => channel.adapter.render.units(message)),
    {
      onFailure: (cause) => invalid(`The message cannot be rendered: ${channel.classify(cause).message}`),
      onSuccess: (units) => {
        if (units.length === 0) return invalid("The message is empty")
        if (units.length > limits.parts)
          return invalid(`It would take ${units.length} messages, and the limit is ${limits.parts}`)
        return { units, atomicity, idempotencyKey: message.id }
      }
    }
  )

const noBlobs: Composed["blobs"] = new Map()

/** The message as it is stored: with no secret in its text, and with its files' bytes set apart. */
export const toStored = (
  input: OutboundMessage,
  id: string,
  scrub: (text: string) => string
): Pick<Composed, "message" | "blobs"> => {
  const blobs = input.attachments?.length ? new Map<string, Uint8Array>() : undefined
  const store = (file: OutboundAttachment, index: number): MessageAttachment => {
    const caption = file.caption && scrub(file.caption)
    if (!("bytes" in file)) return { ...file, caption, url: scrub(file.url) }
    const { bytes, ...rest } = file
    blobs?.set(`${id}#${index}`, bytes)
    return { ...rest, caption, size: bytes.length, blobId: `${id}#${index}` }
  }
  const body = input.body && { ...input.body, text: scrub(input.body.text) }
  const attachments = blobs && input.attachments?.map(store)
  return { message: { ...input, id, direction: "outbound", body, attachments }, blobs: blobs ?? noBlobs }
}
