/** Turns a message into the units that a platform takes: its text in parts, then its attachments. */

import * as Effect from "effect/Effect"
import type { RenderedMessageUnit, UnitPayload } from "../../../../schema/Batch.js"
import type { MessageCapabilities } from "../../../../schema/Capabilities.js"
import { ChannelError } from "../../../../schema/Failure.js"
import type { ChannelMessage, MessageBody } from "../../../../schema/Message.js"
import { type Wording } from "../../../../schema/Words.js"
import type { Renderer } from "../../../../services/Adapter.js"
import type { Dialect } from "./Dialect.js"
import { plain } from "./Dialects.js"
import { type MediaStep, mediaSteps } from "./Media.js"
import { withRepeatNote } from "./Repeat.js"
import { makeTypesetter } from "./Typesetter.js"

/** How an adapter wants its messages written. */
export interface MessageRenderAdapter {
  /** Plain text if absent. */
  readonly dialect?: Dialect
  /** Plain text to end a message's text with, such as a signature. It is added before splitting. */
  readonly closingLine?: (message: ChannelMessage) => string | undefined
  /**
   * Makes what must be the same on every try, such as a signed event. It is stored in `payload.native`. This can run in
   * a host's transaction, where a key that it writes stays locked until the end.
   */
  readonly prepare?: (unit: RenderedMessageUnit, message: ChannelMessage) => Effect.Effect<unknown, ChannelError>
}

type Units = Effect.Effect<ReadonlyArray<RenderedMessageUnit>, ChannelError>

const textUnit = (payload: UnitPayload, index: number): RenderedMessageUnit => ({
  index,
  kind: "text",
  payload,
  required: true
})

const refuse = (message: string): Units => Effect.fail(new ChannelError({ kind: "invalid_payload", message }))

/** Where a platform has no limit, a longer text is split all the same, since one part is written without a pause. */
const longestPart = 65_536

/** The renderer for a platform. */
export const makeRenderer = (
  capabilities: MessageCapabilities,
  render: MessageRenderAdapter,
  wording: Wording = {}
): Renderer => {
  const { dialect = plain, closingLine, prepare } = render
  const { unit: lengthUnit = "utf16", chunking = true } = capabilities.text
  const { maxLength = chunking ? longestPart : Number.POSITIVE_INFINITY } = capabilities.text
  const { maxCaptionLength } = capabilities.attachments ?? {}
  const typeset = makeTypesetter(dialect, maxLength, lengthUnit, wording)
  const typesetCaption = makeTypesetter(dialect, maxCaptionLength ?? 0, lengthUnit, wording)
  const limit = `${maxLength} ${lengthUnit === "byte" ? "bytes" : "characters"}`

  const textUnits = (text: string, format: MessageBody["format"], closing?: string, most?: number): Units =>
    Effect.flatMap(typeset(text, format, closing, chunking ? most : 1), (parts) => {
      if (!parts) return refuse(`A message holds ${limit} here, which leaves no room for text.`)
      if (chunking || parts.length < 2) return Effect.succeed(parts.map(textUnit))
      return refuse(`The text does not fit in one message of ${limit}, and this channel does not split messages.`)
    })

  const bodyUnits = (message: ChannelMessage, most?: number): Units => {
    const { text = "", format, buttons = [] } = message.body ?? {}
    const closing = closingLine?.(message)
    if (buttons.length === 0) return textUnits(text, format, closing, most)
    // Buttons need a message to sit on.
    const units =
      text.trim() === ""
        ? textUnits(buttons.map(({ label, command }) => `${label}: ${command}`).join("\n"), "plain", closing)
        : textUnits(text, format, closing, most)
    if (!capabilities.buttons) return units
    return Effect.map(units, (all) =>
      all.map((unit) => (unit === all.at(-1) ? { ...unit, kind: "card", payload: { ...unit.payload, buttons } } : unit))
    )
  }

  const mediaUnits = (step: MediaStep, format: MessageBody["format"]): Units =>
    Effect.gen(function* () {
      if (step.kind === "notice") {
        return [...(yield* textUnits(step.text, "plain")), ...(yield* textUnits(step.caption, format))]
      }
      const parts = yield* typesetCaption(step.caption, format, undefined, 1)
      const caption = parts?.length === 1 ? parts[0] : undefined
      const payload = { text: "", ...caption, attachments: step.attachments }
      const unit: RenderedMessageUnit = { index: 0, kind: step.kind, payload, required: false }
      return caption ? [unit] : [unit, ...(yield* textUnits(step.caption, format))]
    })

  const allUnits = (message: ChannelMessage, most?: number): Units => {
    if (!message.attachments?.length) return bodyUnits(message, most)
    const steps = mediaSteps(message.attachments, capabilities.attachments, wording)
    return Effect.map(
      Effect.all([bodyUnits(message, most), ...steps.map((step) => mediaUnits(step, message.body?.format))]),
      (groups) => groups.flat().map((unit, index) => ({ ...unit, index }))
    )
  }

  return {
    units: (message, firstIndex, most) => {
      const fromZero = Effect.suspend(() => allUnits(message, most))
      const units = firstIndex
        ? Effect.map(fromZero, (all) => all.map((unit) => ({ ...unit, index: firstIndex + unit.index })))
        : fromZero
      if (!prepare) return units
      return Effect.flatMap(units, (all) =>
        all.length > (most ?? all.length)
          ? Effect.succeed(all)
          : Effect.forEach(all, (unit) =>
              Effect.map(prepare(unit, message), (native) => ({ ...unit, payload: { ...unit.payload, native } }))
            )
      )
    },
    inWords: (other) => makeRenderer(capabilities, render, other),
    markRepeat: (unit) =>
      unit.payload.attachments && !maxCaptionLength
        ? unit
        : { ...unit, payload: withRepeatNote(unit.payload, dialect, wording) }
  }
}
