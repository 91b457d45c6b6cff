// npm run bench [-- <part>...]: the parts are the keys of `parts`. Run it on an idle Linux machine.
import { cpus } from "node:os"
import { turnCost } from "./Cluster.mjs"
import { fairness } from "./Fairness.mjs"
import { crashes, killsInTools, refusals } from "./Faults.mjs"
import { erasing, host, interfaces, million, restart, wide } from "./Scale.mjs"
import { botCount, manyBots, othersWait } from "./Tenants.mjs"
import { latency, median, realTurn, startUp, throughput } from "./Turns.mjs"

const onSqlite = ["postrider", "qwen", "chat-sdk-redis"]

const show = (title, rows) => {
  const rounded = (row) =>
    Object.fromEntries(Object.entries(row).map(([key, value]) => [key, Number(value.toPrecision(3))]))
  console.log(`\n${title}`)
  console.table(Object.fromEntries(Object.entries(rows).map(([name, row]) => [name, rounded(row)])))
}

/** The contenders take turns, so that a slow spell of the machine falls on all of them. Each figure is a median. */
const compare = async (title, names, measure, rounds, key) => {
  const results = Object.fromEntries(names.map((name) => [name, []]))
  for (let round = 0; round < rounds; round++) for (const name of names) results[name].push(await measure(name))
  const rows = Object.entries(results).map(([name, all]) => [
    name,
    Object.fromEntries(Object.keys(all[0]).map((field) => [field, median(all.map((result) => result[field]))]))
  ])
  if (key) for (const [, row] of rows) row.firstOverThis = rows[0][1][key] / row[key]
  show(title, Object.fromEntries(rows))
}

const parts = {
  real: () =>
    compare(
      "A streamed agent turn, 100 at once",
      ["qwen", "postrider", "postrider-no-previews", "chat-sdk-redis", "bare"],
      realTurn,
      3,
      "cpuMs"
    ),
  long: () =>
    compare(
      "A streamed answer with previews",
      ["30000 characters", "3000 characters"],
      (name) => realTurn("postrider", { length: Number.parseInt(name, 10), rounds: 1 }),
      1,
      "cpuMs"
    ),
  turns: () => compare("20,000 turns over 500 chats", onSqlite, throughput, 5, "perSecond"),
  latency: () => compare("One message at a time", onSqlite, latency, 3, "medianMs"),
  start: () => compare("Process start to first answer", onSqlite, startUp, 15, "firstAnswerMs"),
  postgres: () =>
    compare(
      "10,000 turns on PostgreSQL",
      ["postrider-postgres", "chat-sdk-postgres"],
      (name) => throughput(name, { turns: 10_000 }),
      1,
      "perSecond"
    ),
  cluster: () => compare("A turn on PostgreSQL, by the number of nodes", [1, 3], turnCost, 3, "cpuMicros"),
  bots: () =>
    compare(`${botCount} polling bots in one process`, ["postrider", "chat-sdk-redis"], manyBots, 1, "idleHeapKb"),
  tenants: () => compare("The others' answers while tenants come and go", ["example"], othersWait, 1),
  send: () => compare("Send.send from a host, 500 at once", ["library"], () => host("send", 100_000), 3),
  interfaces: () => compare("Sending from outside", ["postrider"], interfaces, 1),
  restart: () => compare("Restart with pending intents", [10_000, 100_000], restart, 1),
  store: () =>
    compare(
      "Turns with stored messages",
      ["a million", "none"],
      (name) => (name === "none" ? throughput("postrider") : million()),
      1,
      "perSecond"
    ),
  erase: () => compare("Erasing one person from a million messages", ["postrider"], erasing, 1),
  growth: () => compare("The heap at rest, around 50,000 turns", ["library"], () => host("growth", 50_000), 1),
  wide: async () => {
    for (const [title, [size, measure]] of Object.entries(wide)) await compare(title, [size, size * 10], measure, 1)
  },
  fairness: () => fairness(compare),
  crashes: () => compare("Ten SIGKILLs under load", onSqlite, crashes, 1),
  tools: () => compare("Twenty SIGKILLs among 200 turns with a tool and an approval", onSqlite, killsInTools, 1),
  refusals: () => compare("429s and 500s under load", onSqlite, refusals, 1)
}

const asked = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)
const unknown = asked.find((name) => !Object.hasOwn(parts, name))
if (unknown) throw new Error(`No part is named ${unknown}. There are: ${Object.keys(parts).join(", ")}`)
console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0].model}`)
for (const name of asked) await parts[name]()
