import * as Predicate from "effect/Predicate"

/** The fields in which platforms say what kind of event this is. */
const namesKind = /^(t|op|kind|event|method|command|\w*type)$/i

const isWord = (value: unknown) =>
  Predicate.isNumber(value) || (Predicate.isString(value) && /^[\w./-]{1,60}$/.test(value))

/** A raw event for the log: the names of its fields, and the values of those that name its kind. Nobody's words are in it. */
export const outline = (raw: unknown, depth = 2): string => {
  if (!Predicate.isRecord(raw)) return typeof raw
  const fields = Object.entries(raw)
    .slice(0, 20)
    .map(([key, value]) => {
      const name = isWord(key) ? key : "?"
      if (namesKind.test(name) && isWord(value)) return `${name}: ${String(value)}`
      return depth > 1 && Predicate.isRecord(value) ? `${name}: ${outline(value, depth - 1)}` : name
    })
  return `{${fields.join(", ")}}`
}
