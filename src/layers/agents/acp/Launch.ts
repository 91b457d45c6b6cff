/** Starts an agent's program. The gateway does this itself, or else its keeper does, so it needs nothing but Node. */
import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync } from "node:fs"
import { mkdir } from "node:fs/promises"
import { setTimeout as delay } from "node:timers/promises"
import { stripVTControlCharacters } from "node:util"
import { environmentFor, hideValues } from "./Environment.js"
import { type LineReader, readLines } from "./Lines.js"

export interface ProcessOptions {
  readonly command: string
  readonly args?: ReadonlyArray<string> | undefined
  /** The agent's working folder, and the only place that it can send files from. */
  readonly cwd: string
  /** Makes `cwd`, for this user alone, if it does not exist. */
  readonly createCwd?: boolean | undefined
  /** Added to a short allowlist of the gateway's own variables (PATH, HOME and the like). */
  readonly env?: Readonly<Record<string, string>> | undefined
}

/** How a process has ended, in words that follow "The agent", and the end of what it wrote to stderr. */
export interface Ending {
  readonly how: string
  readonly stderr: string
}

export interface Launched {
  readonly pid: number
  readonly write: (line: string) => void
  /** Starts the flow of its output. The stream that this returns can be paused. */
  readonly read: (reader: Omit<LineReader, "onTooLong">) => Pick<NodeJS.ReadableStream, "pause" | "resume">
  /** Resolves once the process is gone and its output has been read. */
  readonly ended: Promise<Ending>
  /** Ends the process and all that it started. */
  readonly stop: () => Promise<Ending>
}

export const hasGroups = process.platform !== "win32"
const graceSeconds = 2

// Its stdin closes when the process that launched the agent dies, even by SIGKILL.
const watchdogScript = `read _; kill -s TERM -- "-$1"; sleep ${graceSeconds}; kill -s KILL -- "-$1"; rm -rf -- "$2"`

const watch = (group: number, scratch: string): ChildProcess =>
  spawn("/bin/sh", ["-c", watchdogScript, "postrider-watchdog", String(group), scratch], {
    detached: true,
    env: environmentFor({}),
    stdio: ["pipe", "ignore", "ignore"]
  }).on("error", () => {
    // With no shell, the agent still sees its own stdin close.
  })

/** Signals a process that was started `detached`, and all that it has started. */
export const signal = (pid: number, name: NodeJS.Signals): void => {
  try {
    process.kill(hasGroups ? -pid : pid, name)
  } catch {
    // It has gone already.
  }
}

/** The agent gets a process group of its own, which ends when this process does. So does the folder `scratch`. */
export const launch = async (options: ProcessOptions, scratch: string): Promise<Launched> => {
  const { command, args = [], cwd, createCwd, env = {} } = options
  if (createCwd) await mkdir(cwd, { recursive: true, mode: 0o700 })
  if (!existsSync(cwd)) throw new Error(`its cwd, ${cwd}, does not exist`)
  const child = spawn(command, args, { cwd, env: environmentFor(env), detached: hasGroups, windowsHide: true })
  const { pid } = child
  if (pid === undefined) {
    const [error]: ReadonlyArray<NodeJS.ErrnoException> = await once(child, "error")
    throw error?.code === "ENOENT" ? new Error("there is no such program; install it, or give its full path") : error
  }
  const watchdog = hasGroups ? watch(pid, scratch) : undefined

  let tail = ""
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    tail = (tail + text).slice(-32_768)
  })
  // A write to a dead agent is reported by its exit.
  child.stdin.on("error", () => {})

  let running = true
  let fault: string | undefined
  const closed = new Promise((resolve) => child.once("close", resolve))
  const ended = new Promise<string>((resolve) => {
    child.once("exit", (code, name) => resolve(name ? `was killed by ${name}` : `exited with code ${code}`))
  }).then(async (how): Promise<Ending> => {
    running = false
    // Behind a wrapper such as npx, the real agent is still to end. It shares the pipes, and may never close them.
    signal(pid, "SIGTERM")
    await Promise.race([closed, delay(graceSeconds * 1000, undefined, { ref: false })])
    signal(pid, "SIGKILL")
    watchdog?.kill("SIGKILL")
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy()
    return { how: fault ?? how, stderr: hideValues(stripVTControlCharacters(tail), env).trim().slice(-2000) }
  })

  const stop = () => {
    if (!running) return ended
    child.stdin.end()
    signal(pid, "SIGTERM")
    const force = setTimeout(() => running && signal(pid, "SIGKILL"), graceSeconds * 1000)
    return ended.finally(() => clearTimeout(force))
  }

  const read: Launched["read"] = (reader) => {
    const onTooLong = () => {
      fault = "sent a message too large to read, and was stopped"
      void stop()
    }
    const lastLine = readLines(child.stdout, { ...reader, onTooLong })
    // An agent that has closed its output can answer nothing more.
    return child.stdout.once("end", () => {
      reader.onLine(lastLine())
      reader.onPause?.()
      void stop()
    })
  }
  return { pid, write: (line) => void child.stdin.write(`${line}\n`), read, ended, stop }
}
