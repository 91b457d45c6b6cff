/** Turns a message into what is stored: scrubbed of secrets, split into units, and with its files set apart. */

import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type { BatchAtomicity, RenderedMessageBatch, RenderedMessageUnit } from "../../../schema/Batch.js"
import { ChannelError, type StoreError } from "../../../schema/Failure.js"
import type {
  ChannelMessage,
  MessageAttachment,
  MessageContent,
  MessageRelation,
  OutboundAttachment,
  OutboundMessage
} from "../../../schema/Message.js"
import type { LimitValues } from "../../Limits.js"
import { StoreFailed } from "../channels/ChannelHost.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { scrubAll } from "../secrets/Scrubber.js"
import { sharedIdOf } from "./SharedFiles.js"

/** A message that is ready to be stored: rendered, or with the reason why it could not be. */
export interface Rendered {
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

export const tooManyParts = ({ parts }: LimitValues): string => `It would take more messages than the limit of ${parts}`

type Units = Effect.Effect<ReadonlyArray<RenderedMessageUnit>, ChannelError>

/** An adapter may read the store as it renders. If that fails, nothing is wrong with the message. */
export const renderBatch = (
  channel: OpenChannel,
  message: ChannelMessage,
  atomicity: BatchAtomicity,
  limits: LimitValues,
  toUnits = (): Units => channel.adapter.render.units(message, 0, limits.parts)
): Effect.Effect<RenderedMessageBatch | ChannelError, StoreError> =>
  Effect.matchCauseEffect(Effect.suspend(toUnits), {
    onFailure: (cause) => {
      const error = Cause.squash(cause)
      if (error instanceof StoreFailed && error.original.reason === "unavailable") return Effect.fail(error.original)
      return Effect.succeed(invalid(`The message cannot be rendered: ${channel.classify(cause).message}`))
    },
    onSuccess: (units): Effect.Effect<RenderedMessageBatch | ChannelError> => {
      if (units.length === 0) return Effect.succeed(invalid("The message is empty"))
      if (units.length > limits.parts) return Effect.succeed(invalid(tooManyParts(limits)))
      return Effect.succeed({ units, atomicity, idempotencyKey: message.id })
    }
  })

const noBlobs: Rendered["blobs"] = new Map()

/** A quote is text like any other. */
export const scrubbedRelation = (
  relation: MessageRelation | undefined,
  scrub: (text: string) => string
): MessageRelation | undefined =>
  relation?.kind === "reply" && relation.quote ? { ...relation, quote: scrubAll(relation.quote, scrub) } : relation

/** The message as it is stored: with no secret in it, and with its files' bytes set apart. */
const toStored = (
  input: OutboundMessage,
  id: string,
  scrub: (text: string) => string
): Pick<Rendered, "message" | "blobs"> => {
  const blobs = input.attachments?.length ? new Map<string, Uint8Array>() : undefined
  const store = (file: OutboundAttachment, index: number): MessageAttachment => {
    if (!("bytes" in file)) return scrubAll(file, scrub)
    const { bytes, ...rest } = file
    const blobId = sharedIdOf(bytes) ?? `${id}#${index}`
    blobs?.set(blobId, bytes)
    return { ...scrubAll(rest, scrub), size: bytes.length, blobId }
  }
  const body = input.body && scrubAll(input.body, scrub)
  const relation = scrubbedRelation(input.relation, scrub)
  const attachments = blobs && input.attachments?.map(store)
  return { message: { id, direction: "outbound", ...input, body, relation, attachments }, blobs: blobs ?? noBlobs }
}

/** Several contents as one, which is how limits count them and how an operator reads them. */
export const joined = (contents: ReadonlyArray<MessageContent>): MessageContent => {
  const texts = contents.flatMap(({ body }) => body?.text ?? [])
  const attachments = contents.flatMap((content) => content.attachments ?? [])
  return { body: texts.length > 0 ? { text: texts.join("\n\n") } : undefined, attachments }
}

/** Renders each content by itself, so that none runs into the next, and gives all their units in order as one batch. */
export const renderEach = (
  channel: OpenChannel,
  address: OutboundMessage,
  contents: ReadonlyArray<MessageContent>,
  id: string,
  limits: LimitValues,
  atomicity: BatchAtomicity = "all_or_retry_remaining"
): Effect.Effect<Rendered, StoreError> => {
  const { message, blobs } = toStored({ ...address, ...joined(contents) }, id, channel.scrub)
  const toUnits = Effect.fnUntraced(function* () {
    const files = [...(message.attachments ?? [])]
    const units: Array<RenderedMessageUnit> = []
    for (const { body, attachments = [] } of contents) {
      const own = { body: body && scrubAll(body, channel.scrub), attachments: files.splice(0, attachments.length) }
      units.push(...(yield* channel.adapter.render.units({ ...message, ...own }, units.length, limits.parts)))
    }
    return units
  })
  return Effect.map(renderBatch(channel, message, atomicity, limits, toUnits), (batch) => ({ message, blobs, batch }))
}

/** Renders a message for its channel, as the intent `id`. */
export const render = (
  channel: OpenChannel,
  input: OutboundMessage,
  id: string,
  limits: LimitValues,
  atomicity: BatchAtomicity = "all_or_retry_remaining"
): Effect.Effect<Rendered, StoreError> =>
  Effect.suspend(() => {
    const { message, blobs } = toStored(input, id, channel.scrub)
    return Effect.map(renderBatch(channel, message, atomicity, limits), (batch) => ({ message, blobs, batch }))
  })
