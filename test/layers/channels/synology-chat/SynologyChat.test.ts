import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Channels, MemoryState, Send } from "postrider"
import { synologyChat } from "postrider/channels/synology-chat"
import { openAdapter, webhookRequest } from "../../../support/Adapter.js"
import { doctorOn } from "../../../support/Doctor.js"
import { FakeSynologyChat } from "../../../support/FakeSynologyChat.js"
import { serve } from "../../../support/Serve.js"

const bot = (more: object = {}) =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeSynologyChat())
    return { fake, ...(yield* openAdapter(synologyChat({ ...fake.settings, ...more }))) }
  })
const toUser = {
  target: { kind: "direct", id: "5" },
  body: { text: "1 + 1 & 100% [docs](https://example.org)" }
} as const
const toChannel = { ...toUser, target: { kind: "group", id: "12" } } as const
const form = (fields: Record<string, string>) => webhookRequest(new URLSearchParams(fields).toString())

describe("Synology Chat", () => {
  it.scopedLive("lets a channel's token speak in that channel alone", () =>
    Effect.gen(function* () {
      const { fake, receive } = yield* bot()
      const verify = (fields: Record<string, string>) => receive.webhook!.verify(form(fields))
      expect(yield* verify({ token: fake.outgoing, channel_id: "12" })).toBe(true)
      for (const channel_id of ["13", "", "constructor"]) {
        expect(yield* verify({ token: fake.outgoing, channel_id })).toBe(false)
      }
      expect(yield* verify({ token: fake.incoming, channel_id: "12" })).toBe(false)
      expect(yield* verify({ token: fake.outgoing, channel_id: "12", payload: "{}" })).toBe(false)
    })
  )

  it.scopedLive("says that a refused request is from a channel that is not listed", () =>
    Effect.gen(function* () {
      const { explainRefusal } = (yield* bot()).receive.webhook!
      expect(explainRefusal!(form({ token: "other", channel_id: "13" }))).toContain("no `outgoing` token")
      expect(explainRefusal!(form({ token: "other", channel_id: "12" }))).toBeUndefined()
    })
  )

  it.scopedLive("has doctor name the allowed users that the bot cannot write to", () =>
    Effect.gen(function* () {
      const { fake } = yield* bot()
      const channel = synologyChat({ ...fake.settings, allowedUsers: ["5", "1", "ada"] })
      expect(
        (yield* Effect.promise(() => doctorOn(channel))).filter((line) => line.includes("user of the bot"))
      ).toEqual([expect.stringContaining("has 1,"), expect.stringContaining("Write their number, 5.")])
    })
  )

  it.scopedLive("takes the trigger word off in a channel, and keeps a direct chat's text as it is", () =>
    Effect.gen(function* () {
      const { fake, receive, inlet } = yield* bot()
      fake.callWebhook = ({ body }) => Effect.runPromise(receive.webhook!.handle(webhookRequest(String(body)), inlet))
      for (const inChannel of [true, false]) yield* Effect.promise(() => fake.say("helper, /new", inChannel))
      expect(inlet.events).toMatchObject([{ body: { text: "/new" } }, { body: { text: "helper, /new" } }])
    })
  )

  it.scopedLive("gives the post's id in a direct chat, and none in a channel", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* bot()
      expect((yield* send(toUser))[0]?.platformMessageId).toBe(String(fake.posts[0]?.id))
      expect((yield* send(toChannel))[0]?.platformMessageId).toBeUndefined()
      expect(fake.posts[1]?.text).toBe("1 + 1 & 100% <https://example.org|docs>")
    })
  )

  it.scopedLive("fails one channel's dead webhook without holding the account", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* bot()
      fake.incoming = "Replaced"
      expect(yield* Effect.flip(send(toChannel))).toMatchObject({ kind: "permission" })
    })
  )

  it.scopedLive("spaces posts out across chats", () =>
    Effect.gen(function* () {
      const fake = yield* serve(new FakeSynologyChat())
      const channels = Channels.layer({ nas: synologyChat({ ...fake.settings, postSpacing: "300 ms" }) })
      const sender = Layer.provide(Send.layer, [channels, MemoryState.layer])
      const startedAt = yield* Effect.gen(function* () {
        const now = Date.now()
        yield* Effect.forEach([toUser, toChannel], (draft) => Send.send({ channel: "nas", ...draft }), {
          concurrency: 2
        })
        return now
      }).pipe(Effect.provide(sender))
      expect(fake.posts).toHaveLength(2)
      expect(fake.requests.at(-1)!.at - startedAt).toBeGreaterThanOrEqual(295)
    })
  )

  it.scopedLive("takes a token that was copied with its quotes", () =>
    Effect.gen(function* () {
      const { fake, receive, adapter } = yield* bot({ token: "%22BotTokenBotToken0123%22" })
      yield* adapter.probe
      expect(yield* receive.webhook!.verify(form({ token: fake.token }))).toBe(true)
    })
  )

  it.scopedLive("explains a pasted webhook URL, a path for `ca` and a channel's name", () =>
    Effect.gen(function* () {
      const refusal = (more: object) => Effect.map(Effect.flip(bot(more)), ({ message }) => message)
      const pasted = yield* refusal({ url: "https://nas.example/webapi/entry.cgi?token=%22Pasted%22" })
      expect(pasted).toContain("only what comes before /webapi")
      expect(pasted).not.toContain("Pasted")
      expect(yield* refusal({ ca: "./nas.pem" })).toContain("the certificate itself, in PEM")
      expect(yield* refusal({ webhooks: { ops: { incoming: "token" } } })).toContain("the channel's number")
    })
  )
})

it.scopedLive("a direct message under another person's number is dropped, so that they do not get its answer", () =>
  Effect.gen(function* () {
    const { fake, receive } = yield* bot()
    const from = (id: string, name: string, kind = "direct") =>
      Effect.map(receive.preflight({ target: { kind, id }, sender: { id, name } }), (result) => result.kind)
    expect(yield* from("5", "ada")).toBe("continue")
    expect(yield* from("6", "a newcomer")).toBe("continue")
    expect(fake.requests).toHaveLength(1)
    expect(yield* from("1", "ada", "group")).toBe("continue")
    expect(yield* from("1", "ada")).toBe("drop")
    fake.failNext("entry.cgi", { kind: "answer", status: 503 })
    expect(yield* from("1", "ada")).toBe("continue")
  })
)
