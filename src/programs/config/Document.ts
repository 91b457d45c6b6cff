import * as Either from "effect/Either"
import { type ErrorCode, LineCounter, parseDocument, visit, type YAMLError } from "yaml"
import { ConfigError } from "../../schema/Failure.js"

const quoteIt = "a value that starts with a sign such as @, !, * or % needs quotes"
const colon = 'check the indentation, and put quotes around a value that holds ": "'

const advice: Partial<Record<ErrorCode, string>> = {
  BAD_SCALAR_START: quoteIt,
  TAG_RESOLVE_FAILED: quoteIt,
  BLOCK_AS_IMPLICIT_KEY: colon,
  MULTILINE_IMPLICIT_KEY: "check the indentation, and that a colon and a space follow each key",
  BAD_DQ_ESCAPE: "a backslash in double quotes starts an escape; double it, or use single quotes",
  DUPLICATE_KEY: "this key is given twice",
  MULTIPLE_DOCS: "a second document starts here; remove the ---",
  TAB_AS_INDENT: "indent with spaces, not tabs"
}

const noBreakSpace = "a no-break space, as web pages have, stands where a plain one is needed"

const pasted: ReadonlyArray<readonly [RegExp, string]> = [
  [/^\s*```/, "remove the ``` lines around the config"],
  [/^\s*\/[/*]/, "a comment starts with #"],
  [/^[^\n]*: +\*[/ ]/, quoteIt],
  [/^[^:\n]*:?\u00a0/, noBreakSpace]
]

const explain = ({ code, message, pos }: YAMLError, source: string): string => {
  const line = source.slice(source.lastIndexOf("\n", pos[0]) + 1)
  const [, cause] = pasted.find(([sign]) => sign.test(line)) ?? []
  if (cause !== undefined) return cause
  if (source.startsWith("${", pos[0] - 1)) return "inside [ ] or { }, ${NAME} needs quotes"
  // After a colon, the parser quotes the file, which may hold credentials.
  return advice[code] ?? message.replace(/: .*/s, "")
}

/**
 * Parses YAML or JSON, leaving every scalar but null as the text that was typed. Only the schema knows whether
 * `+4917`, `007` or a 19-digit id is a number.
 */
export const parseConfigText = (text: string, file: string): Either.Either<unknown, ConfigError> => {
  const source = text.replace(/\r\n?/g, "\n")
  const lineCounter = new LineCounter()
  const document = parseDocument(source, { lineCounter, merge: true, prettyErrors: false, logLevel: "error" })
  const refuse = (offset: number, why: string) => {
    const { line, col } = lineCounter.linePos(offset)
    return new ConfigError({ message: `${file}, line ${line}, column ${col}: ${why}` })
  }

  // Later errors mostly follow from the first.
  const error = document.errors[0] ?? document.warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED")
  if (error !== undefined) return Either.left(refuse(error.pos[0], explain(error, source)))

  let mistake: ConfigError | undefined
  visit(document, {
    Alias: (_, alias) => {
      if (alias.resolve(document) === undefined) mistake ??= refuse(alias.range?.[0] ?? 0, quoteIt)
    },
    Scalar: (role, scalar) => {
      if (role === "key" && scalar.source?.startsWith("\u00a0"))
        mistake ??= refuse(scalar.range?.[0] ?? 0, noBreakSpace)
      if (typeof scalar.value === "number" || typeof scalar.value === "boolean") scalar.value = scalar.source
      if (scalar.type === "PLAIN" && /^[“”„‘’].*[“”‘’]$/s.test(scalar.source ?? "")) {
        mistake ??= refuse(scalar.range?.[0] ?? 0, 'these are typographic quotes; use straight ones (")')
      }
    }
  })
  if (mistake !== undefined) return Either.left(mistake)
  return Either.try({
    try: (): unknown => document.toJS() ?? {},
    catch: () => new ConfigError({ message: `${file}: its aliases are circular, too many, or merge what is no map` })
  })
}
