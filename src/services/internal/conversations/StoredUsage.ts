/** The sums of what turns have used. They outlast the turns' own records. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import { segment } from "../../../schema/Keys.js"
import { addUsage, DailyUsage, dayOf } from "../../../schema/Usage.js"
import type { StateService } from "../../State.js"
import { days, keyspace } from "../queue/Keyspace.js"
import type { Transaction } from "../queue/Transaction.js"
import { meterUsage } from "../telemetry/UsageMetrics.js"

const dailyUsage = keyspace("usage", DailyUsage, { ttlMs: days(400) })

type Whose = Pick<DailyUsage, "channel" | "person">

const prefixOf = ({ channel, person }: Whose) => `${channel}/${segment(person)}/`

/** Adds what a turn has used to the sum of its day, and to the metrics once that is committed. */
export const countUsage = (tx: Transaction, turn: Omit<DailyUsage, "day">): Effect.Effect<void, StoreError> => {
  const day = dayOf(tx.now)
  const key = `${prefixOf(turn)}${day}/${segment(turn.agent)}`
  return Effect.map(tx.read(dailyUsage, key), (sum) => {
    tx.onCommit(() => meterUsage(turn))
    tx.write(dailyUsage, key, {
      ...turn,
      day,
      turns: (sum?.turns ?? 0) + turn.turns,
      usage: addUsage(sum?.usage ?? {}, turn.usage)
    })
  })
}

const mostRead = 1_000_000

/** The sums from the day `since` on: one person's, or else everybody's. */
export const usageSince = (
  state: StateService,
  since: string,
  whose?: Whose
): Effect.Effect<ReadonlyArray<DailyUsage>, StoreError> =>
  Effect.map(state.scan(dailyUsage, whose ? prefixOf(whose) : "", mostRead), (entries) =>
    entries.flatMap(([, sum]) => (sum.day >= since ? [sum] : []))
  )
