/** Finds and removes the records that cannot be read. They hold up nothing, but they are counted and never pruned. */
import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { StateService } from "../../State.js"
import type { RowHead, Table } from "../../Store.js"
import { everything } from "./Keyspace.js"

export interface DamagedRecord extends Pick<RowHead, "id" | "revision"> {
  readonly table: Table
  /** What is stored, which may still tell a person what the message was. */
  readonly text: string
}

const ifDamaged = (state: StateService, table: Table, { id, revision }: RowHead) => {
  const read: Effect.Effect<unknown, StoreError> = state[table].get(id)
  return Effect.catchIf(
    Effect.as(read, []),
    ({ reason }) => reason === "damaged",
    () => Effect.map(state.store.get(table, id), (row) => [{ table, id, revision, text: `${row?.data} ${row?.body}` }])
  )
}

/** Reads every record that is queued, failed or parked. */
export const findDamaged: (state: StateService) => Effect.Effect<ReadonlyArray<DamagedRecord>, StoreError> =
  Effect.fnUntraced(function* (state) {
    const found: Array<DamagedRecord> = []
    for (const table of ["inbox", "outbox"] as const) {
      for (const stage of ["queued", "failed", "parked"] as const) {
        const heads = yield* state.store.oldest(table, stage, everything)
        const damaged = yield* Effect.forEach(heads, (head) => ifDamaged(state, table, head), { concurrency: 64 })
        for (const record of damaged.flat()) found.push(record)
      }
    }
    return found
  })

export const removeDamaged = (
  state: StateService,
  records: ReadonlyArray<DamagedRecord>
): Effect.Effect<void, StoreError> =>
  state.transact((tx) =>
    Effect.sync(() => records.forEach(({ table, id, revision }) => tx.add({ op: "purge", table, id, revision })))
  )
