import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { StoreError } from "../../../schema/Failure.js"
import { type Commit, Conflict, fenced, type StoreService } from "../../../services/Store.js"
import { endOfEventLoop, makeBatcher, type Waiting } from "./Batcher.js"
import { type Driver, type Execute, inTransaction, type Query, together } from "./Driver.js"
import { hasStatements, runStatements } from "./HostStatements.js"
import { entryName } from "./Tables.js"
import { applyGroup, fencedAmong } from "./Writes.js"

type Pending = Waiting<Commit, void, StoreError | Conflict>

/** Some commits of a group cannot be made. The others are tried again without them. */
interface Refused {
  readonly _tag: "Refused"
  readonly commits: ReadonlyArray<Commit>
  readonly error: StoreError | Conflict
}

/** One statement can touch a row only once, so a commit waits for the next group if an earlier one has its row. */
const firstGroup = (
  batch: ReadonlyArray<Pending>
): readonly [now: ReadonlyArray<Pending>, later: ReadonlyArray<Pending>] => {
  const taken = { inbox: new Set<string>(), outbox: new Set<string>(), entries: new Set<string>() }
  for (const [index, { request }] of batch.entries()) {
    for (const write of request.writes) {
      if (write.op === "blob" || write.op === "dropBlobs" || write.op === "statement") continue
      const [rows, row] = "table" in write ? [taken[write.table], write.id] : [taken.entries, entryName(write)]
      // Whatever follows a waiting commit waits too: a lane's order is the order of its commits.
      if (index > 0 && rows.has(row)) return [batch.slice(0, index), batch.slice(index)]
      rows.add(row)
    }
  }
  return [batch, []]
}

/** Commits that wait together share one transaction, and so one sync to disk. They still fail one by one. */
export const makeGroupCommit = (driver: Driver): Effect.Effect<StoreService["commit"], never, Scope.Scope> => {
  const { dialect } = driver

  const write = Effect.fnUntraced(function* (query: Query, execute: Execute, group: ReadonlyArray<Commit>) {
    // The leases stay locked until the end, so it does not matter that the writes do not wait for their check.
    const [stale, commits] = yield* Effect.all(
      [fencedAmong(query, dialect, group), applyGroup(query, dialect, group)],
      together(dialect)
    )
    if (stale.length > 0) return yield* Effect.fail<Refused>({ _tag: "Refused", commits: stale, error: fenced() })
    if (commits.length > 0) return yield* Effect.fail<Refused>({ _tag: "Refused", commits, error: new Conflict() })

    const withStatements = group.filter(hasStatements)
    // The whole group waits for as long as a statement of the host's does.
    if (withStatements.length > 0 && dialect.limitLockWaits) yield* query(dialect.limitLockWaits)
    for (const commit of withStatements) {
      const refused = (error: StoreError): Refused => ({ _tag: "Refused", commits: [commit], error })
      yield* Effect.mapError(runStatements(query, execute, commit), refused)
    }
  })

  const answer = (group: ReadonlyArray<Pending>, result: Effect.Effect<void, StoreError | Conflict>) =>
    Effect.sync(() => {
      for (const pending of group) pending.resume(result)
    })

  const commitGroup = (group: ReadonlyArray<Pending>): Effect.Effect<void> => {
    if (group.length === 0) return Effect.void
    let began = false
    const commits = group.map((pending) => pending.request)
    const transaction = (query: Query, execute: Execute) => {
      const body = Effect.suspend(() => {
        began = true
        return write(query, execute, commits)
      })
      // A deferred constraint refuses a host's statement only at the very end.
      const end = commits.some(hasStatements) ? execute("COMMIT", []) : undefined
      return inTransaction(query, dialect.begin, body, end)
    }
    return Effect.matchEffect(Effect.zipRight(driver.beforeCommit ?? Effect.void, driver.use(transaction)), {
      onSuccess: () => answer(group, Effect.void),
      onFailure: (failure) => {
        if (failure._tag === "Refused") {
          const refused = new Set(failure.commits)
          const lost = group.filter((pending) => refused.has(pending.request))
          const rest = group.filter((pending) => !refused.has(pending.request))
          return Effect.zipRight(commitGroup(rest), answer(lost, Effect.fail(failure.error)))
        }
        if (!began || group.length === 1) return answer(group, failure)
        // One commit may be at fault, such as a file too large for the disk. Halving finds it.
        const half = group.length >> 1
        return Effect.zipRight(commitGroup(group.slice(0, half)), commitGroup(group.slice(half)))
      }
    })
  }

  const serve = (batch: ReadonlyArray<Pending>): Effect.Effect<void> => {
    const [now, later] = firstGroup(batch)
    return Effect.flatMap(commitGroup(now), () => (later.length === 0 ? Effect.void : serve(later)))
  }

  /** Inside the host's transaction, a savepoint keeps a conflict from leaving half a commit behind. */
  const join = (commit: Commit) => (query: Query, execute: Execute) =>
    query("SAVEPOINT postrider").pipe(
      Effect.zipRight(
        Effect.onError(write(query, execute, [commit]), () => Effect.ignore(query("ROLLBACK TO postrider")))
      ),
      Effect.zipRight(query("RELEASE postrider")),
      Effect.mapBoth({ onSuccess: () => {}, onFailure: (error) => (error._tag === "Refused" ? error.error : error) })
    )

  return Effect.map(makeBatcher(endOfEventLoop, serve), (enqueue): StoreService["commit"] =>
    driver.hostDatabase === undefined
      ? enqueue
      : (commit) => Effect.flatMap(driver.ambient, (own) => (own ? own(join(commit)) : enqueue(commit)))
  )
}
