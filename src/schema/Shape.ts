import * as Option from "effect/Option"
import * as AST from "effect/SchemaAST"

/** The forms in which a value of this schema can be written, with unions, refinements and transformations undone. */
export const formsOf = (ast: AST.AST): ReadonlyArray<AST.AST> => {
  if (AST.isUnion(ast)) return ast.types.flatMap(formsOf)
  if (AST.isRefinement(ast) || AST.isTransformation(ast)) return formsOf(ast.from)
  if (AST.isSuspend(ast)) return formsOf(ast.f())
  return AST.isUndefinedKeyword(ast) || (AST.isLiteral(ast) && ast.literal === null) ? [] : [ast]
}

/** Whether this schema is the one with that identifier, or is built on it. */
export const isBuiltOn = (ast: AST.AST, identifier: string): boolean => {
  if (Option.contains(AST.getIdentifierAnnotation(ast), identifier)) return true
  if (AST.isUnion(ast)) return ast.types.some((member) => isBuiltOn(member, identifier))
  return (AST.isRefinement(ast) || AST.isTransformation(ast)) && isBuiltOn(ast.from, identifier)
}

/** The fixed values that a schema allows. */
export const choicesOf = (ast: AST.AST): ReadonlyArray<AST.LiteralValue> =>
  formsOf(ast).flatMap((form) => (AST.isLiteral(form) ? [form.literal] : []))
