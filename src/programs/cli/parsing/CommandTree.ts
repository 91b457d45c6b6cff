/** What the declared commands say of themselves. */
import * as Descriptor from "@effect/cli/CommandDescriptor"
import type { Usage } from "@effect/cli/Usage"
import * as HashSet from "effect/HashSet"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"

export type Node = Descriptor.Command<unknown>

/** An option's name, and whether a value follows it. */
export type Declared = readonly [name: string, hasValue: boolean]

const isNode = (value: unknown): value is Node => Predicate.hasProperty(value, Descriptor.TypeId)

/** The public `getSubcommands` drops the children of children, so this reads the descriptor itself. */
export const childrenOf = (node: unknown): ReadonlyArray<Node> => {
  if (Predicate.hasProperty(node, "children") && Array.isArray(node.children)) return node.children.filter(isNode)
  return Predicate.hasProperty(node, "command") ? childrenOf(node.command) : []
}

const declaredIn = (usage: Usage): ReadonlyArray<Declared> => {
  if (usage._tag === "Named")
    return usage.names.filter((name) => name.startsWith("-")).map((name) => [name, Option.isSome(usage.acceptedValues)])
  if ("usage" in usage) return declaredIn(usage.usage)
  return "left" in usage ? [usage.left, usage.right].flatMap(declaredIn) : []
}

export const optionsOf = (node: Node): ReadonlyArray<Declared> => declaredIn(Descriptor.getUsage(node))

/** The options of a command and of all those under it. */
export const optionsBelow = (node: Node): ReadonlyArray<Declared> => [
  ...optionsOf(node),
  ...childrenOf(node).flatMap(optionsBelow)
]

export const nameOf = (node: Node): string => [...HashSet.values(Descriptor.getNames(node))].join()
