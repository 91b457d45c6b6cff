// Runs an ACP agent in a network namespace that has only a loopback interface:
//   node loopback-only.mjs <socket file> <port> <command> [args...]
// Of the outside it reaches that port, and the loopback ports in the MCP servers that a session is given.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { connect, createServer } from "node:net"
import { createInterface } from "node:readline"
import { fileURLToPath } from "node:url"

const inside = process.argv[2] === "--inside"
const [prefix, port, command, ...args] = process.argv.slice(inside ? 3 : 2)

const join = (a, b) => {
  a.on("error", () => b.destroy()).pipe(b)
  b.on("error", () => a.destroy()).pipe(a)
}

const start = (program, words, stdin) =>
  spawn(program, words, { stdio: [stdin, "inherit", "inherit"] }).on("exit", (code) => process.exit(code ?? 1))

if (inside) {
  // Each connection crosses a Unix socket, and starts with two bytes that give its port.
  const bridged = new Set()
  const bridge = async (to) => {
    if (bridged.has(to)) return
    bridged.add(to)
    const server = createServer((client) => {
      const outside = connect(prefix)
      outside.write(Uint8Array.of(to >> 8, to & 255))
      join(client, outside)
    })
    await once(server.listen(to, "127.0.0.1"), "listening")
  }
  await bridge(Number(port))
  const agent = start(command, args, "pipe")
  for await (const line of createInterface({ input: process.stdin })) {
    const servers = JSON.stringify(JSON.parse(line).params?.mcpServers ?? [])
    for (const [, to] of servers.matchAll(/(?:127\.0\.0\.1|localhost):(\d+)/g)) await bridge(Number(to))
    agent.stdin.write(`${line}\n`)
  }
  agent.stdin.end()
} else {
  const socket = `${prefix}-${process.pid}`
  const server = createServer((client) =>
    client.once("readable", () => {
      const to = client.read(2)
      if (to !== null) join(client, connect(to.readUInt16BE(), "127.0.0.1"))
    })
  )
  await once(server.listen(socket), "listening")
  const self = [process.execPath, fileURLToPath(import.meta.url), "--inside", socket, port, command, ...args]
  const setUp = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"'
  start("unshare", ["--map-root-user", "--net", "sh", "-c", setUp, "sh", ...self], "inherit")
}
