/** Writes out what a tool call would do. Each agent puts that in other fields, and in other messages. */
import { createPatch, FILE_HEADERS_ONLY } from "diff"
import * as Predicate from "effect/Predicate"
import type { Diff, ToolReport } from "./Incoming.js"

/** Comparing two texts takes time in proportion to the square of this, and nothing else runs meanwhile. */
const maxChangedLines = 500

const diffOf = ({ path, oldText, newText }: Diff): string => {
  const before = oldText ?? ""
  const options = { maxEditLength: maxChangedLines, headerOptions: FILE_HEADERS_ONLY }
  const patch = createPatch(path, before, newText, undefined, undefined, options)
  if (patch !== undefined) return patch.replace(/\n$/, "")
  const marked = (sign: string, text: string) =>
    text === ""
      ? []
      : text
          .replace(/\n$/, "")
          .split("\n")
          .map((line) => sign + line)
  return [`--- ${path}`, `+++ ${path}`, ...marked("-", before), ...marked("+", newText)].join("\n")
}

/** The lines that a patch adds and removes. */
const changesIn = (patch: string) => patch.match(/^(?!--- |\+\+\+ )[+-].*/gm)?.join("\n")

const contentOf = (item: NonNullable<ToolReport["content"]>[number]): ReadonlyArray<string> => {
  if (item.type === "diff") return [diffOf(item)]
  const block = item.content
  if (block.type === "text") return [block.text]
  if (block.type === "resource_link") return [block.uri]
  if (block.type !== "resource") return [`(${block.type}: ${block.mimeType})`]
  return "text" in block.resource ? [block.resource.uri, block.resource.text] : [block.resource.uri]
}

const fieldsOf = ({ rawInput, name, _meta }: ToolReport): Array<readonly [string, string]> => {
  const input = Predicate.isRecord(rawInput) ? Object.entries(rawInput) : [["input", rawInput ?? undefined] as const]
  // Qwen Code names the tool only in `_meta`.
  return [["tool", name ?? _meta?.toolName] as const, ...input].flatMap(([key, value]) =>
    value === undefined ? [] : [[key, Predicate.isString(value) ? value : JSON.stringify(value)] as const]
  )
}

/** All that these reports of one call say beyond its `title`. What several of them say is written once. */
export const callDetail = (title: string, reports: ReadonlyArray<ToolReport>): string => {
  const content = reports.flatMap((report) => report.content ?? [])
  const diffs = content.filter((item) => item.type === "diff")
  const inDiffs = new Set(diffs.flatMap(({ oldText, newText }) => [oldText, newText]))
  const fields = reports.flatMap(fieldsOf)
  const said = new Set([title, ...fields.map(([, value]) => value), ...diffs.map(({ path }) => path)])
  // opencode also puts each change into the input, as a patch.
  const isInDiff = (value: string) =>
    inDiffs.has(value) ||
    diffs.some((diff) => value.startsWith(`Index: ${diff.path}\n`) && changesIn(value) === changesIn(diffOf(diff)))
  const isNew = (text: string) => text !== "" && !said.has(text)

  const titles = reports.flatMap((report) => report.title ?? []).filter(isNew)
  const paths = reports.flatMap(({ locations }) => locations ?? []).filter(({ path }) => isNew(path))
  const lines = new Set([
    ...titles,
    // A text of several lines that a diff shows is not repeated.
    ...fields.flatMap(([key, value]) => (value.includes("\n") && isInDiff(value) ? [] : `${key}: ${value}`)),
    ...paths.map(({ path }) => `location: ${path}`)
  ])
  return [[...lines].join("\n"), ...new Set(content.flatMap(contentOf))].filter(isNew).join("\n\n")
}
