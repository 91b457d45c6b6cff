import { spawn } from "node:child_process"
import { randomInt } from "node:crypto"
import { createSocket } from "node:dgram"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { connect, createServer } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { vi } from "vitest"

/**
 * A loopback port that stays free until its program listens, and between its restarts. It is below those that the system
 * hands out, and this process keeps the UDP port of the same number, so that no other call gives it.
 */
export const freePort = async (): Promise<number> => {
  const port = randomInt(20_000, 30_000)
  const claim = createSocket("udp4").unref()
  try {
    await once(claim.bind(port, "127.0.0.1"), "listening")
    const server = createServer().listen(port, "127.0.0.1")
    await once(server, "listening")
    await once(server.close(), "close")
    return port
  } catch (error) {
    claim.close()
    if (error.code !== "EADDRINUSE") throw error
    return freePort()
  }
}

/** Resolves if something listens on a loopback port. */
export const accepts = async (port: number) => {
  const socket = connect(port, "127.0.0.1")
  await once(socket, "connect")
  socket.destroy()
}

/** Outside programs that share a temporary folder. `stop` ends them and removes it. */
export const daemons = (name: string) => {
  const dir = mkdtempSync(join(tmpdir(), `postrider-${name}-`))
  const stops: Array<() => Promise<unknown>> = []
  const stop = async () => {
    await Promise.all(stops.map((end) => end()))
    rmSync(dir, { recursive: true, force: true })
  }
  /** Starts a program, and waits until `ready` stops throwing. */
  const start = async (command: string, args: Array<string>, ready: (output: string) => unknown) => {
    const child = spawn(command, args, { cwd: dir, stdio: ["ignore", "pipe", "pipe"] })
    let output = ""
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (bytes) => (output += bytes))
    const closed = once(child, "close").catch((error) => (output += `${error.message}; see .ci/install-${name}`))
    stops.push(() => (child.kill("SIGKILL"), closed))
    const ended = closed.then(() => Promise.reject(new Error("it ended")))
    await Promise.race([ended, vi.waitFor(() => ready(output), { timeout: 100_000, interval: 100 })]).catch(
      async (cause) => {
        await stop()
        throw new Error(`${command} did not start:\n${output}`, { cause })
      }
    )
  }
  return { dir, start, stop }
}
