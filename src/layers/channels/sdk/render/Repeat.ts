import type { UnitPayload } from "../../../../schema/Batch.js"
import { oneLine } from "../../../../schema/text/Plain.js"
import { phrase, type Wording } from "../../../../schema/Words.js"
import { type Dialect, plainOf } from "./Dialect.js"

const noteIn = (dialect: Dialect, wording: Wording) => dialect.escape(oneLine(phrase(wording, "mayBeRepeat")), true)

/** What follows the text of a unit that may already be on screen. */
export const repeatNote = (dialect: Dialect, wording: Wording): string => dialect.lineBreak + noteIn(dialect, wording)

const noted = (text: string, dialect: Dialect, wording: Wording): string => {
  const note = noteIn(dialect, wording)
  if (text.endsWith(note)) return text
  return text === "" ? note : text + repeatNote(dialect, wording)
}

/** The payload with the note, once, in each of its forms. Style ranges still hold, as the note comes after them. */
export const withRepeatNote = (payload: UnitPayload, dialect: Dialect, wording: Wording): UnitPayload => {
  const plainDialect = plainOf(dialect)
  if (payload.unformatted) return { ...payload, text: noted(payload.text, plainDialect, wording) }
  const text = noted(payload.text, dialect, wording)
  const plain = noted(payload.plain ?? payload.text, plainDialect, wording)
  return plain === text ? { ...payload, text } : { ...payload, text, plain }
}
