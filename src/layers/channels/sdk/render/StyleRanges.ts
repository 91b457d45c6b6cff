import * as Schema from "effect/Schema"
import type { UnitPayload } from "../../../../schema/Batch.js"

/** Styles over `payload.text`, in UTF-16 units. They nest and never cross, outermost first, and stay within a line. */
export const StyleRanges = Schema.Array(
  Schema.Struct({
    start: Schema.Number,
    length: Schema.Number,
    style: Schema.Literal("bold", "italic", "strike", "code", "link"),
    url: Schema.optional(Schema.String)
  })
)
export type StyleRanges = typeof StyleRanges.Type

const isStyleRanges = Schema.is(StyleRanges)

/** The styles of a unit that was rendered in a `ranges` dialect. */
export const styleRanges = (payload: UnitPayload): StyleRanges => (isStyleRanges(payload.rich) ? payload.rich : [])
