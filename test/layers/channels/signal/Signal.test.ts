import { describe, expect, it } from "@effect/vitest"
import { Effect, Logger } from "effect"
import { ChannelError } from "postrider/channel-message"
import { signal } from "postrider/channels/signal"
import { openAdapter } from "../../../support/Adapter.js"
import { eventually } from "../../../support/Eventually.js"
import { ann, ben, bot, FakeSignal, groupId } from "../../../support/FakeSignal.js"

const group = { kind: "group", id: groupId } as const
const direct = { kind: "direct", id: ann.uuid } as const

const open = (settings = {}) =>
  Effect.gen(function* () {
    const fake = yield* Effect.acquireRelease(
      Effect.promise(() => new FakeSignal().start()),
      (started) => Effect.promise(() => started.stop())
    )
    // As YAML gives a number that was typed without quotes.
    const opened = yield* openAdapter(signal({ account: Number(bot.number), apiRoot: fake.url, ...settings }))
    const heard = (count: number) =>
      Effect.forkScoped(opened.listen).pipe(
        Effect.zipRight(eventually(() => opened.inlet.events.length >= count)),
        Effect.flatMap(() => Effect.forEach(opened.inlet.events, opened.normalize))
      )
    return { fake, heard, ...opened }
  })

describe.concurrent("Signal", () => {
  it.scopedLive("sends styles as ranges in UTF-16 units", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* open()
      yield* send({ target: direct, body: { text: "😀 **a _b_** ~~c~~ `d` [e](https://example.com)" } })
      expect(fake.sent).toMatchObject([
        {
          message: "😀 a b c d e (https://example.com)",
          textStyle: ["3:3:BOLD", "5:1:ITALIC", "7:1:STRIKETHROUGH", "9:1:MONOSPACE"]
        }
      ])
    })
  )

  it.scopedLive("counts a group send that reached some members as sent, and names the rest", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* open()
      fake.troubles.set(ben.uuid, { type: "IDENTITY_FAILURE" })
      const [part] = yield* send({ target: group, body: { text: "hello" } })
      expect(part).toMatchObject({
        platformMessageId: String(fake.sent[0]!.timestamp),
        raw: { missed: [{ recipient: ben.uuid, type: "IDENTITY_FAILURE" }] }
      })
    })
  )

  it.scopedLive("takes a network failure for an unknown outcome, though its code says bad input", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* open()
      fake.troubles.set(ann.uuid, { type: "UNREGISTERED_FAILURE" }).set(ben.uuid, { type: "NETWORK_FAILURE" })
      expect(yield* Effect.flip(send({ target: group, body: { text: "a" } }))).toMatchObject({ kind: "unknown" })
      expect(yield* Effect.flip(send({ target: direct, body: { text: "a" } }))).toMatchObject({ kind: "not_found" })
    })
  )

  it.scopedLive("keeps a file's name out of the syntax of its data URI", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* open()
      const file = { kind: "file", name: "a;b,c+d.txt", mimeType: "text/plain; charset=utf-8", blobId: "hi" } as const
      yield* send({ target: direct, attachments: [file] })
      expect(fake.sent[0]!.files).toEqual([{ name: file.name, bytes: Buffer.from("hi") }])
    })
  )

  it.scopedLive("spells other people's mentions, and hears a quote of the bot as a mention", () =>
    Effect.gen(function* () {
      const { fake, heard } = yield* open()
      const groupInfo = { groupId }
      fake.emit({ typingMessage: { action: "STARTED" } })
      fake.emit({ ...bot, sourceUuid: bot.uuid, syncMessage: { sentMessage: { message: "ours" } } })
      fake.say(null, { isExpirationUpdate: true })
      fake.say("ask \ufffc", { groupInfo, mentions: [{ ...ben, start: 4, length: 1 }] })
      fake.say("why?", { groupInfo, quote: { id: 7, authorUuid: bot.uuid, text: "because" } })
      expect(yield* heard(5)).toMatchObject([
        undefined,
        undefined,
        undefined,
        { body: { text: `ask @${ben.number}` }, mentioned: false },
        { mentioned: true, relation: { replyToId: "7", quote: { text: "because" } } }
      ])
    })
  )

  it.scopedLive("knows a message by its first time, whichever of its versions an event names", () =>
    Effect.gen(function* () {
      const { fake, heard } = yield* open()
      const first = fake.say("Monday")
      const timestamp = fake.edit(fake.edit(first, "Tuesday"), "Friday")
      fake.say(null, { remoteDelete: { timestamp } })
      const id = `${first}:${ann.uuid}`
      expect(yield* heard(4)).toMatchObject([
        { id },
        { _tag: "Edit", id },
        { _tag: "Edit", id, timestamp: first, body: { text: "Friday" } },
        { _tag: "Deletion", id }
      ])
    })
  )

  it.scopedLive("names someone whose safety number has changed, in the log and to doctor", () =>
    Effect.gen(function* () {
      const { fake, heard, adapter } = yield* open()
      expect(yield* adapter.checkSetup!).toEqual([])
      fake.troubles.set(ann.uuid, { type: "IDENTITY_FAILURE" })
      fake.emit({}, { type: "UntrustedIdentityException", message: "Untrusted identity" })
      const lines: Array<string> = []
      const logger = Logger.make(({ message }) => lines.push(String(message)))
      yield* Effect.provide(heard(1), Logger.replace(Logger.defaultLogger, logger))
      const advice = expect.stringContaining(`signal-cli trust ${ann.number}`)
      expect(lines).toEqual([advice])
      expect(yield* adapter.checkSetup!).toMatchObject([{ result: "warning", mend: advice }])
    })
  )

  it.scopedLive("knows a person by the phone number that the settings list", () =>
    Effect.gen(function* () {
      const { fake, heard } = yield* open({ allowedUsers: [Number(ann.number)] })
      fake.say("hi")
      expect(yield* heard(1)).toMatchObject([{ sender: { id: "15550101" }, target: direct }])
    })
  )

  it.scopedLive("keeps what the store refused, since the daemon will not repeat it", () =>
    Effect.gen(function* () {
      const { fake, heard, receive, inlet } = yield* open()
      fake.say("once only")
      const deliver = () => new ChannelError({ kind: "transient", message: "disk full" })
      expect((yield* Effect.flip(receive.listen!({ ...inlet, deliver }))).message).toBe("disk full")
      expect(yield* heard(1)).toMatchObject([{ body: { text: "once only" } }])
    })
  )

  it.scopedLive("says how to start a daemon that is not there", () =>
    Effect.gen(function* () {
      const { fake, adapter } = yield* open()
      yield* Effect.promise(() => fake.stop())
      const failure = yield* Effect.flip(adapter.probe).pipe(Effect.repeat({ until: ({ kind }) => kind !== "unknown" }))
      expect(failure.message).toContain("signal-cli daemon --http")
    })
  )
})
