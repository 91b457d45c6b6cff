import { afterAll, describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { irc } from "postrider/channels/irc"
import { openAdapter } from "../../support/Adapter.js"
import { eventually } from "../../support/Eventually.js"
import { startInspircd, startNgircd } from "../../support/IrcServers.js"
import { freshName, ircUser } from "../../support/IrcUser.js"

const inspircd = await startInspircd()
afterAll(inspircd.stop)
const ngircd = await startNgircd()
afterAll(ngircd.stop)

const secure = { host: "127.0.0.1", port: inspircd.tlsPort, tls: true, ca: inspircd.ca }
const connected = (port: number, nick?: string) =>
  Effect.acquireRelease(
    Effect.promise(() => ircUser(port, nick)),
    (user) => Effect.sync(user.close)
  )
const to = (id: string, text: string) => ({ target: { kind: "direct", id }, body: { text } }) as const

/** A person who has registered their nick as an account, and is logged in to it. */
const registered = Effect.tap(connected(inspircd.port), async (user) => {
  await user.write(`PRIVMSG NickServ :REGISTER correct-horse ${user.nick}@example.com`)
  await user.hears(/ 900 /)
})

describe("IRC on real servers", () => {
  it.scopedLive("logs in with SASL over TLS, and knows a person by their account", () =>
    Effect.gen(function* () {
      const [{ nick: account }, person] = [yield* registered, yield* registered]
      const nick = freshName("bot")
      const bot = yield* openAdapter(irc({ ...secure, nick, sasl: { account, password: "correct-horse" } }))
      yield* Effect.forkScoped(bot.listen)
      yield* eventually(() => bot.inlet.beats)
      yield* Effect.promise(() => person.write(`WHOIS ${nick}`, "NICK someone-else", `PRIVMSG ${nick} :hello`))
      expect(person.lines.find((line) => line.includes(" 330 "))).toContain(`${nick} ${account} :is logged in as`)
      const heard = yield* bot.normalize(yield* eventually(() => bot.inlet.events[0]))
      expect(heard).toMatchObject({ sender: { id: person.nick, name: "someone-else" }, body: { text: "hello" } })
    })
  )

  it.scopedLive("takes a wrong SASL password for an auth failure", () =>
    Effect.gen(function* () {
      const sasl = { account: (yield* registered).nick, password: "wrong-horse" }
      const { adapter } = yield* openAdapter(irc({ ...secure, nick: freshName("bot"), sasl }))
      expect(yield* Effect.flip(adapter.probe)).toMatchObject({ kind: "auth", message: expect.stringContaining("904") })
    })
  )

  it.scopedLive("refuses a certificate that it was not told to trust", () =>
    Effect.gen(function* () {
      const { adapter } = yield* openAdapter(irc({ ...secure, ca: undefined, nick: freshName("bot") }))
      expect((yield* Effect.flip(adapter.probe)).message).toMatch(/self.signed certificate/)
    })
  )

  for (const [name, { port }, hasIds] of [
    ["InspIRCd", inspircd, true],
    ["ngIRCd", ngircd, false]
  ] as const) {
    it.scopedLive(`on ${name}, sends the fullest lines whole between the longest nicks, though its own is taken`, () =>
      Effect.gen(function* () {
        const person = yield* connected(port, freshName("p").padEnd(29, "p"))
        const bot = yield* openAdapter(irc({ host: "127.0.0.1", port, tls: false, nick: person.nick }))
        const text = "😀é".repeat(200)
        const parts = yield* bot.send(to(person.nick, text))
        const shown = yield* Effect.promise(() => person.reads(person.nick))
        expect(shown.map((line) => line.text).join("")).toBe(text)
        expect(shown[0]?.from).toBe(`${person.nick}_`)
        expect(parts.map((part) => part.platformMessageId)).toEqual(shown.map(({ id }) => id))
        expect(parts[0]?.platformMessageId !== undefined).toBe(hasIds)
      })
    )
  }
})
