/** What `--help` prints. The library's own has colours whatever the output is, and says the obvious of every option. */
import * as CliConfig from "@effect/cli/CliConfig"
import * as Descriptor from "@effect/cli/CommandDescriptor"
import type { HelpDoc } from "@effect/cli/HelpDoc"
import type { Span } from "@effect/cli/HelpDoc/Span"
import { table } from "../Output.js"
import { childrenOf, type Node, nameOf } from "./CommandTree.js"

const textOf = (span: Span): string => {
  if (span._tag === "Sequence") return textOf(span.left) + textOf(span.right)
  return typeof span.value === "string" ? span.value : textOf(span.value)
}

const partsOf = (doc: HelpDoc): ReadonlyArray<HelpDoc> =>
  doc._tag === "Sequence" ? [doc.left, doc.right].flatMap(partsOf) : [doc]

const paragraphsOf = (doc: HelpDoc) =>
  partsOf(doc).flatMap((part) => (part._tag === "Paragraph" ? textOf(part.value) : []))

const docOf = (node: Node) => Descriptor.getHelp(node, CliConfig.make({ showBuiltIns: false }))

const descriptionOf = (node: Node) => paragraphsOf(docOf(node))[0]

const isObvious =
  /^(A user-defined piece of text|A true or false value|An integer|This setting is optional|This (argument|option) may be repeated)/

/** An argument or an option, and what is said of it. A list of choices is too long for the left column. */
const rowOf = ([name, doc]: readonly [Span, HelpDoc]) => {
  const said = paragraphsOf(doc).filter((text) => !isObvious.test(text))
  const choices = said.find((text) => text.startsWith("One of the following"))
  const words = [
    ...said.filter((text) => text !== choices),
    ...(choices ? [`${choices.replace(" the following:", "")}.`] : [])
  ]
  const shown = textOf(name)
    .replace(/[()]/g, "")
    .replace(/ \S+ \| .*/, " choice")
  const mayBeLeftOut = shown.startsWith("<") && paragraphsOf(doc).some((text) => /is optional|zero or more/.test(text))
  if (mayBeLeftOut) return [`[${shown}]`, words.join(" ")] as const
  return [shown.replace(/ (text|integer|choice)\b/, " <$1>"), words.join(" ")] as const
}

const commandHelp = (node: Node, command: string) => {
  const rows = partsOf(docOf(node)).flatMap((part) =>
    part._tag === "DescriptionList" ? part.definitions.map(rowOf) : []
  )
  const options = rows.filter(([name]) => name.startsWith("-"))
  const values = rows.filter(([name]) => !name.startsWith("-"))
  const explained = values.filter(([, words]) => words !== "")
  return [
    descriptionOf(node),
    ["Usage:", command, ...(options.length > 0 ? ["[options]"] : []), ...values.map(([name]) => name)].join(" "),
    explained.length > 0 && table(["ARGUMENT", "WHAT IT IS"], explained),
    options.length > 0 && table(["OPTION", "WHAT IT DOES"], options)
  ]
}

const groupHelp = (node: Node, command: string) => [
  descriptionOf(node),
  table(
    ["COMMAND", "WHAT IT DOES"],
    childrenOf(node).map((child) => [nameOf(child), descriptionOf(child)])
  ),
  `For a command's options: ${command} <command> --help`
]

/** The help for a command, or for a group of them, as plain text. */
export const helpOf = (node: Node, path: ReadonlyArray<string>): string =>
  (childrenOf(node).length > 0 ? groupHelp : commandHelp)(node, ["postrider", ...path].join(" "))
    .filter(Boolean)
    .join("\n\n")
