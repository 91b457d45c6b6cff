// Each contender runs as a process of its own, in a fresh folder, against the same Bot API.
import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import {
  chownSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  writeFileSync
} from "node:fs"
import { connect, createServer } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { BotApi, token } from "./BotApi.mjs"

const here = (path) => fileURLToPath(new URL(path, import.meta.url))
export const bin = process.env.POSTRIDER_BIN ?? here("../dist/bin/postrider.js")

export const freePort = async () => {
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const { port } = server.address()
  await once(server.close(), "close")
  return port
}

const cpuMsOf = (pid) =>
  readFileSync(`/proc/${pid}/stat`, "utf8")
    .split(" ")
    .slice(13, 15)
    .reduce((sum, ticks) => sum + ticks * 10, 0)

/** The keepers that the gateways in this folder have started. Each works in a folder inside it. */
const keepersIn = (dir) =>
  readdirSync("/proc")
    .filter((pid) => {
      try {
        return readlinkSync(`/proc/${pid}/cwd`).startsWith(`${dir}/state.db.agents/`)
      } catch {
        return false
      }
    })
    .filter((pid) => readFileSync(`/proc/${pid}/comm`, "utf8").startsWith("postrider-keep"))

/** Give this as `acp`, and a contender runs that agent in place of its echo. */
export const acpAgent = here("peers/acp-agent.mjs")

const launch = (command, args, options, signal = "SIGKILL") => {
  const child = spawn(command, args, { stdio: process.env.BENCH_LOG ? "inherit" : "ignore", ...options })
  const closed = once(child, "close")
  return {
    kill: (how = signal) => (child.kill(how), closed),
    peakMb: () => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]) / 1024,
    cpuMs: () => cpuMsOf(child.pid)
  }
}

const untilListening = async (port) => {
  for (let tries = 0; tries < 600; tries++) {
    const socket = connect(port, "127.0.0.1")
    if (
      await once(socket, "connect").then(
        () => socket.destroy(),
        () => false
      )
    )
      return sleep(500)
    await sleep(50)
  }
  throw new Error(`Nothing listens on port ${port}`)
}

/** Throwaway servers with their default settings. */
export const databases = {
  redis: async (dir) => {
    const port = await freePort()
    const server = launch("redis-server", ["--port", port, "--bind", "127.0.0.1"], { cwd: dir })
    await untilListening(port)
    return { ...server, url: `redis://127.0.0.1:${port}` }
  },
  postgres: async (dir, { serverFlags = [] }) => {
    const port = await freePort()
    const programs = join("/usr/lib/postgresql", readdirSync("/usr/lib/postgresql").at(-1), "bin")
    const data = join(dir, "postgres")
    // PostgreSQL refuses to run as root.
    const user = process.getuid() === 0 ? { uid: 65534, gid: 65534, cwd: dir } : {}
    mkdirSync(data)
    if (user.uid) for (const path of [dir, data]) chownSync(path, user.uid, user.gid)
    execFileSync(join(programs, "initdb"), ["-D", data, "-U", "bench", "-A", "trust", "-E", "UTF8"], {
      ...user,
      stdio: "ignore"
    })
    const server = launch(
      join(programs, "postgres"),
      ["-D", data, "-p", port, "-k", data, "-h", "127.0.0.1", ...serverFlags],
      user,
      "SIGQUIT"
    )
    await untilListening(port)
    return { ...server, url: `postgres://bench@127.0.0.1:${port}/postgres` }
  }
}

const postrider = ({ dir, apiRoot, delayMs, database, acp, channel, cluster, port = 0 }) => {
  const bench = { type: "telegram", token, apiRoot, senderPolicy: "open", pacing: false, ...channel }
  const config = {
    state: database ?? "state.db",
    cluster,
    http: { port },
    agent: acp ? { type: "acp", command: process.execPath, args: [acp], cwd: "." } : { type: "echo", delayMs },
    channels: { bench }
  }
  writeFileSync(join(dir, "postrider.yaml"), JSON.stringify(config))
  return [...(process.env.BENCH_NODE_OPTIONS?.split(" ") ?? []), bin, "serve"]
}

const peer = (file) => (options) => [here(`peers/${file}`), JSON.stringify({ ...options, token })]

export const contenders = {
  postrider: { args: postrider },
  "postrider-no-previews": {
    args: (options) => postrider({ ...options, channel: { streaming: "off", ...options.channel } })
  },
  bare: { args: peer("bare.mjs") },
  qwen: { args: peer("qwen.mjs") },
  "chat-sdk-redis": { args: peer("chat-sdk.mjs"), database: "redis" },
  "postrider-postgres": { args: postrider, database: "postgres" },
  "chat-sdk-postgres": { args: peer("chat-sdk.mjs"), database: "postgres" }
}

/** Gives `run` a Bot API and a way to start the contender, and clears everything away afterwards. */
export const stage = async (name, options, run) => {
  const dir = mkdtempSync(join(tmpdir(), "postrider-bench-"))
  const api = await new BotApi().start()
  const { args, database: kind } = contenders[name]
  const database = kind && (await databases[kind](dir, options))
  const started = []
  const start = () => {
    const words = args({ dir, apiRoot: api.url, delayMs: 0, database: database?.url, ...options })
    started.push(launch(process.execPath, words, { cwd: dir, env: { PATH: process.env.PATH, HOME: dir } }))
    return started.at(-1)
  }
  try {
    const keepersCpuMs = () => keepersIn(dir).reduce((sum, pid) => sum + cpuMsOf(pid), 0)
    return await run({ api, start, dir, keepersCpuMs, database: database?.url })
  } finally {
    for (const child of started) await child.kill(process.env.BENCH_NODE_OPTIONS ? "SIGTERM" : "SIGKILL")
    for (const pid of keepersIn(dir)) process.kill(Number(pid), "SIGKILL")
    await database?.kill()
    api.stop()
    rmSync(dir, { recursive: true, force: true })
  }
}
