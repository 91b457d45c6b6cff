import * as Console from "effect/Console"
import * as DateTime from "effect/DateTime"
import * as Effect from "effect/Effect"
import { oneLine } from "../../schema/text/Plain.js"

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

/** `2027-01-02 09:30:00`, in this machine's time zone. */
export const localTime = (at: number): string =>
  DateTime.formatIsoOffset(DateTime.unsafeMakeZoned(at, { timeZone: DateTime.zoneMakeLocal() }))
    .slice(0, 19)
    .replace("T", " ")

/** Says on standard error, every few seconds, what slow work is doing. Quick work says nothing. */
export const withProgress =
  (doing: () => string) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
    Effect.raceFirst(
      work,
      Effect.suspend(() => Console.error(`${oneLine(doing())}…`)).pipe(Effect.delay("3 seconds"), Effect.forever)
    )
