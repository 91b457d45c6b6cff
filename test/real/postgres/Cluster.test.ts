import { setTimeout as sleep } from "node:timers/promises"
import { expect, it, onTestFinished } from "vitest"
import { until } from "../../support/FakeServer.js"
import { usePostgres } from "../../support/Postgres.js"
import { fleet, spreadOver } from "./Fleet.js"

const server = usePostgres()

it("three nodes under load lose, repeat and reorder nothing, whatever happens to one of them or to the database", async () => {
  const state = await server().database()
  const { start, line, discord, lineChat, discordChat } = await fleet({
    state,
    cluster: true,
    agent: { type: "echo", delayMs: 100 }
  })
  // Slow answers make sure that each blow falls while calls are in flight.
  line.chaos = ({ path }) => (path.endsWith("/push") ? { kind: "delay", ms: 100 } : undefined)
  const chats = Array.from({ length: 32 }, (_, index) => (index % 4 === 0 ? discordChat(index) : lineChat(index)))
  const nodes = await Promise.all([start(), start(), start()])
  await spreadOver(server(), state, 3)
  await until(() => [...discord.sessions.values()].some(({ socket }) => socket?.readyState === 1))

  let isLoaded = true
  onTestFinished(() => void (isLoaded = false))
  const load = chats.map(async (chat, index) => {
    // Some come in pairs, which reach two nodes just after each other.
    for (let round = 0; isLoaded; round++) {
      await chat.ask()
      if (round % 4 > 0) await sleep(800 + index * 10)
      // A slow machine would otherwise fall ever further behind.
      while (isLoaded && chat.asked.length - chat.answers().length > 4) await sleep(100)
    }
  })
  /** Does something, and waits until every chat has had an answer to a question that was asked after it. */
  const survives = async (what: string, blow: () => unknown) => {
    const at = performance.now()
    await blow()
    const marks = chats.map(({ asked }) => `question${asked.length}z`)
    await until(
      async () => (await sleep(50), chats.every((chat, index) => chat.answers().includes(marks[index]))),
      90_000
    )
    console.log(`${what}: every chat had caught up after ${((performance.now() - at) / 1000).toFixed(1)} s`)
  }
  const moved = async (what: string) => {
    const at = performance.now()
    await spreadOver(server(), state, 2)
    console.log(`${what}: the others held every shard after ${((performance.now() - at) / 1000).toFixed(1)} s`)
  }
  const losing = (what: string, signal: NodeJS.Signals, index: number) =>
    Promise.all([survives(what, () => nodes[index].child.kill(signal)), moved(what)])

  await survives("No fault", () => {})
  await losing("SIGKILL", "SIGKILL", 0)
  nodes[0] = await start()
  await spreadOver(server(), state, 3)

  await losing("SIGSTOP", "SIGSTOP", 1)
  await survives("SIGCONT", () => nodes[1].child.kill("SIGCONT"))
  await spreadOver(server(), state, 3)

  for (const index of [0, 1, 2]) {
    await survives("SIGTERM", async () => expect((await nodes[index].kill("SIGTERM")).code).toBe(0))
    const left = "SELECT address FROM postrider_cluster_locks UNION SELECT address FROM postrider_cluster_runners"
    expect(JSON.stringify(await server().sql(state, left))).not.toContain(`:${nodes[index].child.pid}"`)
    nodes[index] = await start()
    await spreadOver(server(), state, 3)
  }

  await survives("A database restart", async () => {
    await server().crash()
    await server().start()
  })
  await spreadOver(server(), state, 3)

  isLoaded = false
  await Promise.all(load)
  const unfinished =
    "SELECT 1 FROM postrider_inbox WHERE shelf > 0 UNION ALL SELECT 1 FROM postrider_outbox WHERE shelf > 0"
  await until(() => chats.every(({ asked, answers }) => answers().includes(asked.at(-1))))
  await until(async () => (await server().sql(state, unfinished)).length === 0)
  for (const { asked, answers } of chats) expect(answers()).toEqual(asked)
  expect(nodes.map(({ child }) => child.exitCode)).toEqual([null, null, null])
  expect(discord.sockets.size).toBe(1)
  console.log(`${chats.flatMap(({ asked }) => asked).length} messages, each answered once and in order`)
})

it("an owner that was frozen past its lease wakes with an answer, and can neither store nor send it", async () => {
  const state = await server().database()
  // A lease lasts at least four seconds past any moment, so the frozen node's answer is due before its lease ends.
  const { start, line, lineChat } = await fleet({
    state,
    cluster: { lease: "6s" },
    agent: { type: "echo", delayMs: 4000 }
  })
  const running = (attempt: number) =>
    until(async () => {
      const rows = await server().sql(state, "SELECT data FROM postrider_inbox WHERE status = 'running'")
      return rows.some(({ data }) => JSON.parse(data).attempt === attempt)
    })
  const frozen = await start()
  const chat = lineChat(0)
  await chat.ask()
  await running(1)
  frozen.child.kill("SIGSTOP")
  await start()
  await chat.ask()
  await running(2)
  frozen.child.kill("SIGCONT")

  await until(() => chat.answers().length === 2)
  expect(chat.answers()).toEqual(chat.asked)
  // The platform's key would hide a second call, so the calls themselves are counted.
  expect(line.requestsTo("/push")).toHaveLength(2)
  const [first] = await server().sql(state, "SELECT data FROM postrider_inbox ORDER BY seq")
  expect(JSON.parse(first.data)).toMatchObject({ status: "answered", attempt: 2 })
  expect(frozen.child.exitCode).toBeNull()
})

it("a lone gateway needs no settings, refuses a second one, and takes up its work straight after a kill", async () => {
  const state = await server().database()
  const { start, run, line, lineChat } = await fleet({ state })
  const first = await start()
  const second = await run(["serve"])
  expect(second).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Another gateway is running on postgres://")
  })
  expect(second.stderr).not.toContain("throwaway")

  const chat = lineChat(0)
  line.failNext("/push", { kind: "post-then-hang" })
  await chat.ask()
  await until(() => line.messages.length === 1)
  await first.kill()
  // It would be refused, and not wait, if the dead one's lock were still there.
  await start()
  await chat.ask()
  await until(() => chat.answers().includes(chat.asked[1]))
  expect(chat.answers()).toEqual(chat.asked)
})
