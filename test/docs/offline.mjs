// Preloaded into a code block from the manual, so that it can reach no platform.
// A block that serves for ever ends as soon as it turns to the outside: a platform, a port or the terminal.
import { Server, Socket } from "node:net"

const servesForEver = process.env.SERVES_FOR_EVER === "true"
const hasStarted = () => process.exit(0)

for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) delete process.env[name]

const connect = Reflect.get(Socket.prototype, "connect")
Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat()
  const host = (typeof first === "object" ? first.host : typeof second === "string" && second) || "localhost"
  if (servesForEver) hasStarted()
  if (["localhost", "127.0.0.1", "::1"].includes(host)) return connect.apply(this, args)
  console.error(`The block tried to reach ${host}`)
  process.exit(1)
}

if (servesForEver) {
  Server.prototype.listen = hasStarted
  process.stdin.on("end", hasStarted)
}
