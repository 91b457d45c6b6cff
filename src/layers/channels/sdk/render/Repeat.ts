import type { UnitPayload } from "../../../../schema/Batch.js"
import { type Dialect, plainOf } from "./Dialect.js"

const note = "(may be a repeat)"

/** What follows the text of a unit that may already be on screen. */
export const repeatNote = (dialect: Dialect): string => dialect.lineBreak + note

const noted = (text: string, dialect: Dialect): string => {
  if (text.endsWith(note)) return text
  return text === "" ? note : text + repeatNote(dialect)
}

/** The payload with the note, once, in each of its forms. Style ranges still hold, as the note comes after them. */
export const withRepeatNote = (payload: UnitPayload, dialect: Dialect): UnitPayload => {
  const plainDialect = plainOf(dialect)
  if (payload.unformatted) return { ...payload, text: noted(payload.text, plainDialect) }
  const text = noted(payload.text, dialect)
  const plain = noted(payload.plain ?? payload.text, plainDialect)
  return plain === text ? { ...payload, text } : { ...payload, text, plain }
}
