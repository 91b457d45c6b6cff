import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import * as AST from "effect/SchemaAST"

type Test = (value: unknown) => boolean

const isObject = (value: unknown): value is Readonly<Record<PropertyKey, unknown>> =>
  typeof value === "object" && value !== null && !Array.isArray(value)

const compile = (ast: AST.AST): Test => {
  if (AST.isStringKeyword(ast)) return (value) => typeof value === "string"
  if (AST.isNumberKeyword(ast)) return (value) => typeof value === "number"
  if (AST.isBooleanKeyword(ast)) return (value) => typeof value === "boolean"
  if (AST.isUndefinedKeyword(ast)) return (value) => value === undefined
  if (AST.isUnknownKeyword(ast)) return () => true
  if (AST.isLiteral(ast)) return (value) => value === ast.literal
  if (AST.isUnion(ast)) return ast.types.map(compile).reduce((a, b) => (value) => a(value) || b(value))
  if (AST.isRefinement(ast)) {
    const from = compile(ast.from)
    return (value) => from(value) && ast.filter(value, {}, ast)._tag === "None"
  }
  if (AST.isTupleType(ast) && ast.elements.length === 0 && ast.rest.length === 1) {
    const item = compile(ast.rest[0]?.type ?? AST.neverKeyword)
    return (value) => Array.isArray(value) && value.every(item)
  }
  if (AST.isTypeLiteral(ast) && ast.indexSignatures.length === 0 && ast.propertySignatures.length > 0) {
    const fields = ast.propertySignatures.map(({ name, type, isOptional }) => ({
      name,
      test: compile(type),
      isOptional
    }))
    return (value) => {
      if (!isObject(value)) return false
      for (const { name, test, isOptional } of fields) {
        const field = value[name]
        if (field === undefined ? !isOptional && !(name in value && test(field)) : !test(field)) return false
      }
      return true
    }
  }
  return ParseResult.is(Schema.make(ast))
}

/**
 * `Schema.is`, for what every message goes through. It builds no errors and copies nothing, which makes it many times
 * faster. An optional field may always be undefined.
 */
export const conforms = <A, I>(schema: Schema.Schema<A, I>): ((value: unknown) => value is A) => {
  let test: Test | undefined
  return (value): value is A => (test ??= compile(AST.typeAST(schema.ast)))(value)
}

/** The value itself if it conforms, or else the error that says where it does not. */
export const checked = <A, I>(schema: Schema.Schema<A, I>): ((value: unknown) => A) => {
  const is = conforms(schema)
  return (value) => (is(value) ? value : Schema.validateSync(schema)(value))
}
