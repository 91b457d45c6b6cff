import { readFileSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { Effect, TestClock } from "effect"
import { slack, slackManifest } from "postrider/channels/slack"
import { parse } from "yaml"
import { openAdapter, webhookRequest } from "../../../support/Adapter.js"
import { eventually } from "../../../support/Eventually.js"
import { FakeSlack, slackError } from "../../../support/FakeSlack.js"
import { serve } from "../../../support/Serve.js"
import { shownText } from "../../../support/SlackWorkspace.js"

const direct = { kind: "direct", id: "D1" } as const

const setUp = (settings = {}) =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeSlack())
    const bot = yield* openAdapter(slack({ ...fake.settings, ...settings }))
    const inThread = { ...direct, threadId: fake.workspace.say({ channel: "D1", text: "topic" }).ts }
    const ctx = bot.context({ target: inThread })
    const preview = (text: string) =>
      Effect.map(bot.render({ target: inThread, body: { text } }), ([unit]) => ({ ...unit!, kind: "preview" as const }))
    return { fake, workspace: fake.workspace, ...bot, ctx, preview, stream: bot.adapter.live!.stream! }
  })

it.scopedLive("gives back what the person typed, and answers a channel's mention in a thread", () =>
  Effect.gen(function* () {
    const { workspace, normalize } = yield* setUp()
    const text = "<@UBOT> a &amp;lt; b, <http://example.com|example.com>, <https://a.example/?x=1&amp;y|docs>, <!here>"
    const message = workspace.say({ channel: "C1", text })
    expect(yield* normalize(workspace.eventOf(message))).toMatchObject({
      body: { text: "a &lt; b, example.com, docs (https://a.example/?x=1&y), @here" },
      target: { kind: "thread", id: "C1", threadId: message.ts },
      mentioned: true
    })
  })
)

it.scopedLive("acknowledges events while history is still being read, and moves no cursor past the gap", () =>
  Effect.gen(function* () {
    const { fake, workspace, inlet, listen } = yield* setUp()
    yield* inlet.deliver([], "1000")
    fake.failNext("users.conversations", { kind: "hang" })
    yield* Effect.forkScoped(listen)
    yield* eventually(() => fake.requestsTo("users.conversations").length)
    workspace.say({ channel: "D1", text: "live" })
    yield* eventually(() => inlet.events.length === 1 && fake.unacknowledged.size === 0)
    expect(yield* inlet.cursor).toBe("1000")
  })
)

it.scopedLive("catches up on replies in an old thread that the bot has written in", () =>
  Effect.gen(function* () {
    const { workspace, inlet, listen, normalize } = yield* setUp()
    const { ts: thread_ts } = workspace.say({ channel: "C1", text: "old", ts: "1700000000.000100" })
    yield* normalize(workspace.eventOf(workspace.say({ channel: "C1", thread_ts, text: "answer", user: "UBOT" })))
    workspace.say({ channel: "C1", thread_ts, text: "missed" })
    yield* inlet.deliver([], String(Date.now()))
    yield* Effect.forkScoped(listen)
    yield* eventually(() => inlet.events.length === 3)
    expect(inlet.events).toMatchObject([{ text: "topic" }, { text: "answer" }, { text: "missed", thread_ts }])
  })
)

it.scopedLive("takes a signed challenge, and refuses a signature that is over five minutes old", () =>
  Effect.gen(function* () {
    const { fake, receive, inlet } = yield* setUp({ appToken: undefined, signingSecret: "fake-signing-secret" })
    const signedAt = (at: number) => {
      const { body, headers } = fake.signed('{"type":"url_verification","challenge":"<b>"}', "application/json", at)
      return webhookRequest(body, headers)
    }
    const { verify, handle } = receive.webhook!
    expect(yield* Effect.forEach([Date.now(), Date.now() - 302_000].map(signedAt), verify)).toEqual([true, false])
    expect(yield* handle(signedAt(Date.now()), inlet)).toMatchObject({
      body: "<b>",
      contentType: "text/plain; charset=utf-8"
    })
  })
)

it.scoped("accepts the worked example in Slack's page on verifying requests", () =>
  Effect.gen(function* () {
    const { receive } = yield* setUp({ appToken: undefined, signingSecret: "8f742231b10e8888abcd99yyyzzz85a5" })
    const body =
      "token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar" +
      "&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com" +
      "%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN" +
      "&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c"
    const headers = {
      "x-slack-request-timestamp": "1531420618",
      "x-slack-signature": "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503"
    }
    yield* TestClock.setTime(1_531_420_618_000)
    expect(yield* receive.webhook!.verify(webhookRequest(body, headers))).toBe(true)
  })
)

it.scopedLive("a stream takes each word once, though markup and code blocks close as they grow", () =>
  Effect.gen(function* () {
    const { fake, workspace, ctx, preview, stream } = yield* setUp()
    const whole = "One **two** three\n\n```js\nfour\nfive\n```"
    let part = { ...(yield* stream.begin(ctx, yield* preview("One **tw"))), kind: "preview" as const, index: 0 }
    for (const end of ["three", "four", "five"]) {
      part = {
        ...part,
        ...(yield* stream.update(ctx, part, yield* preview(whole.slice(0, whole.indexOf(end) + end.length))))
      }
    }
    expect(workspace.messages.at(-1)).toMatchObject({ isStreaming: true, text: whole.slice(0, -4) })
    expect(fake.requestsTo("chat.update")).toEqual([])
    for (const _ of [1, 2]) yield* stream.finalize(ctx, part, yield* preview(whole))
    expect(shownText(workspace.messages.at(-1)!)).toBe(whole)
  })
)

it.scopedLive("a stream that Slack has closed, or whose start has changed, goes on as an edited message", () =>
  Effect.gen(function* () {
    const { workspace, ctx, preview, stream } = yield* setUp()
    for (const [next, isStreaming] of [
      ["One two", false],
      ["Another", true]
    ] as const) {
      const part = { ...(yield* stream.begin(ctx, yield* preview("One"))), kind: "preview" as const, index: 0 }
      const message = Object.assign(workspace.messages.at(-1)!, { isStreaming })
      const edited = { ...part, ...(yield* stream.update(ctx, part, yield* preview(next))) }
      yield* stream.update(ctx, edited, yield* preview(`${next} more`))
      expect([shownText(message), message.isStreaming]).toEqual([`${next} more`, false])
    }
  })
)

it.scopedLive("finds a stream whose start was not answered, and never takes another turn's", () =>
  Effect.gen(function* () {
    const { fake, workspace, adapter, ctx, preview, stream } = yield* setUp()
    const unit = yield* preview("Sure")
    const lookUp = adapter.send.reconcileUnknownSend!(ctx, unit)
    yield* stream.begin({ ...ctx, idempotencyKey: "another" }, unit)
    expect(yield* lookUp).toEqual({ status: "not_sent" })
    fake.failNext("chat.startStream", { kind: "post-then-drop" })
    yield* Effect.flip(stream.begin(ctx, unit))
    expect(yield* lookUp).toMatchObject({ status: "sent", part: { platformMessageId: workspace.messages.at(-1)?.ts } })
  })
)

it.scopedLive("finds a file whose sharing was not answered, and a message some pages back", () =>
  Effect.gen(function* () {
    const { fake, workspace, adapter, context, render, send } = yield* setUp()
    const file = { target: direct, attachments: [{ kind: "file", name: "a.txt", blobId: "words" } as const] }
    for (const draft of [{ target: direct, body: { text: "answer" } }, file]) {
      workspace.messages = []
      const lookUp = adapter.send.reconcileUnknownSend!(context(draft), (yield* render(draft))[0]!)
      expect((yield* lookUp).status).toBe("not_sent")
      fake.failNext(/postMessage|completeUpload/, { kind: "post-then-500" })
      expect((yield* Effect.flip(send(draft))).kind).toBe("unknown")
      const { ts } = workspace.messages[0]!
      for (let index = 0; index < 210; index++) workspace.say({ channel: "D1", text: "chatter" })
      expect(yield* lookUp).toMatchObject({ status: "sent", part: { platformMessageId: ts } })
    }
  })
)

it.scopedLive("only an internal error leaves the outcome unknown, and a missing scope is named", () =>
  Effect.gen(function* () {
    const { fake, send } = yield* setUp()
    const failure = (error: string, more = {}) => {
      fake.failNext("chat.postMessage", slackError(error, more))
      return Effect.flip(send({ target: direct, body: { text: "hello" } }))
    }
    const errors = {
      unknown: "internal_error fatal_error service_unavailable",
      auth: "accesslimited token_expired",
      invalid_payload: "msg_blocks_too_many novel",
      permission:
        "block_mismatch is_inactive posting_to_channel_denied app_access_restricted slack_connect_file_link_sharing_blocked " +
        "file_uploads_disabled file_upload_size_restricted storage_limit_reached file_uploads_except_images_disabled"
    }
    for (const [kind, codes] of Object.entries(errors))
      for (const code of codes.split(" ")) expect([code, (yield* failure(code)).kind]).toEqual([code, kind])
    expect((yield* failure("missing_scope", { needed: "chat:write" })).message).toContain("the scope chat:write")
  })
)

it.scopedLive("no markup pings a crowd, unless the operator opts in", () =>
  Effect.gen(function* () {
    const texts = ["`<!channel>`", "```\n<!here>\n```", "&lt;!everyone&gt;", "[<!here>](https://example.com)"]
    const quiet = yield* setUp()
    for (const text of texts) yield* quiet.send({ target: direct, body: { text } })
    expect(quiet.workspace.visible("D1").map(({ pingsCrowd }) => pingsCrowd)).toEqual(texts.map(() => false))
    const loud = yield* setUp({ allowMassMentions: true })
    yield* loud.send({ target: direct, body: { text: "Look, <!channel> <b>" } })
    expect(loud.workspace.visible("D1").map(shownText)).toEqual(["Look, <!channel> &lt;b>"])
  })
)

it.scopedLive("does not send the token to a file that is hosted elsewhere", () =>
  Effect.gen(function* () {
    const { receive } = yield* setUp()
    const elsewhere = yield* serve(new FakeSlack())
    yield* Effect.flip(receive.download!({ kind: "file", ref: `${elsewhere.url}/files-pri/F1` }, 100))
    expect(elsewhere.requests).toEqual([])
  })
)

it.scopedLive("does not call the Web API for a file whose address is one of its methods", () =>
  Effect.gen(function* () {
    const { fake, receive } = yield* setUp()
    const method = `${new URL(fake.settings.apiRoot).pathname.replace(/\/$/, "")}/conversations.history?channel=C1`
    for (const path of [method, `/files-pri/..${method}`]) {
      const refusal = yield* Effect.flip(receive.download!({ kind: "file", ref: fake.url + path }, 10_000))
      expect(refusal.message).toBe("The file is not stored in Slack")
    }
    expect(fake.requestsTo("conversations.history")).toEqual([])
  })
)

it.scopedLive("a file that was shared and does not show yet is not taken for unsent", () =>
  Effect.gen(function* () {
    const { fake, workspace, adapter, context, render, send } = yield* setUp()
    const draft = { target: direct, attachments: [{ kind: "file", name: "a.txt", blobId: "words" } as const] }
    fake.failNext("completeUpload", { kind: "post-then-500" })
    yield* Effect.flip(send(draft))
    workspace.messages = []
    const [unit] = yield* render(draft)
    expect(yield* adapter.send.reconcileUnknownSend!(context(draft), unit!)).toEqual({ status: "unresolved" })
  })
)

it.scopedLive("needs exactly one way to get events", () =>
  Effect.gen(function* () {
    for (const settings of [{ appToken: undefined }, { signingSecret: "too" }]) {
      expect((yield* Effect.flip(setUp(settings))).message).toContain("give either appToken")
    }
  })
)

it("the manifest in the docs is the adapter's", () => {
  const [, manifest = ""] =
    /```yaml\n(display_information.*?)```/s.exec(readFileSync("docs/channels/slack.md", "utf8")) ?? []
  expect(parse(manifest)).toEqual(slackManifest())
})

it.scopedLive("a message to anyone's user id can be edited, and doctor names a missing scope", () =>
  Effect.gen(function* () {
    const { workspace, adapter, context, render, send } = yield* setUp()
    const to = (text: string) => ({ target: { kind: "direct", id: "UADA" } as const, body: { text } })
    const [part] = yield* send(to("One"))
    yield* adapter.send.edit!(context(to("Two")), part!, (yield* render(to("Two")))[0]!)
    expect(workspace.visible("D1").map(shownText)).toEqual(["Two"])

    expect(yield* adapter.checkSetup!).toEqual([])
    workspace.scopes.delete("users:read")
    expect(yield* adapter.checkSetup!).toMatchObject([
      { result: "warning", detail: "The app lacks scopes: users:read (for people's names)" }
    ])
  })
)

it.scopedLive("a look-up reads past a message of a shape that we do not know, and then proves no absence", () =>
  Effect.gen(function* () {
    const { workspace, adapter, context, render, send } = yield* setUp()
    const draft = { target: direct, body: { text: "ours" } }
    const [unit] = yield* render(draft)
    const lookUp = Effect.map(adapter.send.reconcileUnknownSend!(context(draft), unit!), ({ status }) => status)
    expect(yield* lookUp).toBe("not_sent")
    workspace.say({ channel: "D1", text: "odd", edited: { user: 7 } })
    expect(yield* lookUp).toBe("unresolved")
    yield* send(draft)
    expect(yield* lookUp).toBe("sent")
  })
)
