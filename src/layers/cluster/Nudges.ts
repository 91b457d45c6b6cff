/** The only messages between nodes: the names of shards that have wake-ups waiting, sent with `NOTIFY`. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type pg from "pg"
import { runOnDemand } from "../../services/internal/runtime/Background.js"
import { poolDriver } from "../state/postgres/Pool.js"
import type { Nudges } from "./Node.js"

const channel = "postrider"

/** Makes one of the pool's connections hear nudges. */
export const listen = `LISTEN ${channel}`

/** Nudges that are made while one is on its way travel together. */
export const makeNudges: (pool: pg.Pool) => Effect.Effect<Nudges, never, Scope.Scope> = Effect.fnUntraced(
  function* (pool) {
    let heard: (words: ReadonlyArray<string>) => void = () => {}
    pool.on("connect", (client) => client.on("notification", ({ payload = "" }) => heard(payload.split(" "))))
    const { use } = poolDriver(pool)
    const waiting = new Set<string>()
    const sendWaiting = yield* runOnDemand(
      Effect.suspend(() => {
        const words = [...waiting].join(" ")
        waiting.clear()
        return Effect.ignore(use((query) => query("SELECT pg_notify(?, ?)", [channel, words])))
      })
    )
    return {
      send: (word) => {
        waiting.add(word)
        sendWaiting()
      },
      onHeard: (listener) => void (heard = listener)
    }
  }
)
