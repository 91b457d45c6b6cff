/** One scenario for every platform that claims exactly-once: the built command meets lost responses and SIGKILL. */
import assert from "node:assert/strict"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { vi } from "vitest"
import type { ConformanceGateway, ConformancePlatform } from "../../src/testing.js"
import { bin } from "./Command.js"
import { freePort } from "./Daemon.js"
import { type FakeServer, type Fault, type Match, until } from "./FakeServer.js"

export interface CrashRun<Platform> {
  /** A conformance fixture that also gives its fake. */
  readonly fixture: (gateway: ConformanceGateway) => Promise<Platform>
  /** The channel's entry in the config, with its `type`. */
  readonly channel: (platform: Platform) => object
  /** The requests that make a new message. */
  readonly posts: Match
  /** Whether what is said now will reach the gateway. For a webhook it always will. */
  readonly isListening?: (platform: Platform) => boolean
  /** The direct chat if absent. */
  readonly chat?: keyof ConformancePlatform["chats"]
}

const steps: ReadonlyArray<{ readonly fault: Fault; readonly kill?: boolean }> = [
  { fault: { kind: "post-then-drop" } },
  { fault: { kind: "post-then-500" } },
  { fault: { kind: "drop" } },
  { fault: { kind: "post-then-hang" }, kill: true },
  { fault: { kind: "hang" }, kill: true }
]

/** Like a platform, it calls again until the gateway has taken the event. */
const webhookAt =
  (port: number): ConformanceGateway["webhook"] =>
  ({ method = "POST", query, headers, body }) =>
    until(async () => {
      const url = `http://127.0.0.1:${port}/webhooks/chat?${new URLSearchParams(query).toString()}`
      const response = await fetch(url, { method, headers, body }).catch(() => undefined)
      return response && response.status < 500 && { status: response.status, body: await response.text() }
    }, 120_000)

/** Asks a question for each fault, and one more while the gateway is dead. Each must be answered once, and in order. */
export const crashRun = async <Platform extends ConformancePlatform & { readonly fake: FakeServer }>(
  run: CrashRun<Platform>
) => {
  const port = await freePort()
  const platform = await run.fixture({ webhook: webhookAt(port) })
  const { fake } = platform
  const chat = platform.chats[run.chat ?? "direct"]!
  const dir = mkdtempSync(join(tmpdir(), "postrider-crash-"))
  const open = { senderPolicy: "open", groupPolicy: "open", dispatchMode: "followup", pacing: false }
  const channels = { chat: { ...open, ...run.channel(platform) } }
  const config = join(dir, "postrider.yaml")
  writeFileSync(config, JSON.stringify({ state: "state.db", http: { port }, agent: { type: "echo" }, channels }))

  let output = ""
  const start = () => {
    const child = spawn(process.execPath, [bin, "serve", "--config", config], { stdio: ["ignore", "pipe", "pipe"] })
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (bytes) => (output += bytes))
    const closed = once(child, "close")
    return () => (child.kill("SIGKILL"), closed)
  }
  const words: Array<string> = []
  const ask = () => {
    words.push(`question${words.length}z`)
    return platform.say(chat, { text: words.at(-1)!, mention: chat.kind !== "direct" })
  }
  const screen = async () => (await platform.visible(chat)).map(({ text }) => text)
  const answered = () => until(async () => (await screen()).join().includes(words.at(-1)!), 120_000)

  let kill = start()
  try {
    await until(() => run.isListening?.(platform) ?? true, 120_000)
    await ask()
    await answered()
    for (const step of steps) {
      const before = fake.requestsTo(run.posts).length
      fake.failNext(run.posts, step.fault)
      await ask()
      await until(() => fake.requestsTo(run.posts).length > before, 120_000)
      if (step.kill) {
        await kill()
        kill = start()
      }
      // Answers keep their order, so once the next is on screen, the doubt about this one has been settled.
      await ask()
      await answered()
    }
    await kill()
    const asked = ask()
    kill = start()
    await asked
    await answered()

    const answers = async () => (await screen()).map((text) => text.match(/question\d+z|may be a repeat/g)?.join())
    await vi.waitFor(async () => assert.deepEqual(await answers(), words), { timeout: 30_000 })
  } catch (cause) {
    throw new Error(`${String(cause)}\nOn screen: ${JSON.stringify(await screen())}\nThe gateway said:\n${output}`, {
      cause
    })
  } finally {
    await kill()
    await platform.close()
    rmSync(dir, { recursive: true, force: true })
  }
}
