import * as Console from "effect/Console"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import { oneLine } from "../../schema/Identity.js"

/** A command could not do what was asked. Its message is printed, and the exit code is 1. */
export class CommandFailed extends Data.TaggedError("CommandFailed")<{ readonly message: string }> {}

/** Aligned columns. People's text is put on one line, so that it cannot drive the terminal. */
export const table = (head: ReadonlyArray<string>, rows: ReadonlyArray<ReadonlyArray<string | undefined>>): string => {
  const cells = [head, ...rows].map((row) => row.map((cell) => oneLine(cell ?? "")))
  const widths = head.map((_, column) => cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0))
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd()
    )
    .join("\n")
}

/** Prints `data` for a script, or what `forPeople` makes of it. */
export const print = <A>(json: boolean, data: A, forPeople: (data: A) => string): Effect.Effect<void> =>
  Console.log(json ? JSON.stringify(data, undefined, 2) : forPeople(data))
