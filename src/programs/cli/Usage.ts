import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Num from "effect/Number"
import * as Option from "effect/Option"
import * as Struct from "effect/Struct"
import { addUsage, type DailyUsage, dayOf, type Usage } from "../../schema/Usage.js"
import { usageText } from "../../schema/UsageText.js"
import { usageSince } from "../../services/internal/conversations/StoredUsage.js"
import { State } from "../../services/State.js"
import { config, json, withStore } from "./Options.js"
import { print, table } from "./Output.js"

const groupings = ["channel", "person", "agent", "day"] as const
type Grouping = (typeof groupings)[number]

type Sum = Usage & { readonly turns: number }
type Row = Sum & Partial<Pick<DailyUsage, Grouping>>

const sumOf = (days: ReadonlyArray<DailyUsage>): Sum => ({
  turns: Num.sumAll(days.map(({ turns }) => turns)),
  ...days.map(({ usage }) => usage).reduce(addUsage, {})
})

const tokensOf = ({ inputTokens = 0, cachedTokens = 0, outputTokens = 0 }: Usage) =>
  inputTokens + cachedTokens + outputTokens

/** Days come in their order, and otherwise the row with the most tokens is first. */
const rowsOf = (days: ReadonlyArray<DailyUsage>, by: ReadonlyArray<Grouping>): ReadonlyArray<Row> =>
  Object.values(Arr.groupBy(days, (day) => JSON.stringify(by.map((key) => day[key]))))
    .map((group): Row => ({ ...Struct.pick(group[0], ...by), ...sumOf(group) }))
    .sort((a, b) => (a.day ?? "").localeCompare(b.day ?? "") || tokensOf(b) - tokensOf(a))

const figures = ({ turns, inputTokens, cachedTokens, outputTokens, cost }: Sum) => [
  ...[turns, inputTokens, cachedTokens, outputTokens].map((count) => count?.toLocaleString("en") ?? "-"),
  usageText({ cost }) || "-"
]

/** An id names a person only within its channel. */
const groupingsIn = (text: string) => {
  const names = text.split(",").map((name) => name.trim())
  const by = groupings.filter((key) => names.includes(key) || (key === "channel" && names.includes("person")))
  return Option.liftPredicate(by, () => names.every((name) => groupings.some((key) => key === name)))
}

const by = Options.text("by").pipe(
  Options.withDescription("What to sum by, with commas: person, channel, agent, day. The default is the first three."),
  Options.withDefault("person,channel,agent"),
  Options.filterMap(groupingsIn, "--by takes person, channel, agent or day, or several with commas between them")
)

const days = Options.integer("days").pipe(
  Options.filterMap(
    Option.liftPredicate((count: number) => count >= 1 && count <= 400),
    "--days is from 1 to 400"
  ),
  Options.withDescription("How many days to sum, in UTC and with today: 30 by default."),
  Options.withDefault(30)
)

export const usage = Command.make("usage", { config, json, by, days }, (options) =>
  withStore(
    options,
    Effect.gen(function* () {
      const since = dayOf((yield* Clock.currentTimeMillis) - Duration.toMillis(Duration.days(options.days - 1)))
      const found = yield* usageSince(yield* State, since)
      yield* print(options.json, { since, rows: rowsOf(found, options.by), total: sumOf(found) }, ({ rows, total }) =>
        rows.length === 0
          ? `No agent has reported any usage since ${since}.`
          : table(
              [...options.by.map((key) => key.toUpperCase()), "TURNS", "TOKENS IN", "CACHED", "TOKENS OUT", "COST"],
              [
                ...rows.map((row) => [...options.by.map((key) => row[key] || "(nobody)"), ...figures(row)]),
                [...options.by.map((_, column) => (column === 0 ? "Total" : "")), ...figures(total)]
              ]
            )
      )
    })
  )
).pipe(Command.withDescription("Sum the tokens and cost of turns by person, channel and agent."))
