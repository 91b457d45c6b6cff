/** The built command as three processes, each with an ACP agent of its own, behind one Telegram bot that is polled. */
import { writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, it, onTestFinished } from "vitest"
import { deployment } from "../../support/Command.js"
import { until } from "../../support/FakeServer.js"
import { FakeTelegram } from "../../support/FakeTelegram.js"
import { usePostgres } from "../../support/Postgres.js"
import { spreadOver } from "./Fleet.js"

const server = usePostgres()

const tool = { update: { sessionUpdate: "tool_call", toolCallId: "t", title: "Build", status: "in_progress" } }
const options = ["allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }))
/** The nodes share a folder, in which each finds the sessions that the others began. */
const agent = { capabilities: { sessionCapabilities: { resume: {} } }, sessions: "." }
const approval = { ask: { toolCall: { toolCallId: "t", title: "Deploy" }, options } }

it("a rolling restart interrupts no long turn and no approval, and the other chats are answered meanwhile", async () => {
  const state = await server().database()
  const telegram = await new FakeTelegram().start()
  const open = { senderPolicy: "open", groupPolicy: "open", dispatchMode: "followup", pacing: false }
  const place = deployment({
    state,
    cluster: true,
    limits: { drain: "10m" },
    agent: {
      type: "acp",
      command: `${process.execPath} ${resolve("test/support/scripted-agent.mjs")} '${JSON.stringify(agent)}'`
    },
    channels: {
      bot: {
        type: "telegram",
        ...telegram.settings,
        ...open,
        operators: ["7"],
        groups: { "*": { requireMention: false } }
      }
    }
  })
  const all: Array<ReturnType<typeof place.serve>> = []
  let isLoaded = true
  onTestFinished(async ({ task }) => {
    isLoaded = false
    if (task.result?.state === "fail") console.error(all.map(({ output }) => output.stderr.slice(-3000)).join("\n--\n"))
    await telegram.stop()
  })
  const start = async () => {
    const node = place.serve()
    all.push(node)
    await node.url()
    return node
  }
  const say = (chatId: number, userId: number, steps: Array<unknown>) =>
    telegram.say({ chatId, userId, text: JSON.stringify(steps) })
  const sql = (text: string) => server().sql(state, text)
  const nodes = await Promise.all([start(), start(), start()])
  await spreadOver(server(), state, 3)

  // Another person asks short questions in each group in which a long turn runs, and so in the very same shard.
  const groups = Array.from({ length: 18 }, (_, index) => -1001 - index)
  const asked = groups.map(() => 0)
  let longestWait = 0
  const load = groups.map(async (chatId, index) => {
    while (isLoaded) {
      const [word, at] = [`short${asked[index]++}`, performance.now()]
      say(chatId, 8, [word])
      await until(() => telegram.texts(chatId).includes(word), 60_000)
      if (asked[index] > 1) longestWait = Math.max(longestWait, performance.now() - at)
      await sleep(700 + index * 10)
    }
  })
  const everyGroupIsAnswered = async () => {
    const marks = [...asked]
    await until(() => asked.every((count, index) => count > marks[index] + 1), 60_000)
  }
  await everyGroupIsAnswered()

  for (const [round, old] of nodes.entries()) {
    const gate = join(place.dir, `gate${round}`)
    const kinds = [
      [tool, { untilFile: gate }, `long${round}`],
      [approval, ` round${round}`],
      [tool, { untilCancelled: true }]
    ]
    for (const [index, chatId] of groups.entries()) say(chatId, 7, kinds[index % 3])
    const acted = "SELECT 1 FROM postrider_inbox WHERE status = 'running' AND data LIKE '%\"acted\":true%'"
    await until(async () => (await sleep(50), (await sql(acted)).length === groups.length), 60_000)
    for (const chatId of groups) say(chatId, 7, [`next${round}`])

    // The new node joins before the old one leaves, except in the last round.
    if (round < 2) await Promise.all([start(), spreadOver(server(), state, 4)])
    old.child.kill("SIGTERM")
    await spreadOver(server(), state, round < 2 ? 3 : 2)
    await everyGroupIsAnswered()
    expect(await sql(acted)).toHaveLength(groups.length)
    expect(await sql("SELECT 1 FROM postrider_entries WHERE name LIKE 'kept-lane %'")).not.toEqual([])

    writeFileSync(gate, "")
    for (const [index, chatId] of groups.entries()) {
      if (index % 3 === 1) {
        const question = await until(() => telegram.visible(chatId).findLast(({ buttons }) => buttons?.length))
        telegram.press(question, question.buttons[0].text)
      }
      if (index % 3 === 2) telegram.say({ chatId, text: "/cancel" })
    }
    expect((await old.ended).code).toBe(0)
    for (const [index, chatId] of groups.entries()) {
      if (index % 3 === 2) continue
      const answer = index % 3 === 0 ? `long${round}` : `allow_once round${round}`
      await until(() => telegram.texts(chatId).includes(`next${round}`))
      expect(telegram.texts(chatId).filter((text) => [answer, `next${round}`].includes(text))).toEqual([
        answer,
        `next${round}`
      ])
    }
  }

  isLoaded = false
  await Promise.all(load)
  for (const [index, chatId] of groups.entries())
    expect(telegram.texts(chatId).filter((text) => text.startsWith("short"))).toEqual(
      Array.from({ length: asked[index] }, (_, count) => `short${count}`)
    )
  const records = await sql("SELECT data FROM postrider_inbox")
  expect(
    records.map(({ data }) => JSON.parse(data)).filter(({ status, attempt }) => status === "failed" || attempt > 1)
  ).toEqual([])
  await until(async () => (await sql("SELECT 1 FROM postrider_entries WHERE name LIKE 'kept-lane %'")).length === 0)
  expect(await sql("SELECT 1 FROM postrider_leases WHERE scope LIKE 'node/%'")).toHaveLength(2)
  console.log(`${records.length} messages; the longest wait for a short answer was ${Math.round(longestWait)} ms`)
})
