// What a turn costs on PostgreSQL, summed over the processes of a lone gateway or of a cluster.
import { setTimeout as sleep } from "node:timers/promises"
import pg from "pg"
import { stage } from "./Contenders.mjs"
import { closedLoop } from "./Turns.mjs"

const serverFlags = ["-c", "shared_preload_libraries=pg_stat_statements"]
const chats = 500
const turns = 10_000

/** Each process first runs as many turns, so that none is measured while V8 still compiles its code. */
const warmTurnsEach = 5000

export const turnCost = (nodes) =>
  stage("postrider-postgres", { cluster: nodes > 1, serverFlags }, async ({ api, start, database }) => {
    const client = new pg.Client(database)
    await client.connect()
    const count = async (text) => Number((await client.query({ text, rowMode: "array" })).rows[0][0])
    try {
      await client.query("CREATE EXTENSION pg_stat_statements")
      const children = Array.from({ length: nodes }, start)
      await closedLoop(api, { turns: 1, chats: 1, tag: "ready" })
      while (nodes > 1 && (await count("SELECT count(DISTINCT address) FROM postrider_cluster_locks")) < nodes)
        await sleep(100)
      await closedLoop(api, { turns: warmTurnsEach * nodes, chats, tag: "warm" })

      const cpuMs = () => children.reduce((sum, child) => sum + child.cpuMs(), 0)
      await client.query("SELECT pg_stat_statements_reset()")
      const before = cpuMs()
      await closedLoop(api, { turns, chats })
      const cpuMicros = ((cpuMs() - before) * 1000) / turns
      return { cpuMicros, statements: (await count("SELECT sum(calls) FROM pg_stat_statements")) / turns }
    } finally {
      await client.end()
    }
  })
