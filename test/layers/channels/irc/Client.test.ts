import { once } from "node:events"
import { type AddressInfo, createServer, type Socket } from "node:net"
import { createInterface } from "node:readline"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { irc } from "postrider/channels/irc"
import { openAdapter } from "../../../support/Adapter.js"
import { until } from "../../../support/FakeServer.js"

type Script = (line: string, socket: Socket) => string | undefined

/** A server with no capabilities that takes everything, unless `script` has its own answer. */
const bot = (script: Script = () => undefined, settings: Partial<Parameters<typeof irc>[0]> = {}) =>
  Effect.gen(function* () {
    const lines: Array<string> = []
    const sockets: Array<Socket> = []
    const usual = (line: string) =>
      line.startsWith("USER") ? ":s 001 bot :Welcome" : line.startsWith("PING") ? `:s PONG s ${line.slice(5)}` : ""
    const server = createServer((socket) => {
      sockets.push(socket.setNoDelay(true))
      createInterface({ input: socket })
        .on("error", () => {})
        .on("line", (line) => {
          lines.push(line)
          const answer = script(line, socket) ?? usual(line)
          if (answer && socket.writable) socket.write(`${answer}\r\n`)
        })
    })
    yield* Effect.acquireRelease(
      Effect.promise(() => once(server.listen(0, "127.0.0.1"), "listening")),
      () => Effect.sync(() => server.close())
    )
    const { port } = server.address() as AddressInfo
    const opened = yield* openAdapter(irc({ host: "127.0.0.1", port, tls: false, nick: "bot", ...settings }))
    const say = (text: string, id = "#ops") => opened.send({ target: { kind: "group", id }, body: { text } })
    return { ...opened, say, lines, sockets, server }
  })

describe("the IRC client", () => {
  it.scopedLive("says that `ca` is the certificate, when it is given a path", () =>
    Effect.gen(function* () {
      expect((yield* Effect.flip(bot(undefined, { ca: "ca.pem" }))).message).toContain("not a path")
    })
  )

  it.scopedLive("connects in order to send, joins its channels, and makes a line of each line", () =>
    Effect.gen(function* () {
      const { say, lines } = yield* bot(undefined, {
        groups: { "#ops": null, "*": null },
        channelKeys: { "#in": "key" }
      })
      yield* say("**one**\r\nQUIT :bye")
      expect(lines.filter((line) => /^(JOIN|PRIVMSG|QUIT)/.test(line))).toEqual([
        "JOIN #ops",
        "JOIN #in key",
        "PRIVMSG #ops \x02one\x02",
        "PRIVMSG #ops :QUIT :bye"
      ])
    })
  )

  it.scopedLive("calls a line unknown if the connection ends behind it, and opens another for the next", () =>
    Effect.gen(function* () {
      const { say, sockets } = yield* bot((line, socket) =>
        line.endsWith("first") ? void socket.destroy() : undefined
      )
      expect(yield* Effect.flip(say("first"))).toMatchObject({ kind: "unknown" })
      yield* say("second")
      expect(sockets).toHaveLength(2)
    })
  )

  it.scopedLive("calls it an outage if the connection ends, or never opens, before the line is written", () =>
    Effect.gen(function* () {
      const { say, server } = yield* bot((line, socket) =>
        line.startsWith("USER") ? void socket.end("ERROR :Throttled\r\n") : undefined
      )
      expect(yield* Effect.flip(say("x"))).toMatchObject({
        kind: "transient",
        scope: "account",
        message: expect.stringContaining("Throttled")
      })
      server.close()
      expect(yield* Effect.flip(say("x"))).toMatchObject({ kind: "transient", scope: "account" })
    })
  )

  it.scopedLive("does not go on without its account where the server has no SASL", () =>
    Effect.gen(function* () {
      const { say, lines } = yield* bot(undefined, { sasl: { account: "bot", password: "hunter2" }, join: ["#ops"] })
      expect(yield* Effect.flip(say("x"))).toMatchObject({ kind: "auth" })
      expect(lines.join()).not.toMatch(/JOIN|PRIVMSG|AUTHENTICATE/)
    })
  )

  it.scopedLive("ends credentials that fill their last piece with a plus", () =>
    Effect.gen(function* () {
      const answers: Record<string, string> = {
        "CAP LS 302": ":s CAP * LS * :away-notify\r\n:s CAP * LS :sasl=PLAIN",
        "USER postrider 0 * Postrider": "",
        "CAP REQ sasl": ":s CAP * ACK :sasl",
        "AUTHENTICATE PLAIN": "AUTHENTICATE +",
        "AUTHENTICATE +": ":s 903 bot :Done",
        "CAP END": ":s 001 bot :Welcome"
      }
      const password = "p".repeat(595)
      const { say, lines } = yield* bot((line) => answers[line], { sasl: { account: "bot", password } })
      yield* say("x")
      const pieces = lines.filter((line) => line.startsWith("AUTHENTICATE")).map((line) => line.slice(13))
      expect(pieces.map((piece) => piece.length)).toEqual([5, 400, 400, 1])
      expect(atob(pieces.slice(1, 3).join(""))).toBe(`\0bot\0${password}`)
    })
  )

  it.scopedLive("hears a line that is cut inside a character, answers pings, and never hears a notice", () =>
    Effect.gen(function* () {
      const { listen, inlet, sockets, lines, normalize } = yield* bot()
      const listening = yield* Effect.forkScoped(listen)
      yield* Effect.promise(() => until(() => inlet.beats))
      const bytes = Buffer.from("PING :a b\r\n:a!u@h NOTICE bot :no\r\n:a!u@h PRIVMSG bot :😀\r\n")
      sockets[0]!.write(bytes.subarray(0, -4))
      yield* Effect.promise(() => until(() => lines.includes("PONG :a b")))
      sockets[0]!.write(Buffer.concat([bytes.subarray(-4), Buffer.alloc(200_000, "x")]))
      expect((yield* Effect.flip(Fiber.join(listening))).message).toContain("a line with no end")
      expect(yield* Effect.forEach(inlet.events, normalize)).toMatchObject([{ body: { text: "😀" } }])
    })
  )

  it.scopedLive(
    "tells doctor of a channel that it could not join, and does not react where the server has no tags",
    () =>
      Effect.gen(function* () {
        const refuse = (line: string) => (line === "JOIN #in" ? ":s 475 bot #in :Cannot join channel (+k)" : undefined)
        const { adapter, lines } = yield* bot(refuse, { join: ["#ops", "#in"] })
        expect(yield* adapter.checkSetup!).toMatchObject([{ detail: expect.stringContaining("#in Cannot join") }])
        const reaction = { target: { kind: "group", id: "#ops" }, messageId: "1", emoji: "👀" } as const
        expect(yield* Effect.flip(adapter.send.react!(reaction))).toMatchObject({ kind: "invalid_payload" })
        expect(lines.join()).not.toContain("TAGMSG")
      })
  )

  it.scopedLive("names a channel that was written without its #", () =>
    Effect.gen(function* () {
      expect((yield* Effect.flip(bot(undefined, { join: ["ops"] }))).message).toContain('"ops" is no IRC channel')
    })
  )
})
