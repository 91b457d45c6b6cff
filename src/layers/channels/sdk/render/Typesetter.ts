/** Turns text into payloads that fit one limit in one dialect. */
import * as Effect from "effect/Effect"
import type { UnitPayload } from "../../../../schema/Batch.js"
import type { MessageCapabilities } from "../../../../schema/Capabilities.js"
import type { MessageBody } from "../../../../schema/Message.js"
import { type Dialect, plainOf } from "./Dialect.js"
import { literal } from "./Document.js"
import { isSimpleLine, read } from "./Read.js"
import { repeatNote } from "./Repeat.js"
import { split } from "./Split.js"
import { defuse, type Written, write } from "./Write.js"

type LengthUnit = NonNullable<MessageCapabilities["text"]["unit"]>

const measures: Readonly<Record<LengthUnit, (text: string) => number>> = {
  utf16: (text) => text.length,
  codepoint: (text) => text.replace(/[\u{10000}-\u{10ffff}]/gu, "_").length,
  byte: (text) => Buffer.byteLength(text)
}

/** The payloads of a text and its closing line. Undefined if the limit has no room for even one character. */
export type Typesetter = (
  text: string,
  format: MessageBody["format"],
  closingLine?: string
) => Effect.Effect<ReadonlyArray<UnitPayload> | undefined>

interface Forms {
  readonly rich: Written
  readonly plain: string
}

/** A typesetter whose payloads fit `limit` in both their forms, even once they are marked as repeats. */
export const makeTypesetter = (dialect: Dialect, limit: number, unit: LengthUnit): Typesetter => {
  const plainDialect = plainOf(dialect)
  const measure = measures[unit]
  const { counted = (text) => text, maxStyles = Number.POSITIVE_INFINITY, pings } = dialect
  const room = limit - measure(counted(repeatNote(dialect)))
  const plainRoom = limit - measure(repeatNote(plainDialect))

  const formsOf = (rich: Written, plain: string): Forms => ({
    rich: defuse(rich, pings),
    plain: defuse({ text: plain, ranges: [] }, pings).text
  })
  const load = ({ rich, plain }: Forms): number =>
    Math.max(measure(counted(rich.text)) / room, measure(plain) / plainRoom, rich.ranges.length / maxStyles)
  const payloadOf = ({ rich: { text, ranges }, plain }: Forms): UnitPayload => {
    const payload = plain === text ? { text } : { text, plain }
    return dialect.ranges && ranges.length > 0 ? { ...payload, rich: ranges } : payload
  }

  return (text, format, closingLine) => {
    if (room < 1) return Effect.succeed(text.trim() === "" ? [] : undefined)
    if (!closingLine && text.length <= room && isSimpleLine(text)) {
      const forms = formsOf({ text: dialect.escape(text, true), ranges: [] }, plainDialect.escape(text, true))
      if (load(forms) <= 1) return Effect.succeed([payloadOf(forms)])
    }
    return Effect.map(read(text, format, dialect, room), (blocks) =>
      split(closingLine && blocks.length > 0 ? [...blocks, literal(closingLine)] : blocks, {
        reach: unit === "codepoint" ? 2 * room : room,
        separateLines: dialect.lines === "separate",
        write: (part) => formsOf(write(part, dialect), write(part, plainDialect).text),
        load
      })?.map(payloadOf)
    )
  }
}
