import * as Effect from "effect/Effect"
import type { StoreError } from "../../../schema/Failure.js"
import type { ListFilter } from "../../Store.js"
import type { QueueReader } from "./Queue.js"

/** SQLite answers without waiting, so a long scan would otherwise keep every socket from being read. */
const letOthersRun = Effect.async<void>((resume) => void setImmediate(resume, Effect.void))

/** Goes through all the records that a filter finds, newest page first. Within a page the oldest comes first. */
export const forEachPage = <A>(
  reader: QueueReader<A>,
  filter: Omit<ListFilter, "before" | "limit">,
  use: (records: ReadonlyArray<A>) => Effect.Effect<unknown, StoreError>
): Effect.Effect<void, StoreError> =>
  Effect.gen(function* () {
    let before: number | undefined
    do {
      const page = yield* reader.list({ ...filter, before, limit: 250 })
      yield* use(page.items.toReversed())
      before = page.next
      if (before !== undefined) yield* letOthersRun
    } while (before !== undefined)
  })
