/** The only messages between nodes: the names of shards that have wake-ups waiting, sent with `NOTIFY`. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type pg from "pg"
import { poolDriver } from "../state/postgres/Pool.js"

const channel = "postrider"

/** Makes one of the pool's connections hear nudges. */
export const listen = `LISTEN ${channel}`

/** Gives a way to nudge a shard's owner. Nudges that are made while one is on its way travel together. */
export const makeNudges: (
  pool: pg.Pool,
  heard: (shards: ReadonlyArray<string>) => void
) => Effect.Effect<(shard: string) => void, never, Scope.Scope> = Effect.fnUntraced(function* (pool, heard) {
  pool.on("connect", (client) => client.on("notification", ({ payload = "" }) => heard(payload.split(" "))))
  const { use } = poolDriver(pool)
  const waiting = new Set<string>()
  const due = Effect.unsafeMakeLatch()
  const send = Effect.suspend(() => {
    const shards = [...waiting].join(" ")
    waiting.clear()
    return Effect.ignore(use((query) => query("SELECT pg_notify(?, ?)", [channel, shards])))
  })
  yield* Effect.forkScoped(Effect.interruptible(Effect.forever(Effect.all([due.await, due.close, send]))))
  return (shard) => {
    waiting.add(shard)
    due.unsafeOpen()
  }
})
