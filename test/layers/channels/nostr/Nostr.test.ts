import { describe, expect, it } from "@effect/vitest"
import { Effect, TestClock } from "effect"
import { createRumor, createSeal, createWrap, unwrapEvent } from "nostr-tools/nip59"
import { nostr } from "postrider/channels/nostr"
import { mapStore, openAdapter } from "../../../support/Adapter.js"
import { eventually } from "../../../support/Eventually.js"
import { FakeNostr, NostrUser } from "../../../support/FakeNostr.js"

const [bot, ann, eve] = [new NostrUser(), new NostrUser(), new NostrUser()]
const privateKey = Buffer.from(bot.secret).toString("hex")
const toAnn = (text: string) => ({ target: { kind: "direct", id: ann.npub }, body: { text } }) as const
const secondsAgo = (seconds: number) => Math.floor(Date.now() / 1000) - seconds

const startRelay = Effect.acquireRelease(
  Effect.promise(() => new FakeNostr().start()),
  (relay) => Effect.promise(() => relay.stop())
)

const open = (...relays: Array<FakeNostr>) =>
  Effect.map(openAdapter(nostr({ privateKey, relays: relays.map(({ wsUrl }) => wsUrl) })), (opened) => ({
    ...opened,
    heard: (count: number) =>
      Effect.forkScoped(opened.listen).pipe(
        Effect.zipRight(eventually(() => opened.inlet.events.length >= count)),
        Effect.flatMap(() => Effect.forEach(opened.inlet.events, opened.normalize))
      )
  }))

describe("Nostr", () => {
  it.scopedLive("resends the stored wrap unchanged, so a lost answer leaves one message", () =>
    Effect.gen(function* () {
      const [ours, theirs] = [yield* startRelay, yield* startRelay]
      ann.listInboxes(ours, theirs.wsUrl)
      const spec = nostr({ privateKey, relays: [ours.wsUrl], lookupRelays: [theirs.wsUrl] })
      const { adapter, render, context } = yield* openAdapter(spec)
      const [unit] = JSON.parse(JSON.stringify(yield* render(toAnn("hello"))))
      expect(ours.requests).toEqual([])
      theirs.dropsNextAnswer = true
      expect(yield* Effect.flip(adapter.send.send(context(toAnn("hello")), unit))).toMatchObject({ kind: "unknown" })
      const part = yield* (yield* openAdapter(spec)).adapter.send.send(context(toAnn("hello")), unit)
      expect(ann.read(theirs)).toMatchObject([{ id: part.platformMessageId, content: "hello", pubkey: bot.pubkey }])
      expect(ann.read(ours)).toEqual([])
      expect(yield* eventually(() => bot.read(ours)[0])).toMatchObject({ id: part.platformMessageId })
    })
  )

  it.scopedLive("signs in where a relay insists, and keeps equal texts apart", () =>
    Effect.gen(function* () {
      const relay = yield* startRelay
      relay.needsAuth = true
      ann.listInboxes(relay, relay.wsUrl)
      const { inlet, send, heard } = yield* open(relay)
      yield* inlet.deliver([], String(secondsAgo(60)))
      yield* Effect.promise(() => ann.write(relay, bot, "hi"))
      const [message] = yield* heard(1).pipe(Effect.scoped)
      expect(message).toMatchObject({ body: { text: "hi" }, sender: { id: ann.npub } })
      expect(relay.memory.find({ authors: [bot.pubkey] })).toMatchObject([{ tags: [["relay", `${relay.wsUrl}/`]] }])
      const parts = yield* Effect.all([send(toAnn("ok")), send(toAnn("ok"))], { concurrency: 2 })
      expect(new Set(parts.map(([part]) => part!.platformMessageId)).size).toBe(2)
    })
  )

  it.scoped("dates a message after those of the gateway before it, however soon it follows", () =>
    Effect.gen(function* () {
      const store = mapStore()
      const spec = nostr({ privateKey, relays: [(yield* startRelay).wsUrl] })
      const datesFromOneGateway = Effect.fnUntraced(function* (...texts) {
        const { render } = yield* openAdapter(spec, store)
        const units = (yield* Effect.forEach(texts, (text) => render(toAnn(text)))).flat()
        return units.map(({ payload }) => unwrapEvent(payload.native.wrap, ann.secret).created_at)
      })
      yield* TestClock.setTime(1_000_400)
      const dates = [...(yield* datesFromOneGateway("one", "two", "ok")), ...(yield* datesFromOneGateway("ok"))]
      expect(dates).toEqual([1000, 1001, 1002, 1003])
      yield* TestClock.adjust("10 seconds")
      expect(yield* datesFromOneGateway("later")).toEqual([1010])
    })
  )

  it.scopedLive("does not connect to a private address that only the reader has listed", () =>
    Effect.gen(function* () {
      const [ours, inner] = [yield* startRelay, yield* startRelay]
      ann.listInboxes(ours, inner.wsUrl, inner.wsUrl.replace("ws:", "wss:"))
      const failure = yield* Effect.flip((yield* open(ours)).send(toAnn("hello")))
      expect(failure.message).toMatch(/private|public/)
      expect(inner.requests).toEqual([])
    })
  )

  it.scopedLive("pages through a backlog in order, without what is forged, stale or from before the first start", () =>
    Effect.gen(function* () {
      const [relay, down] = [yield* startRelay, yield* startRelay]
      down.chaos = () => ({ kind: "drop" })
      relay.memory.pageLimit = 3
      const forged = createRumor({ kind: 14, content: "forged", tags: [["p", bot.pubkey]] }, ann.secret)
      relay.memory.upsert(createWrap(createSeal(forged, eve.secret, bot.pubkey), bot.pubkey))
      const ages = { early: 7200, first: 30, second: 20, future: -200_000 }
      for (const [text, age] of Object.entries(ages)) {
        yield* Effect.promise(() => ann.write(relay, bot, text, { created_at: secondsAgo(age) }))
      }
      const { inlet, heard } = yield* open(down, relay)
      yield* inlet.deliver([], String(secondsAgo(3600)))
      expect((yield* heard(2)).map((message) => message?.body?.text)).toEqual(["first", "second"])
    })
  )

  it.scopedLive(
    "takes neither a group's message nor its own copy for a question, and names a file that has no key",
    () =>
      Effect.gen(function* () {
        const { normalize } = yield* open(yield* startRelay)
        const rumor = (from: NostrUser, to: Array<NostrUser>, kind = 14) =>
          normalize(createRumor({ kind, content: "x", tags: to.map(({ pubkey }) => ["p", pubkey]) }, from.secret))
        expect(yield* Effect.all([rumor(ann, [bot, eve]), rumor(bot, [ann]), rumor(bot, [bot])])).toEqual(
          Array(3).fill(undefined)
        )
        expect(yield* rumor(ann, [bot], 15)).toMatchObject({ unreadable: [expect.stringContaining("a file")] })
      })
  )

  it.scopedLive(
    "hears on a relay that hides wraps until it signs in, and takes a deletion of two messages as two",
    () =>
      Effect.gen(function* () {
        const relay = yield* startRelay
        relay.hidesWraps = true
        const ids = ["a".repeat(64), "b".repeat(64)]
        const { inlet, heard } = yield* open(relay)
        yield* inlet.deliver([], String(secondsAgo(60)))
        yield* Effect.promise(() => ann.write(relay, bot, "", { kind: 5, tags: ids.map((id) => ["e", id]) }))
        expect(yield* heard(2)).toMatchObject(ids.map((id) => ({ _tag: "Deletion", id, target: { id: ann.npub } })))
      })
  )

  it.scopedLive("keeps a file's key out of the message, and fetches no private address but its own relay's", () =>
    Effect.gen(function* () {
      const [ours, other] = [yield* startRelay, yield* startRelay]
      const { normalize, receive } = yield* open(ours)
      const fetchFrom = Effect.fnUntraced(function* (relay: FakeNostr) {
        const rumor = relay.upload({ name: "a.txt", mimeType: "text/plain", bytes: Buffer.from("hello") }, bot)
        const message = yield* normalize(createRumor(rumor, ann.secret))
        expect(JSON.stringify(message)).not.toContain(Object.fromEntries(rumor.tags)["decryption-key"])
        return Buffer.from(yield* receive.download!(message!.attachments![0]!, 5)).toString()
      })
      expect(yield* fetchFrom(ours)).toBe("hello")
      expect((yield* Effect.flip(fetchFrom(other))).message).toMatch(/private|public/)
      expect(other.requests).toEqual([])
    })
  )

  it.scopedLive("names a wrong key without quoting it", () =>
    Effect.gen(function* () {
      const { message } = yield* Effect.flip(
        openAdapter(nostr({ privateKey: bot.npub, relays: ["wss://relay.invalid"] }))
      )
      expect(message).toBe("channels.test.privateKey: expected a private key, as nsec1… or as 64 hex digits")
    })
  )
})
