import * as Effect from "effect/Effect"
import type { RenderedMessageUnit } from "../../../../schema/Batch.js"
import type { MessageCapabilities } from "../../../../schema/Capabilities.js"
import type { ChannelError } from "../../../../schema/Failure.js"
import type { ChannelMessage } from "../../../../schema/Message.js"
import type { Renderer } from "../../../../services/Adapter.js"

/** How an adapter wants its messages written. */
export interface MessageRenderAdapter {
  /** Makes what must be the same on every try, such as a signed event. It is stored in `payload.native`. */
  readonly prepare?: (unit: RenderedMessageUnit, message: ChannelMessage) => Effect.Effect<unknown, ChannelError>
}

const note = "\n(may be a repeat)"

/** Renders a message's text as one plain unit. */
export const makeRenderer = (_capabilities: MessageCapabilities, { prepare }: MessageRenderAdapter): Renderer => ({
  units: (message) => {
    const text = message.body?.text ?? ""
    if (text.trim() === "") return Effect.succeed([])
    const unit: RenderedMessageUnit = { index: 0, kind: "text", payload: { text }, required: true }
    if (!prepare) return Effect.succeed([unit])
    return Effect.map(prepare(unit, message), (native) => [{ ...unit, payload: { text, native } }])
  },
  markRepeat: (unit) => ({ ...unit, payload: { ...unit.payload, text: unit.payload.text + note } })
})
