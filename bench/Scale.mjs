// Postrider alone: large stores, large backlogs, and each kind of work at its usual size and at ten times that.
import { execFile } from "node:child_process"
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import Database from "better-sqlite3"
import { acpAgent, bin, freePort, stage } from "./Contenders.mjs"
import { closedLoop, median, throughput } from "./Turns.mjs"

const here = (path) => fileURLToPath(new URL(path, import.meta.url))
const node = (args, options) => promisify(execFile)(process.execPath, args, options)
const hostIn = async (dir, scenario, size) =>
  JSON.parse((await node(["--expose-gc", here("Host.mjs"), scenario, dir, size])).stdout)

const elapsed = async (run) => {
  const began = performance.now()
  await run()
  return performance.now() - began
}

export const host = async (scenario, size) => {
  const dir = mkdtempSync(join(tmpdir(), "postrider-bench-"))
  return hostIn(dir, scenario, size).finally(() => rmSync(dir, { recursive: true }))
}

export const restart = (pending) =>
  stage("postrider", {}, async ({ api, start, dir }) => {
    await hostIn(dir, "backlog", pending)
    const began = performance.now()
    const child = start()
    let [sent, firstSendMs] = [0, 0]
    await new Promise((resolve) => {
      api.onPost = () => {
        firstSendMs ||= performance.now() - began
        if (++sent === pending) resolve()
      }
    })
    return { firstSendMs, perSecond: (pending * 1000) / (performance.now() - began), peakMb: child.peakMb() }
  })

/** Runs a thousand real turns, and copies their rows until each table has a million. */
const fill = async ({ api, start, dir }) => {
  const child = start()
  await closedLoop(api, { turns: 1000, chats: 500, tag: "old" })
  await child.kill("SIGTERM")
  const db = new Database(join(dir, "state.db"))
  for (const table of ["postrider_inbox", "postrider_outbox"]) {
    const columns = "lane, channel, status, shelf, revision, stamp, updated_at, data, body"
    db.exec(`WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 999)
      INSERT INTO ${table} (id, ${columns})
      SELECT replace(id, 'bench/424242424/', 'bench/424242424/' || n || '0'), ${columns} FROM copies, ${table} WHERE seq <= 1000`)
  }
  db.close()
}

export const million = async () => {
  const lists = {}
  const prepare = async (setting) => {
    await fill(setting)
    const command = (...args) => elapsed(() => node([bin, ...args], { cwd: setting.dir }))
    lists.listMs = await command("outbox", "list")
    lists.searchMs = await command("outbox", "list", "no such words")
  }
  return { ...(await throughput("postrider", { prepare })), ...lists }
}

/** Erases one of 500 people from a million messages, while someone else keeps asking. */
export const erasing = () =>
  stage("postrider", {}, async (setting) => {
    const { api, start, dir } = setting
    await fill(setting)
    const storeMb = statSync(join(dir, "state.db")).size / 2 ** 20
    start()
    await closedLoop(api, { turns: 1, chats: 1, tag: "ready" })
    let ms
    const erase = elapsed(() => node([bin, "erase", "bench", "--person", "2"], { cwd: dir })).then(
      (took) => (ms = took)
    )
    let longestWaitMs = 0
    for (let count = 0; ms === undefined; count++) {
      const [waitMs] = await closedLoop(api, { turns: 1, chats: 1, tag: `meanwhile${count}x` })
      longestWaitMs = Math.max(longestWaitMs, waitMs)
      await Promise.race([erase, sleep(100)])
    }
    return { seconds: ms / 1000, longestWaitMs, storeMb }
  })

/** One message at a time through the HTTP API and through the command, and 100 at once through the API. */
export const interfaces = async () => {
  const port = await freePort()
  return stage("postrider", { port }, async ({ api, start, dir }) => {
    start()
    await closedLoop(api, { turns: 1, chats: 1 })
    await sleep(1000)
    const headers = {
      authorization: `Bearer ${readFileSync(join(dir, "state.db.token"), "utf8").trim()}`,
      "content-type": "application/json"
    }
    const post = async (chat) => {
      const body = JSON.stringify({
        channel: "bench",
        target: { kind: "direct", id: String(chat) },
        body: { text: "hello" }
      })
      const response = await fetch(`http://127.0.0.1:${port}/api/messages`, { method: "POST", headers, body })
      if (!response.ok) throw new Error(await response.text())
      await response.arrayBuffer()
    }
    const times = async (count, run) => {
      const all = []
      while (all.length < count) all.push(await elapsed(run))
      return all
    }
    const httpMedianMs = median(await times(500, () => post(1)))
    const ms = await elapsed(() =>
      Promise.all(Array.from({ length: 100 }, (_, chat) => times(50, () => post(chat + 1))))
    )
    const commandMedianMs = median(await times(5, () => node([bin, "send", "bench", "1", "hello"], { cwd: dir })))
    return { httpMedianMs, httpPerSecond: 5_000_000 / ms, commandMedianMs }
  })
}

const markdown = (length) => {
  const section =
    "## Findings\n\nThe **cache** was `cold`, see [the log](https://example.com).\n\n- one\n- two\n\n```js\nrun()\n```\n\n"
  return section.repeat(Math.ceil(length / section.length))
}

const seconds = async (turns, options) => {
  const { perSecond, peakMb } = await throughput("postrider", { turns, ...options })
  return { seconds: turns / perSecond, peakMb }
}

const burst = (count) =>
  stage("postrider", { channel: { dispatchMode: "followup" } }, async ({ api, start }) => {
    const child = start()
    await closedLoop(api, { turns: 1, chats: 1 })
    let answers = 0
    const all = new Promise((resolve) => (api.onPost = () => ++answers === count && resolve()))
    for (let index = 0; index < count; index++) api.say(1, `message ${index}`)
    return { seconds: (await elapsed(() => all)) / 1000, peakMb: child.peakMb() }
  })

const withFile = (bytes) => ({
  chats: 5,
  prepare: ({ api }) => void (api.file = Buffer.alloc(bytes, 1)),
  question: (word) => [
    undefined,
    { caption: word, document: { file_id: "f", file_name: "data.bin", file_size: bytes } }
  ]
})

/** Each takes a size, and is run at the one given and at ten times that. */
export const wide = {
  "100 Markdown answers, characters each": [
    10_000,
    // So long a question waits a second for the rest of a paste. With a chat each, they all wait at once.
    (size) => seconds(100, { chats: 100, question: (word) => [markdown(size) + word] })
  ],
  "simultaneous five-second streams": [1000, (size) => host("streams", size)],
  "sessions opened and left idle": [10_000, (size) => seconds(size, { freshChats: true })],
  "messages at once in one chat": [100, burst],
  "50 inbound files, bytes each": [1_000_000, (size) => seconds(50, withFile(size))],
  "turns through an ACP agent": [1000, (size) => seconds(size, { chats: 50, acp: acpAgent })]
}
