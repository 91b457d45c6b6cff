import { once } from "node:events"
import { describe, expect, it } from "@effect/vitest"
import { Deferred, Effect, Exit, Fiber, Scope } from "effect"
import { ChannelError, makeCorrelator, openSocket, type SocketOptions } from "../../../../src/channel-message.js"
import { eventually } from "../../../support/Eventually.js"
import { FakeServer } from "../../../support/FakeServer.js"
import { serve } from "../../../support/Serve.js"

const connected = (options: Partial<SocketOptions> = {}) =>
  Effect.gen(function* () {
    const server = yield* serve(new FakeServer())
    const socket = yield* openSocket({ url: server.wsUrl, ...options })
    return { server, socket, peer: [...server.sockets][0]! }
  })

describe("openSocket", () => {
  it.scopedLive("gives every frame in order, a bounded number at a time, and then why it closed", () =>
    Effect.gen(function* () {
      const closeFailure = (code: number, message: string) =>
        code === 4004 ? new ChannelError({ kind: "auth", message }) : undefined
      const { socket, peer } = yield* connected({ closeFailure })
      const sent = Array.from({ length: 2000 }, (_, n) => String(n).padEnd(1000))
      for (const frame of sent) peer.send(frame)
      peer.close(4004, "bad token")
      const batches: Array<ReadonlyArray<string>> = [[yield* socket.next]]
      const reading = Effect.forever(Effect.map(Effect.delay(socket.nextBatch, 5), (batch) => batches.push(batch)))
      expect(yield* Effect.flip(reading)).toMatchObject({ kind: "auth", message: "bad token" })
      expect(batches.flat()).toEqual(sent)
      expect(Math.max(...batches.map((batch) => batch.length))).toBeLessThan(500)
      expect((yield* Effect.flip(socket.send("late"))).kind).toBe("transient")
    })
  )

  it.scopedLive("tells a refused handshake from one that hangs, and keeps the ticket out of both", () =>
    Effect.gen(function* () {
      const server = yield* serve(new FakeServer())
      const url = `${server.wsUrl}/?ticket=SECRET`
      server.failNext("/", { kind: "answer", status: 401 })
      server.failNext("/", { kind: "hang" })
      const refused = yield* Effect.flip(openSocket({ url }))
      const hung = yield* Effect.flip(openSocket({ url, connectTimeoutMs: 50 }))
      const fenced = yield* Effect.flip(openSocket({ url, publicOnly: true }))
      expect([refused.kind, hung.kind, fenced.kind]).toEqual(["auth", "transient", "permission"])
      expect(refused.message + hung.message).not.toContain("SECRET")
    })
  )

  it.scopedLive("ends a silent connection", () =>
    Effect.gen(function* () {
      const { socket } = yield* connected({ idleTimeoutMs: 50, pingEveryMs: false })
      expect((yield* Effect.flip(socket.next)).message).toContain("was silent for 50 ms")
    })
  )

  it.scopedLive("pings, beats, and ends when a beat fails", () =>
    Effect.gen(function* () {
      const { socket, peer } = yield* connected({ pingEveryMs: 5 })
      yield* Effect.promise(() => once(peer, "ping"))
      const beat = once(peer, "message")
      yield* socket.heartbeat(5, socket.sendJson({ op: 1 }))
      expect(String(yield* Effect.promise(() => beat))).toContain('{"op":1}')
      yield* socket.heartbeat(5, new ChannelError({ kind: "transient", message: "no ack" }))
      expect((yield* Effect.flip(socket.next)).message).toBe("no ack")
    })
  )

  it.scopedLive("closes with its scope, in the platform's chosen code", () =>
    Effect.gen(function* () {
      const server = yield* serve(new FakeServer())
      const codes: Array<number> = []
      const watch = () => [...server.sockets][0]!.on("close", (code) => codes.push(code))
      yield* Effect.scoped(Effect.map(openSocket({ url: server.wsUrl, closeCode: 4000 }), watch))
      expect(yield* eventually(() => codes[0])).toBe(4000)
    })
  )
})

describe("makeCorrelator", () => {
  it.scoped("pairs answers with their requests, even one that comes before the write returns", () =>
    Effect.gen(function* () {
      const calls = yield* makeCorrelator<string>("Relay")
      const second = calls.request("b", Effect.zipRight(calls.answer("b", "B"), calls.answer("a", "A")))
      const both = yield* Effect.all([calls.request("a", Effect.void), second], { concurrency: 2 })
      expect(both).toEqual(["A", "B"])
      expect(yield* calls.answer("a", "again")).toBe(false)
    })
  )

  it.scoped("calls silence and a closed connection unknown, and a request never written an outage", () =>
    Effect.gen(function* () {
      const connection = yield* Scope.make()
      const calls = yield* Scope.extend(makeCorrelator<string>("Relay"), connection)
      expect((yield* Effect.flip(calls.request("a", Effect.never, 10))).kind).toBe("unknown")
      const refused = new ChannelError({ kind: "transient", message: "closed" })
      expect((yield* Effect.flip(calls.request("a", refused))).message).toBe("closed")

      const written = yield* Deferred.make<void>()
      const waiting = yield* Effect.fork(Effect.flip(calls.request("b", Deferred.succeed(written, undefined))))
      yield* written
      yield* Scope.close(connection, Exit.void)
      expect((yield* Fiber.join(waiting)).kind).toBe("unknown")
      expect((yield* Effect.flip(calls.request("c", Effect.die("written")))).kind).toBe("transient")
    })
  )
})
