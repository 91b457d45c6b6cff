/** How a gateway, or a command, starts keepers and talks to them. Each has a folder inside its agent's own. */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { chmod, mkdir, mkdtemp, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises"
import { createRequire } from "node:module"
import { connect, type Socket } from "node:net"
import { tmpdir } from "node:os"
import { basename, join } from "node:path"
import { createInterface } from "node:readline"
import type { ToolServer } from "../CallerTokens.js"
import { environmentFor } from "../Environment.js"
import type { Ending } from "../Launch.js"
import { readLines } from "../Lines.js"
import type { AgentProcess } from "../Process.js"
import {
  files,
  type Greeting,
  type Handover,
  mostHeld,
  type Report,
  type Setup,
  type Status,
  version
} from "./Protocol.js"

export interface KeptProcess extends AgentProcess, Omit<Handover, "toolServer"> {
  readonly folder: string
  /** Ends the connection, and leaves the agent to the next gateway. */
  readonly leave: () => Promise<unknown>
}

/** A keeper that has not answered by then is stuck, or stopped by a signal. */
const answerWithinMs = 10_000

/** The folders of an agent's keepers, living or not. */
export const keeperFolders = (home: string): Promise<ReadonlyArray<string>> =>
  readdir(home).then(
    (names) => names.filter((name) => name.startsWith("keeper-")).map((name) => join(home, name)),
    () => []
  )

/** The file that names the keeper that was started last. It may have gone on with the sessions of any earlier one. */
const newestIn = (home: string) => join(home, "newest")

/** The folder of the only keeper that may be given new turns. */
export const newestKeeper = (home: string): Promise<string | undefined> =>
  readFile(newestIn(home), "utf8").then(
    (name) => join(home, name),
    () => undefined
  )

/** Undefined if no keeper listens there. A socket's path holds about 100 bytes, so it is reached by a short link. */
const greet = async (folder: string, greeting: Greeting): Promise<Socket | undefined> => {
  const nearby = await mkdtemp(join(tmpdir(), "postrider-"))
  try {
    await symlink(folder, join(nearby, "k"))
    const socket = connect(join(nearby, "k", files.socket))
    await once(socket, "connect")
    socket.setTimeout(answerWithinMs, () => socket.destroy()).on("error", () => {})
    socket.write(`${JSON.stringify(greeting)}\n`)
    return socket
  } catch (error) {
    if (error instanceof Error && /ENOENT|ECONNREFUSED/.test(error.message)) return undefined
    throw error
  } finally {
    await rm(nearby, { recursive: true })
  }
}

const closeOf = (socket: Socket) => new Promise((resolve) => socket.once("close", resolve))

/** How a keeper stands, or undefined if there is none. After `stop`, this resolves when it and its agent have gone. */
export const askKeeper = async (folder: string, wants: "status" | "stop"): Promise<Status | undefined> => {
  const socket = await greet(folder, { wants })
  if (socket === undefined) return undefined
  let status: Status | undefined
  createInterface({ input: socket.on("error", () => {}) })
    .on("error", () => {})
    .once("line", (line) => (status = JSON.parse(line).status))
  await closeOf(socket)
  return status
}

/** Becomes a keeper's gateway. Undefined if there is no keeper, or one of another version. */
export const attachToKeeper = async (folder: string, toolServer?: ToolServer): Promise<KeptProcess | undefined> => {
  const socket = await greet(folder, { wants: "attach", version, toolServer })
  if (socket === undefined) return undefined
  const early: Array<readonly [string, number]> = []
  let onLine = (line: string, number: number): void => void early.push([line, number])
  let onPause = () => {}
  let ending: Ending = { how: "has lost its keeper", stderr: "" }
  const ended = closeOf(socket).then(() => ending)

  const handover = await new Promise<Handover | undefined>((resolve) => {
    void ended.then(() => resolve(undefined))
    const hear = (report: Report) => {
      if ("handover" in report) resolve(report.handover)
      if ("ended" in report) ending = report.ended
    }
    readLines(socket, {
      maxBytes: 3 * mostHeld,
      onTooLong: () => socket.destroy(),
      onPause: () => onPause(),
      onLine: (line) => {
        if (line.startsWith("{")) return hear(JSON.parse(line))
        const space = line.indexOf(" ")
        onLine(line.slice(space + 1), Number(line.slice(0, space)))
      }
    })
  })
  if (handover === undefined) return undefined
  socket.setTimeout(0)

  return {
    ...handover,
    folder,
    scratch: join(folder, files.scratch),
    read: (each, pause) => {
      onLine = each
      onPause = pause
      for (const [line, number] of early.splice(0)) each(line, number)
      pause()
    },
    tell: (order) => {
      if (socket.writable) socket.write(`${JSON.stringify(order)}\n`)
    },
    ended,
    stop: () =>
      askKeeper(folder, "stop")
        .finally(() => socket.end())
        .then(() => ended),
    leave: () => {
      socket.end()
      return ended
    }
  }
}

/** Starts a keeper, which starts the agent. Its settings go by a pipe, since anyone can read a command line. */
export const startKeeper = async (home: string, setup: Setup, toolServer?: ToolServer): Promise<KeptProcess> => {
  await mkdir(home, { recursive: true, mode: 0o700 })
  await chmod(home, 0o700)
  const folder = await mkdtemp(join(home, "keeper-"))
  await writeFile(newestIn(home), basename(folder))
  const keeper = spawn(process.execPath, [createRequire(import.meta.url).resolve("#keeper")], {
    cwd: folder,
    detached: true,
    env: environmentFor({}),
    stdio: ["pipe", "pipe", "ignore"]
  })
  keeper.unref()
  keeper.stdin.on("error", () => {}).end(JSON.stringify(setup))
  const [answer] = await Promise.race([once(keeper.stdout, "data"), once(keeper, "close")])
  keeper.stdout.destroy()
  const failure = Buffer.isBuffer(answer) ? answer.toString().trim() : "its keeper did not start"
  const kept = failure === "" ? await attachToKeeper(folder, toolServer) : undefined
  if (kept === undefined) throw new Error(failure || "it ended at once")
  return kept
}
