/**
 * `@effect/cli` wants each option after its command and before its arguments, and takes `-100123` for a cluster of
 * flags. This puts a command line as people type it into that form.
 */
import type * as Command from "@effect/cli/Command"
import * as Descriptor from "@effect/cli/CommandDescriptor"
import type { Usage } from "@effect/cli/Usage"
import * as Either from "effect/Either"
import * as HashSet from "effect/HashSet"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { didYouMean } from "../../schema/Settings.js"

type Node = Descriptor.Command<unknown>

/** An option's name, and whether a value follows it. */
type Declared = readonly [name: string, hasValue: boolean]

const builtIn: ReadonlyArray<Declared> = [
  ["-h", false],
  ["--help", false],
  ["--version", false],
  ["--completions", true],
  ["--log-level", true]
]

const isNode = (value: unknown): value is Node => Predicate.hasProperty(value, Descriptor.TypeId)

// The public `getSubcommands` drops the children of children.
const childrenOf = (node: unknown): ReadonlyArray<Node> => {
  if (Predicate.hasProperty(node, "children") && Array.isArray(node.children)) return node.children.filter(isNode)
  return Predicate.hasProperty(node, "command") ? childrenOf(node.command) : []
}

const declaredIn = (usage: Usage): ReadonlyArray<Declared> => {
  if (usage._tag === "Named")
    return usage.names.filter((name) => name.startsWith("-")).map((name) => [name, Option.isSome(usage.acceptedValues)])
  if ("usage" in usage) return declaredIn(usage.usage)
  return "left" in usage ? [usage.left, usage.right].flatMap(declaredIn) : []
}

const optionsOf = (node: Node) => declaredIn(Descriptor.getUsage(node))
const optionsBelow = (node: Node): ReadonlyArray<Declared> => [
  ...optionsOf(node),
  ...childrenOf(node).flatMap(optionsBelow)
]
const nameOf = (node: Node) => [...HashSet.values(Descriptor.getNames(node))].join()

const option = /^(--?[a-z][\w-]*)(?:=(.*))?$/is

/** The words in the order that the parser needs, or what is wrong with them. */
export const arrange = <Name extends string, R, E, A>(
  root: Command.Command<Name, R, E, A>,
  words: ReadonlyArray<string>
): Either.Either<ReadonlyArray<string>, string> => {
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
  if (options.some(([name]) => name === "--help" || name === "-h")) return Either.right([...path, "--help"])
  const [unknown] = options.find(([name]) => !known.includes(name)) ?? []
  if (unknown !== undefined) return refuse(`There is no option ${unknown} here`, didYouMean(unknown, known))
  return Either.right([...path, ...options.flat(), ...(values.length > 0 ? ["--", ...values] : [])])
}
