/**
 * `@effect/cli` wants each option after its command and before its arguments, and takes `-100123` for a cluster of
 * flags. This puts a command line as people type it into that form.
 */
import type * as Command from "@effect/cli/Command"
import * as Either from "effect/Either"
import { didYouMean } from "../../../schema/Settings.js"
import { childrenOf, type Declared, type Node, nameOf, optionsBelow, optionsOf } from "./CommandTree.js"
import { helpOf } from "./Help.js"

const builtIn: ReadonlyArray<Declared> = [
  ["-h", false],
  ["--help", false],
  ["--version", false],
  ["--completions", true],
  ["--log-level", true]
]

const option = /^(--?[a-z][\w-]*)(?:=(.*))?$/is

/** The words in the order that the parser needs, or the help that the line asks for. */
export type Arranged = { readonly words: ReadonlyArray<string> } | { readonly help: string }

/** Fails with what is wrong with the line. */
export const arrange = <Name extends string, R, E, A>(
  root: Command.Command<Name, R, E, A>,
  words: ReadonlyArray<string>
): Either.Either<Arranged, string> => {
  let node: Node = root.descriptor
  const path: Array<string> = []
  const options: Array<readonly [name: string, ...value: Array<string>]> = []
  const values: Array<string> = []
  const refuse = (mistake: string, advice?: string) =>
    Either.left(`${mistake}; ${advice ?? `see: ${["postrider", ...path].join(" ")} --help`}`)

  const rest = [...words]
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, name, attached] = option.exec(word) ?? []
    const children = childrenOf(node)
    if (word === "--") values.push(...rest.splice(0))
    else if (name !== undefined) {
      const hasValue = new Map([...optionsBelow(node), ...builtIn]).get(name)
      const value = attached ?? (hasValue ? rest.shift() : undefined)
      if (hasValue && !value) return refuse(`${name} needs a value`)
      options.push(value === undefined ? [name] : [name, value])
    } else if (children.length > 0) {
      const child = children.find((candidate) => nameOf(candidate) === word)
      if (child === undefined) return refuse(`There is no command ${word}`, didYouMean(word, children.map(nameOf)))
      node = child
      path.push(word)
    } else values.push(word)
  }

  const known = [...optionsOf(node), ...builtIn].map(([name]) => name)
  const asksForHelp = options.some(([name]) => name === "--help" || name === "-h")
  if (asksForHelp || (childrenOf(node).length > 0 && options.length === 0))
    return Either.right({ help: helpOf(node, path) })
  const [unknown] = options.find(([name]) => !known.includes(name)) ?? []
  if (unknown !== undefined) return refuse(`There is no option ${unknown} here`, didYouMean(unknown, known))
  return Either.right({ words: [...path, ...options.flat(), ...(values.length > 0 ? ["--", ...values] : [])] })
}
