import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { qq } from "postrider/channels/qq"
import { normalize } from "../../../../src/layers/channels/qq/Inbound.js"
import { settledStart } from "../../../../src/layers/channels/qq/Stream.js"
import { mapStore, openAdapter, webhookRequest } from "../../../support/Adapter.js"
import { FakeQq, qqSignature } from "../../../support/FakeQq.js"
import { serve } from "../../../support/Serve.js"

/** A question that has been asked in the direct chat, and gateways that share one store. */
const asked = Effect.gen(function* () {
  const fake = yield* serve(new FakeQq())
  const store = mapStore()
  const inboundMessageId = yield* Effect.promise(() => fake.say(fake.userId, "question"))
  const draft = { target: { kind: "direct", id: fake.userId }, relation: { kind: "reply", inboundMessageId } } as const
  const start = Effect.map(openAdapter(qq(fake.settings), store), ({ adapter, context, render }) => {
    const ctx = (idempotencyKey: string, mayHaveSent = false) => ({ ...context(draft), idempotencyKey, mayHaveSent })
    const unit = (text: string) => Effect.map(render({ ...draft, body: { text } }), (units) => units[0]!)
    const post = (key: string, mayHaveSent?: boolean) =>
      Effect.flatMap(unit(key), (rendered) => adapter.send.send(ctx(key, mayHaveSent), rendered))
    const isKeyed = (key: string) => Effect.map(unit(key), (rendered) => adapter.send.isKeyed!(ctx(key), rendered))
    return { ctx, unit, post, isKeyed, stream: adapter.live!.stream! }
  })
  return { fake, start, inboundMessageId, ...(yield* start) }
})

describe("replies", () => {
  it.scopedLive("a repeat after a restart has the same msg_seq, and its receipt invents no id", () =>
    Effect.gen(function* () {
      const { fake, start, post } = yield* asked
      yield* post("one")
      fake.failNext("/messages", { kind: "post-then-drop" })
      expect((yield* Effect.flip(post("two"))).kind).toBe("unknown")
      const restarted = yield* start
      yield* restarted.post("three")
      expect(yield* restarted.post("two", true)).toEqual({ platformMessageId: undefined })
      expect(fake.messages.map(({ text, seq }) => `${seq} ${text}`)).toEqual(["1 one", "2 two", "3 three"])
    })
  )

  it.scopedLive("sends that run at once get different numbers, and those past the limit go unprompted", () =>
    Effect.gen(function* () {
      const { fake, post } = yield* asked
      yield* Effect.forEach("abcdef", (key) => post(key), { concurrency: "unbounded" })
      expect(fake.messages).toHaveLength(6)
      expect(fake.messages.filter(({ cites }) => cites)).toHaveLength(4)
    })
  )

  it.scopedLive("a send in doubt is not repeated blindly once its window has closed", () =>
    Effect.gen(function* () {
      const { fake, start, post } = yield* asked
      fake.failNext("/messages", { kind: "post-then-drop" })
      yield* Effect.flip(post("answer"))
      fake.windows.clear()
      const restarted = yield* start
      expect(yield* restarted.isKeyed("answer")).toBe(true)
      expect((yield* Effect.flip(restarted.post("answer", true))).kind).toBe("unknown")
      expect(fake.messages).toHaveLength(1)
      expect(yield* restarted.isKeyed("answer")).toBe(false)
      yield* restarted.post("answer", true)
      expect(fake.messages).toHaveLength(2)
    })
  )

  it.scopedLive("a late answer in a group goes unprompted, or fails with the reason", () =>
    Effect.gen(function* () {
      const fake = yield* serve(new FakeQq())
      const late = Effect.flatMap(openAdapter(qq(fake.settings)), ({ send }) =>
        send({
          target: { kind: "group", id: fake.groupId },
          body: { text: "late" },
          relation: { kind: "reply", inboundMessageId: "expired" }
        })
      )
      yield* late
      expect(fake.messages).toMatchObject([{ text: "late", cites: undefined }])
      fake.allowsUnprompted = false
      expect((yield* Effect.flip(late)).kind).toBe("permission")
    })
  )

  it.scopedLive("a late answer from a bot that may only reply fails with the reason", () =>
    Effect.gen(function* () {
      const { fake, post } = yield* asked
      fake.windows.clear()
      fake.allowsUnprompted = false
      expect(yield* Effect.flip(post("late"))).toMatchObject({
        kind: "permission",
        message: expect.stringContaining("may only reply")
      })
    })
  )
})

describe("streams", () => {
  const answer = [
    "# Plan\n\nUse **bold words** and `a b` in [the docs](https://example.com/a).",
    "1. one *two*\n2. 第三步，完成",
    "```ts\nconst a = 1\nf(a)\n```",
    "> Done, at last."
  ].join("\n\n")

  it.scopedLive("what is streamed of growing Markdown is always the start of the final text", () =>
    Effect.gen(function* () {
      const { unit } = yield* asked
      const final = (yield* unit(answer)).payload.text
      let shown = ""
      for (let length = 3; length <= answer.length; length++) {
        shown = settledStart((yield* unit(answer.slice(0, length))).payload.text)
        expect(final.slice(0, shown.length), JSON.stringify(answer.slice(0, length))).toBe(shown)
      }
      expect(shown).toContain("Done, at")
    })
  )

  it.scopedLive("a stream goes on after a restart, from the receipt of its first frame", () =>
    Effect.gen(function* () {
      const { fake, start, stream, ctx, unit } = yield* asked
      const part = {
        kind: "preview",
        index: 0,
        ...(yield* stream.begin(ctx("draft"), yield* unit("One two")))
      } as const
      yield* stream.update(ctx("update"), part, yield* unit("One two three"))
      yield* (yield* start).stream.finalize(ctx("final"), part, yield* unit("One two three."))
      expect(fake.messages).toMatchObject([{ text: "One two three.", index: 2, streaming: false }])
    })
  )
})

describe("the webhook", () => {
  // https://bot.q.qq.com/wiki/develop/api-v2/dev-prepare/interface-framework/event-emit.html
  const secret = "DG5g3B4j9X2KOErG"
  const example = { plain_token: "Arq0D5A61EgUu4OxUvOp", event_ts: "1725442341" }
  const signature =
    "87befc99c42c651b3aac0278e71ada338433ae26fcb24307bdc5ad38c1adc2d01bcfcadc0842edac85e85205028a1132afe09280305f13aa6909ffc2d652c706"
  const open = Effect.gen(function* () {
    const fake = yield* serve(Object.assign(new FakeQq(), { appSecret: secret }))
    const { receive, inlet } = yield* openAdapter(qq({ ...fake.settings, webhook: true }))
    return { ...receive.webhook!, inlet }
  })

  it.scopedLive("signs the documentation's challenge as the documentation does, and so does the fake", () =>
    Effect.gen(function* () {
      const { verify, handle, inlet } = yield* open
      const request = webhookRequest(JSON.stringify({ op: 13, d: example }))
      expect(yield* verify(request)).toBe(true)
      expect(JSON.parse((yield* handle(request, inlet)).body!)).toEqual({ plain_token: example.plain_token, signature })
      expect(qqSignature(secret, example.event_ts + example.plain_token)).toBe(signature)
    })
  )

  it.scopedLive("refuses a challenge that holds an event", () =>
    Effect.gen(function* () {
      const { verify } = yield* open
      for (const field of ["plain_token", "event_ts"]) {
        const d = { ...example, [field]: '1725442341{"op":0,"t":"C2C_MESSAGE_CREATE"}' }
        expect(yield* verify(webhookRequest(JSON.stringify({ op: 13, d })))).toBe(false)
      }
    })
  )
})

describe("what is heard", () => {
  const inGroup = (more: object) => {
    const d = { id: "1", timestamp: "", group_openid: "g", author: { member_openid: "ann" }, ...more }
    return Effect.runSync(normalize({ t: "GROUP_MESSAGE_CREATE", d }))
  }

  it("a chat record is a quotation of each of its authors, with their files", () => {
    const picture = { attachments: [{ content_type: "image/png", url: "cdn.example/a" }] }
    const msg_elements = [{ content: "/new", author: { username: "Bob" }, msg_elements: [picture] }, 7]
    expect(inGroup({ message_type: 102, content: "/clear", msg_elements })).toMatchObject({
      body: undefined,
      forwarded: [{ text: "/clear" }, { text: "/new", senderName: "Bob" }, { text: "" }],
      attachments: [{ kind: "image", ref: "https://cdn.example/a" }],
      unreadable: ["one of the messages inside it"]
    })
  })

  it("other people's tags become their names, and a mention of everyone does not call on the bot", () => {
    const mentions = [
      { scope: "all", is_you: true, username: "全体成员" },
      { scope: "single", id: "A1", member_openid: "A1", is_you: false, username: "Bob" }
    ]
    expect(inGroup({ content: "<@all> ask <@A1>", mentions })).toMatchObject({
      body: { text: "@全体成员 ask @Bob" },
      mentioned: false
    })
  })

  it("a quote with nothing but a mention is still a question", () => {
    const mentions = [{ scope: "single", id: "B0", is_you: true }]
    expect(
      inGroup({ content: "<@B0>", mentions, message_type: 103, msg_elements: [{ content: "1+1" }] })
    ).toMatchObject({
      body: { text: "" },
      relation: { quote: { text: "1+1" } },
      mentioned: true
    })
  })

  it("a voice message is fetched as WAV, and a place is put into words", () => {
    const voice = { content_type: "voice", url: "https://a.example/silk", voice_wav_url: "//a.example/wav" }
    const ark_data = { ark_type: "map", fields: { title: "公园", address: "人民路 1 号" } }
    expect(inGroup({ attachments: [voice], ark_data })).toMatchObject({
      body: { text: "[Location: 公园, 人民路 1 号]" },
      attachments: [{ kind: "voice", ref: "https://a.example/wav", mimeType: "audio/wav" }]
    })
  })

  it("a message of an unexpected shape fails, so that it is skipped with a warning", () => {
    expect(() => inGroup({ author: "ann" })).toThrow("cannot be read at author")
  })
})

it.effect("calls and tokens go by default to the one host that QQ documents", () =>
  Effect.gen(function* () {
    const { settings } = yield* qq({ appId: "1", appSecret: "a-secret" }).configure("qq")
    expect(settings).toMatchObject({ apiRoot: "https://api.bot.qq.com", tokenRoot: "https://api.bot.qq.com" })
  })
)
