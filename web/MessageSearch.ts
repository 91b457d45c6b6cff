import type { SummaryPage } from "../src/programs/inspection/Views.js"
import { get } from "./Gateway.js"

/** How many messages the API lists unless it is told otherwise. */
const pageSize = 50

/**
 * Gives what loads one page of a list, again and again. A search looks at one stretch of the store at a time, so the
 * first load goes on until it has found something. Later ones read the newest stretch, and the one where that ended.
 */
export const pageLoader = (
  pathAt: (before: string | undefined) => string,
  start: string | undefined,
  left: AbortSignal
): (() => Promise<SummaryPage>) => {
  let searchedTo: string | undefined
  return async () => {
    const newest = await get<SummaryPage>(pathAt(start))
    if (newest.next === undefined || (newest.items.length > 0 && searchedTo === undefined)) return newest
    searchedTo ??= String(newest.next)
    let older = await get<SummaryPage>(pathAt(searchedTo))
    while (older.items.length === 0 && older.next !== undefined && !left.aborted) {
      searchedTo = String(older.next)
      older = await get<SummaryPage>(pathAt(searchedTo))
    }
    if (newest.items.length >= pageSize) return newest
    const shown = new Set(newest.items.map(({ id }) => id))
    return { items: [...newest.items, ...older.items.filter(({ id }) => !shown.has(id))], next: older.next }
  }
}
