import * as Effect from "effect/Effect"
import * as CleanUp from "../../../services/CleanUp.js"
import type { EntryRow, Store, Write } from "../../../services/state/Store.js"
import type { Parameter, Query } from "../sql/Driver.js"
import { entryName } from "../sql/Tables.js"
import { sqlite } from "./Dialect.js"

const isEntry = (write: Write) => write.op === "set" || write.op === "unset"

const capacity = 20_000

/** A longer value is rare, and would make the cache's size hard to bound. */
const longestValue = 512

/**
 * Remembers the entries that every turn reads. Our own commits drop what they write, and each looks whether another
 * process has written, so a remembered entry is never older than our last commit.
 */
export class EntryCache {
  readonly #reads = new Map<string, Effect.Effect<EntryRow | undefined>>()
  /** Rises with every drop, so that a read which a write has overtaken is not remembered. */
  #drops = 0
  #dataVersion: unknown

  /** The connection's `query`, with a look for other writers whenever a transaction has begun. */
  watching(query: Query): Query {
    const look = Effect.map(query<[number]>("PRAGMA data_version"), (rows) => {
      if (rows[0]?.[0] !== this.#dataVersion) this.#drop()
      this.#dataVersion = rows[0]?.[0]
    })
    const lookOrDrop = Effect.orElse(look, () => Effect.sync(() => this.#drop()))
    return <Row extends ReadonlyArray<unknown>>(text: string, parameters?: ReadonlyArray<Parameter>) => {
      const rows = query<Row>(text, parameters)
      return text === sqlite.begin ? Effect.zipLeft(rows, lookOrDrop) : rows
    }
  }

  around(store: Store): Store {
    return {
      ...store,
      commit: (commit) => {
        if (!commit.writes.some(isEntry)) return store.commit(commit)
        const names = commit.writes.filter(isEntry).map(entryName)
        return CleanUp.ensuring(() => [store.commit(commit), () => this.#drop(names)])
      },
      entry: (key, freshness) => {
        if (freshness === undefined) return store.entry(key)
        const name = entryName(key)
        return Effect.suspend(() => {
          const drops = this.#drops
          return this.#reads.get(name) ?? Effect.tap(store.entry(key), (row) => this.#keep(name, row, drops))
        })
      }
    }
  }

  #keep(name: string, row: EntryRow | undefined, drops: number): void {
    if (drops !== this.#drops || (row?.value.length ?? 0) > longestValue) return
    if (this.#reads.size >= capacity) this.#reads.clear()
    this.#reads.set(name, Effect.succeed(row))
  }

  #drop(names?: ReadonlyArray<string>): void {
    this.#drops++
    if (names === undefined) this.#reads.clear()
    else for (const name of names) this.#reads.delete(name)
  }
}
