/** Turns text into payloads that fit one limit in one dialect. */

import * as Effect from "effect/Effect"
import type { UnitPayload } from "../../../../schema/Batch.js"
import type { MessageCapabilities } from "../../../../schema/Capabilities.js"
import type { MessageBody } from "../../../../schema/Message.js"
import { type Wording } from "../../../../schema/Words.js"
import { type Dialect, plainOf } from "./Dialect.js"
import { type Block, followedBy, literal, type Stretch } from "./Document.js"
import { isSimpleLine, read } from "./Read.js"
import { repeatNote } from "./Repeat.js"
import { type Fitting, split } from "./Split.js"
import { defuse, type Written, write } from "./Write.js"

type LengthUnit = NonNullable<MessageCapabilities["text"]["unit"]>

const measures: Readonly<Record<LengthUnit, (text: string) => number>> = {
  utf16: (text) => text.length,
  codepoint: (text) => text.replace(/[\u{10000}-\u{10ffff}]/gu, "_").length,
  byte: (text) => Buffer.byteLength(text)
}

/**
 * The payloads of a text and its closing line. Undefined if the limit has no room for even one character. It stops once
 * it has more than `most`.
 */
export type Typesetter = (
  text: string,
  format: MessageBody["format"],
  closingLine?: string,
  most?: number
) => Effect.Effect<ReadonlyArray<UnitPayload> | undefined>

interface Forms {
  readonly rich: Written
  readonly plain: string
}

/** Work that yields wherever others should have their turn. */
type Steps<A> = Generator<void, A>

/** `Effect.yieldNow` would let no socket or timer in. Under a `TestClock` this sleep takes no time at all. */
const runSteps = <A>(steps: Steps<A>): Effect.Effect<A> => {
  const step = steps.next()
  return step.done ? Effect.succeed(step.value) : Effect.flatMap(Effect.sleep(0), () => runSteps(steps))
}

/** About this many characters are written between two pauses. */
const stepLength = 12_000

/** A typesetter whose payloads fit `limit` in both their forms, even once they are marked as repeats. */
export const makeTypesetter = (dialect: Dialect, limit: number, unit: LengthUnit, wording: Wording): Typesetter => {
  const plainDialect = plainOf(dialect)
  const measure = measures[unit]
  const { counted = (text) => text, maxStyles = Number.POSITIVE_INFINITY, pings } = dialect
  const room = limit - measure(counted(repeatNote(dialect, wording)))
  const plainRoom = limit - measure(repeatNote(plainDialect, wording))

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

  const fitting: Fitting<Forms> = {
    reach: unit === "codepoint" ? 2 * room : room,
    separateLines: dialect.lines === "separate",
    write: (part) => formsOf(write(part, dialect), write(part, plainDialect).text),
    load
  }

  /** Only the payloads and a few parts' worth of blocks are held at a time. */
  function* layOut(
    stretches: Iterable<Stretch>,
    closingLine: string | undefined,
    most: number
  ): Steps<Array<UnitPayload> | undefined> {
    const payloads: Array<UnitPayload> = []
    let written = 0
    function* addParts(blocks: ReadonlyArray<Block>, isLast: boolean): Steps<ReadonlyArray<Block> | undefined> {
      const parts = split(blocks, fitting, isLast)
      for (let next = parts.next(); ; next = parts.next()) {
        if (next.done) return next.value
        if (payloads.push(payloadOf(next.value)) > most) return []
        written += next.value.plain.length + 100
        if (written < stepLength) continue
        written = 0
        yield
      }
    }
    let waiting: ReadonlyArray<Block> | undefined
    for (const stretch of stretches) {
      if (waiting) {
        yield
        waiting = yield* addParts(waiting, false)
        if (waiting === undefined || payloads.length > most) return waiting && payloads
        yield
      }
      waiting = followedBy(waiting ?? [], stretch)
    }
    if (waiting === undefined) return payloads
    return (yield* addParts(closingLine ? [...waiting, literal(closingLine)] : waiting, true)) && payloads
  }

  return (text, format, closingLine, most = Number.POSITIVE_INFINITY) => {
    if (room < 1) return Effect.succeed(text.trim() === "" ? [] : undefined)
    if (!closingLine && text.length <= room && isSimpleLine(text)) {
      const forms = formsOf({ text: dialect.escape(text, true), ranges: [] }, plainDialect.escape(text, true))
      if (load(forms) <= 1) return Effect.succeed([payloadOf(forms)])
    }
    return Effect.flatMap(read(text, format, dialect, room), (stretches) =>
      runSteps(layOut(stretches, closingLine, most))
    )
  }
}
