import { randomUUID } from "node:crypto"
import { connect } from "node:net"
import { createInterface } from "node:readline"
import { until } from "./FakeServer.js"

export const freshName = (prefix: string) => prefix + randomUUID().slice(0, 8)

/** A person on a test server. It shares no code with the adapter, so that it can check it. */
export const ircUser = async (port: number, nick = freshName("person")) => {
  const socket = connect(port, "127.0.0.1").setNoDelay(true)
  const lines: Array<string> = []
  createInterface({ input: socket })
    .on("line", (line) => (line.startsWith("PING") ? socket.write(`PONG${line.slice(4)}\r\n`) : lines.push(line)))
    .on("error", () => {})
  const hears = (pattern: RegExp) => until(() => lines.map((line) => pattern.exec(line)).find(Boolean))
  /** Resolves once the server has dealt with the commands. */
  const write = async (...commands: Array<string>) => {
    const token = randomUUID()
    socket.write([...commands, `PING ${token}`, ""].join("\r\n"))
    await hears(new RegExp(`PONG .*${token}`))
  }
  socket.write(`CAP REQ :message-tags\r\nNICK ${nick}\r\nUSER person 0 * :Person\r\nCAP END\r\n`)
  const [, mask = ""] = (await hears(/ 001 .* (\S+!\S+@\S+)$/)) ?? []
  return {
    nick,
    mask,
    lines,
    hears,
    write,
    /** What others have said to `target` so far. */
    reads: async (target: string) => {
      await write()
      return lines.flatMap((line) => {
        const [, tags = "", from, to, text = ""] = /^(@\S+ )?:([^! ]+)\S* PRIVMSG (\S+) :?(.*)$/s.exec(line) ?? []
        return to?.toLowerCase() === target.toLowerCase() ? [{ id: /msgid=([^; ]+)/.exec(tags)?.[1], from, text }] : []
      })
    },
    close: () => void socket.destroy()
  }
}
