import * as Net from "node:net"
import * as Tls from "node:tls"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { ChannelError } from "../../../channel-message.js"
import { formatLine, type Line, parseLine } from "./Line.js"

export interface Address {
  readonly host: string
  readonly port: number
  readonly tls: boolean
  readonly ca?: string | undefined
}

/** A socket that speaks in lines, and answers the server's pings. */
export interface Wire {
  readonly write: (text: string) => void
  /** Writes `text`, then shows `step` each line until it returns an outcome. One exchange runs at a time. */
  readonly exchange: <A>(
    text: string,
    step: (line: Line) => Effect.Effect<A, ChannelError> | undefined
  ) => Effect.Effect<A, ChannelError>
  readonly isOpen: () => boolean
}

const answerDeadlineMs = 60_000
/** Well above the 8,191 bytes of tags and 512 of message that a server may send. */
const maxLineLength = 64 * 1024

/** The server cannot be reached, and nothing was written to it. */
export const unreachable = (message: string): ChannelError =>
  new ChannelError({ kind: "transient", scope: "account", message })

/** Connects. `onLine` gets every line before any exchange does, and `onClose` gets the reason for the end. */
export const openWire = (
  { host, port, tls, ca }: Address,
  onLine: (line: Line) => void,
  onClose: (reason: string) => void
): Effect.Effect<Wire, never, Scope.Scope> =>
  Effect.gen(function* () {
    const socket = yield* Effect.acquireRelease(
      Effect.sync(() =>
        tls ? Tls.connect({ host, port, ca, servername: Net.isIP(host) ? undefined : host }) : Net.connect(port, host)
      ),
      (opened) => Effect.sync(() => opened.destroy())
    )
    const turn = yield* Effect.makeSemaphore(1)
    let reason = "it closed the connection"
    const ending = () => `IRC server ${host}:${port}: ${reason}`
    let unfinished = ""
    let waiting: ((line: Line | undefined) => void) | undefined

    socket.setEncoding("utf8").setNoDelay(true)
    socket.on("error", (error) => {
      reason = error.message
    })
    socket.on("close", () => {
      waiting?.(undefined)
      onClose(ending())
    })
    socket.on("data", (chunk: string) => {
      const texts = (unfinished + chunk).split(/[\r\n]+/)
      unfinished = texts.pop() ?? ""
      for (const line of texts.map(parseLine)) {
        if (line === undefined) continue
        if (line.command === "PING") socket.write(formatLine("PONG", ...line.params))
        if (line.command === "ERROR") reason = line.params.join(" ")
        onLine(line)
        waiting?.(line)
      }
      if (unfinished.length > maxLineLength) socket.destroy(new Error("it sent a line with no end"))
    })

    const exchange: Wire["exchange"] = (text, step) =>
      Effect.async((resume) => {
        if (!socket.writable) return resume(Effect.fail(unreachable(ending())))
        // A late answer would be taken for the next exchange's, so one that is given up ends the connection.
        const giveUp = () => void socket.destroy(new Error("it did not answer in time"))
        const deadline = setTimeout(giveUp, answerDeadlineMs)
        waiting = (line) => {
          const outcome = line ? step(line) : Effect.fail(new ChannelError({ kind: "unknown", message: ending() }))
          if (outcome === undefined) return
          clearTimeout(deadline)
          waiting = undefined
          resume(outcome)
        }
        socket.write(text)
        return Effect.sync(giveUp)
      })

    return {
      write: (text) => void socket.write(text),
      exchange: (text, step) => turn.withPermits(1)(exchange(text, step)),
      isOpen: () => socket.writable
    }
  })
