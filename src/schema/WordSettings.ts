/** The checks that replacements for the gateway's words must pass. */
import * as Schema from "effect/Schema"
import { defaultWords } from "./DefaultWords.js"
import { didYouMean } from "./Settings.js"
import { gap } from "./Words.js"

const gapsIn = (text: string): ReadonlyArray<string> => text.match(gap) ?? []

const defaults = new Map<string, string>(Object.entries(defaultWords))

const mistakeIn = (key: string, text: string): string | undefined => {
  const original = defaults.get(key)
  if (original === undefined)
    return `unknown key; ${didYouMean(key, [...defaults.keys()]) ?? "docs/words.md lists them"}`
  if (text.trim() === "" || text.length > 1000) return "Expected 1 to 1000 characters"
  const known = new Set(gapsIn(original))
  const stray = gapsIn(text).find((each) => !known.has(each))
  return (
    stray &&
    `nothing fills in ${stray}; this one has ${known.size > 0 ? [...known].join(" and ") : "nothing to fill in"}`
  )
}

/** The setting `words`. */
export const WordSettings = Schema.Record({ key: Schema.String, value: Schema.String }).pipe(
  Schema.filter(
    (words) =>
      Object.entries(words).flatMap(([key, text]) => {
        const message = mistakeIn(key, text)
        return message === undefined ? [] : [{ path: [key], message }]
      }),
    { jsonSchema: {} }
  )
)
