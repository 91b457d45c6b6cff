import { homedir } from "node:os"
import { resolve } from "node:path"
import * as Predicate from "effect/Predicate"
import * as AST from "effect/SchemaAST"
import { choicesOf, formsOf, isBuiltOn } from "../../schema/Shape.js"

/** Replaces a leading `~` with the home folder. */
export const expandHome = (path: string): string => path.replace(/^~(?=$|[\\/])/, () => homedir())

/** The absolute form of a path that was written in `folder`. */
export const resolvePath = (path: string, folder: string): string => resolve(folder, expandHome(path))

const booleanOf = (word: string) =>
  /^(true|yes|on|1)$/i.test(word) ? true : /^(false|no|off|0)$/i.test(word) ? false : undefined

// A spreadsheet writes ids as `42.0` or `1.2E+18`. These would match nobody, so they are not passed on as text.
const idOf = (text: string) => (/^-?\d+\.(0+|\d+e\+\d+)$/i.test(text) ? Number.NaN : text)

const splitIds = (text: string) =>
  text
    .replace(/^\s*\[(.*)\]\s*$/s, "$1")
    .split(/[,\n]/)
    .map((id) => id.trim().replace(/^(["'])(.*)\1$/, "$2"))
    .filter((id) => id !== "")
    .map(idOf)

const conformText = (ast: AST.AST, text: string, folder: string): unknown => {
  const forms = formsOf(ast)
  const choices = choicesOf(ast)
  const word = text.trim()
  const choice = choices.find((literal) => String(literal).toLowerCase() === word.toLowerCase())
  if (choice !== undefined) return choice
  if (word !== "" && isBuiltOn(ast, "FilePath")) return resolvePath(text, folder)
  if (isBuiltOn(ast, "PlatformId")) return idOf(word)
  if (forms.some(AST.isStringKeyword)) return text
  const flag = booleanOf(word)
  if (flag !== undefined && (forms.some(AST.isBooleanKeyword) || choices.includes(flag))) return flag
  if (forms.some(AST.isNumberKeyword) && /^[+-]?\d+(_\d{3})*(\.\d+)?(e[+-]?\d+)?$/i.test(word)) {
    return Number(word.replaceAll("_", ""))
  }
  const item = forms.find(AST.isTupleType)?.rest[0]?.type
  // Several words could be one item or many, so that is left for the decoder to refuse.
  const isList = item !== undefined && (isBuiltOn(item, "PlatformId") || /^[^\s,]+$/.test(word))
  return isList ? conform(ast, [word], folder) : text
}

const conformMap = (maps: ReadonlyArray<AST.TypeLiteral>, map: object, folder: string) =>
  Object.fromEntries(
    Object.entries(map).flatMap(([key, value]: [string, unknown]) => {
      const named = maps.flatMap((form) => form.propertySignatures.filter(({ name }) => name === key))
      if (named.length > 0 && value === null) return []
      const types = (named.length > 0 ? named : maps.flatMap((form) => form.indexSignatures)).map(({ type }) => type)
      return [[key, conform(AST.Union.make(types), value, folder)]]
    })
  )

/**
 * Gives text from a file or the environment the type that its schema asks for: a number, a boolean, a list of ids or
 * an absolute path. A key with no value counts as left out. What does not fit is left for the decoder to explain.
 */
export const conform = (ast: AST.AST, value: unknown, folder: string): unknown => {
  if (Predicate.isString(value)) return conformText(ast, value, folder)
  const forms = formsOf(ast)
  if (Array.isArray(value)) {
    const list = forms.find(AST.isTupleType)
    return value.flatMap((item: unknown, index) => {
      const type = (list?.elements[index] ?? list?.rest[0])?.type ?? AST.unknownKeyword
      return Predicate.isString(item) && isBuiltOn(type, "PlatformId") ? splitIds(item) : [conform(type, item, folder)]
    })
  }
  return Predicate.isRecord(value) ? conformMap(forms.filter(AST.isTypeLiteral), value, folder) : value
}
