import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import { ConfigError } from "../../schema/Failure.js"
import { type SettingPath, showPath } from "../../schema/Settings.js"

export type Environment = Readonly<Record<string, string | undefined>>

/** A variable that the config read. */
export interface VariableUse {
  readonly name: string
  readonly value: string
  readonly path: SettingPath
}

const whole = /^(\$?)\$([A-Za-z_]\w*)$/g
const inWord = /(\$?)(?:\$\{([A-Za-z_]\w*)\}|(?<!\w)\$([A-Z_][A-Z\d_]*)\b)/g
const inProse = /(\$?)\$\{([A-Za-z_]\w*)\}/g

// In a sentence or a shell command, a bare `$NAME` is more likely talk of a variable than a wish to have its value.
const referencesIn = (text: string): RegExp => (text.match(whole) ? whole : /\s/.test(text) ? inProse : inWord)

const maxDepth = 32

/** Replaces `$NAME` and `${NAME}` in every value. A value from the environment is not searched again. */
export const expandVariables = (
  document: unknown,
  env: Environment
): Either.Either<{ readonly document: unknown; readonly uses: ReadonlyArray<VariableUse> }, ConfigError> => {
  const uses: Array<VariableUse> = []
  const mistakes: Array<string> = []

  const expandText = (text: string, path: SettingPath) =>
    text.replace(referencesIn(text), (reference: string, escaped: string) => {
      if (escaped) return reference.slice(1)
      const name = reference.replace(/[${}]/g, "")
      const value = env[name]
      if (Predicate.isString(value)) uses.push({ name, value, path })
      else mistakes.push(`${showPath(path)}: the environment variable ${name} is not set (for a plain $, write $$)`)
      return value ?? ""
    })

  const expand = (value: unknown, path: SettingPath): unknown => {
    if (path.length > maxDepth) return mistakes.push(`${showPath(path.slice(0, 3))}: nested too deeply`)
    if (mistakes.length > 100) return value
    if (Predicate.isString(value)) {
      if (/\$\{\w+:?[-?=]/.test(value) && !/\s/.test(value)) {
        mistakes.push(`${showPath(path)}: a variable cannot have a default here; write \${NAME}`)
      }
      return expandText(value, path)
    }
    if (Array.isArray(value)) return value.map((item, index) => expand(item, [...path, index]))
    return Predicate.isRecord(value) ? Record.map(value, (item, key) => expand(item, [...path, key])) : value
  }

  const expanded = expand(document, [])
  return mistakes.length > 0
    ? Either.left(new ConfigError({ message: [...new Set(mistakes)].join("\n") }))
    : Either.right({ document: expanded, uses })
}
