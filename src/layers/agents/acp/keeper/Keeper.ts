/**
 * The keeper: a small process that owns an agent's pipes, so that the agent outlives a gateway. It numbers the agent's
 * lines and holds each until a gateway says to forget it. A gateway that attaches gets them all again, with the notes
 * that the last one left. It runs in a folder of its own, and loads nothing but Node's modules.
 */
import { once } from "node:events"
import { appendFileSync, mkdirSync, rmdirSync, rmSync } from "node:fs"
import { createServer, type Socket } from "node:net"
import { resolve } from "node:path"
import { json } from "node:stream/consumers"
import { isActing } from "../../../../schema/ToolKind.js"
import { launch } from "../Launch.js"
import { readLines } from "../Lines.js"
import { files, type Greeting, mostHeld, type Order, type Report, type Setup, turnNote, version } from "./Protocol.js"
import { startRelay } from "./ToolRelay.js"

/** A model writes a few characters at a time. Passed on together, they wake the gateway far less often. */
const chunksWaitMs = 200

/** The keeper would wake as often. So after a read that had only such pieces it sleeps, while the pipe holds the next. */
const napMs = 10
const neverChanges = new Int32Array(new SharedArrayBuffer(4))

/** A read of this much says that the agent writes faster than a nap would allow. */
const busyReadLength = 32 * 1024

/** The gateway that starts a keeper has this long to attach, however short `keepFor` is. */
const firstAttachMs = 30_000

/** A gateway that wrote to a keeper that has exited would lose its last report, so it gets this long to hang up. */
const hangUpMs = 5000

const report = (socket: Socket | undefined, message: Report) => socket?.write(`${JSON.stringify(message)}\n`)

/** The session in which this line begins a tool call that could change something. */
const sessionThatActs = (line: string): string | undefined => {
  const start = line.includes('"tool_call"') ? line.indexOf("{") : -1
  try {
    const { sessionId, update } =
      start === -1 ? { sessionId: undefined, update: {} } : JSON.parse(line.slice(start)).params
    return update.sessionUpdate === "tool_call" && isActing(update) ? sessionId : undefined
  } catch {
    return undefined
  }
}

const keep = async (setup: Setup) => {
  mkdirSync(files.scratch)
  const agent = await launch(setup, resolve(files.scratch))
  const relay = setup.relaysTools ? await startRelay() : undefined
  const held = new Map<number, string>()
  const answered = new Set<number>()
  const notes = new Map<string, string>()
  const written = new Set<string>()
  let [lines, sent, heldLength, readLength] = [0, 0, 0, 0]
  let gateway: Socket | undefined
  let unsent = ""
  let isUrgent = false
  let flushTimer: NodeJS.Timeout | undefined
  let alone: { readonly until: number; readonly timer: NodeJS.Timeout } | undefined

  // An agent that fails at once is reported to the first gateway, so the keeper stays until that comes or is given up.
  let endFirstWait = () => {}
  const firstWait = new Promise<void>((resolve) => (endFirstWait = resolve))
  const stop = () => {
    endFirstWait()
    void agent.stop()
  }

  const flush = () => {
    clearTimeout(flushTimer)
    if (unsent !== "") gateway?.write(unsent)
    flushTimer = undefined
    unsent = ""
    isUrgent = false
  }

  /** If this keeper is lost too, the next gateway must still know which turns not to run again. */
  const noteIfActing = (line: string) => {
    const note = notes.get(turnNote(sessionThatActs(line) ?? ""))
    if (note === undefined || written.has(note)) return
    written.add(note)
    appendFileSync(files.acted, `${note}\n`, { mode: 0o600, flush: true })
  }

  const output = agent.read({
    maxBytes: setup.maxLineBytes,
    onLine: (line) => {
      held.set(++lines, line)
      heldLength += line.length
      readLength += line.length
      if (gateway === undefined) return noteIfActing(line)
      unsent += `${lines} ${line}\n`
      isUrgent ||= !line.includes('_chunk"')
    },
    onPause: () => {
      const mayNap = !isUrgent && readLength > 0 && readLength < busyReadLength
      readLength = 0
      if (isUrgent) flush()
      else flushTimer ??= setTimeout(flush, chunksWaitMs)
      if (heldLength > mostHeld) output.pause()
      if (mayNap) Atomics.wait(neverChanges, 0, 0, napMs)
    }
  })

  const carryOut = (order: Order) => {
    for (const [key, note] of Object.entries(order.notes ?? {}))
      if (note === null) notes.delete(key)
      else notes.set(key, note)
    if (order.line !== undefined && !answered.has(order.answers ?? 0)) {
      if (order.answers !== undefined && held.has(order.answers)) answered.add(order.answers)
      sent++
      agent.write(order.line)
    }
    for (const number of order.forget ?? []) {
      heldLength -= held.get(number)?.length ?? 0
      held.delete(number)
      answered.delete(number)
    }
    if (heldLength <= mostHeld) output.resume()
  }

  const leaveAlone = (ms: number) => {
    gateway = undefined
    relay?.forwardTo(undefined)
    alone = { until: Date.now() + ms, timer: setTimeout(stop, ms) }
    held.forEach(noteIfActing)
  }

  const attach = (socket: Socket, greeting: Extract<Greeting, { wants: "attach" }>) => {
    flush()
    gateway?.destroy()
    gateway = socket
    clearTimeout(alone?.timer)
    alone = undefined
    written.clear()
    socket.once("close", () => gateway === socket && leaveAlone(setup.keepForMs))
    for (const [number, line] of held) unsent += `${number} ${line}\n`
    flush()
    report(socket, { handover: { notes: Object.fromEntries(notes), sent, toolServer: relay?.address } })
    relay?.forwardTo(greeting.toolServer)
    endFirstWait()
  }

  const greet = (socket: Socket, greeting: Greeting) => {
    const turns = [...notes.keys()].filter((key) => key.startsWith(turnNote(""))).length
    report(socket, { status: { version, pid: process.pid, agentPid: agent.pid, turns, stopsAt: alone?.until } })
    if (greeting.wants === "stop") stop()
    else if (greeting.wants === "attach" && greeting.version === version) attach(socket, greeting)
    else socket.end()
  }

  const server = createServer((socket) => {
    // A gateway that is killed resets its connection, and the close that follows says all that matters.
    socket.on("error", () => {})
    readLines(socket, {
      maxBytes: mostHeld,
      onTooLong: () => socket.destroy(),
      onLine: (line) =>
        gateway === socket ? carryOut(JSON.parse(line)) : socket.writable && greet(socket, JSON.parse(line))
    })
  })
  await once(server.listen(files.socket), "listening")
  leaveAlone(firstAttachMs)
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, stop)

  void Promise.all([agent.ended, firstWait]).then(([ended]) => {
    flush()
    report(gateway, { ended })
    server.close()
    if (gateway === undefined) process.exit()
    gateway.end().once("close", () => process.exit())
    // Its orders, and its hanging up, mean nothing any more.
    gateway = undefined
    setTimeout(() => process.exit(), hangUpMs)
  })
}

process.title = "postrider-keeper"
process.on("exit", () => {
  for (const file of [files.socket, files.scratch]) rmSync(file, { recursive: true, force: true })
  try {
    rmdirSync(process.cwd())
  } catch {
    // It holds the list of turns that may have acted, which the next gateway removes.
  }
})
// The gateway that started this may be gone before it hears the answer.
process.stdout.on("error", () => {})
try {
  await keep((await json(process.stdin)) as Setup)
  process.stdout.write("\n")
} catch (error) {
  process.stdout.write(`${error instanceof Error ? error.message : "its keeper failed"}\n`, () => process.exit(1))
}
