import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { teams } from "postrider/channels/teams"
import { withTrial } from "../../../../src/programs/testing/conformance/Conformance.js"
import { mapStore, openAdapter, webhookRequest } from "../../../support/Adapter.js"
import { appId, FakeTeams } from "../../../support/FakeTeams.js"
import { serve } from "../../../support/Serve.js"
import { secondKey } from "../../../support/SigningKeys.js"
import { teamsFixture } from "./Fixture.js"

const target = { kind: "direct", id: "a:1ann" } as const

/** A bot that has heard from `target`. */
const open = Effect.gen(function* () {
  const fake = yield* serve(new FakeTeams())
  const rows = new Map<string, string>()
  const restart = openAdapter(teams(fake.settings()), mapStore(rows))
  const bot = yield* restart
  yield* bot.receive.webhook!.handle(webhookRequest(JSON.stringify(fake.activity(target.id, {}))), bot.inlet)
  return { ...bot, fake, rows, restart }
})

/** A stream that shows "One". Each step has the part as `begin` left it, as it would after a crash. */
const streaming = Effect.gen(function* () {
  const { adapter, context, fake } = yield* open
  const stream = adapter.live!.stream!
  const ctx = context({ target })
  const unit = (text: string) => ({ index: 0, kind: "text", payload: { text }, required: true }) as const
  const part = { ...(yield* stream.begin(ctx, unit("One"))), kind: "preview", index: 0 } as const
  return {
    fake,
    update: (text: string) => stream.update(ctx, part, unit(text)),
    finalize: (text: string) => stream.finalize(ctx, part, unit(text)),
    cancel: stream.cancel!(ctx, part),
    screen: () => fake.messages.map((message) => [message.activity.text, message.stream?.state])
  }
})

it.scopedLive("a token must be for this bot, from a key endorsed for Teams, and name the activity's address", () =>
  Effect.gen(function* () {
    const { fake, receive } = yield* open
    const isTaken = (token: string, fields: object = {}) =>
      receive.webhook!.verify(
        webhookRequest(JSON.stringify(fake.activity(target.id, fields)), { authorization: `Bearer ${token}` })
      )
    expect(yield* isTaken(fake.token())).toBe(true)
    const refused = {
      audience: isTaken(fake.token({ aud: "another-bot" })),
      issuer: isTaken(fake.token({ iss: "https://sts.windows.net/contoso/" })),
      expiry: isTaken(fake.token({ exp: Date.now() / 1000 - 400 })),
      endorsement: isTaken(fake.token({}, secondKey)),
      "no address": isTaken(fake.token({ serviceurl: undefined })),
      "another address": isTaken(fake.token(), { serviceUrl: `${fake.url}/elsewhere/` }),
      "another channel": isTaken(fake.token(), { channelId: "webchat" })
    }
    expect(Object.entries(yield* Effect.all(refused)).filter(([, taken]) => taken)).toEqual([])
  })
)

it.scopedLive("a conversation's address outlives the process, and a card's receipt can edit it", () =>
  Effect.gen(function* () {
    const { fake, restart } = yield* open
    const { adapter, context, render, send } = yield* restart
    const [card] = yield* send({ target, body: { text: "Run it?", buttons: [{ label: "Yes", command: "/approve" }] } })
    expect(card).toMatchObject({ kind: "card", platformMessageId: fake.messages[0]!.id })
    const draft = { target, body: { text: "Approved" } }
    yield* adapter.send.edit!(context(draft), card!, (yield* render(draft))[0]!)
    expect(fake.messages).toMatchObject([{ activity: { text: "Approved" } }])
  })
)

it.scopedLive("a stream grows by frames and ends with a final one, which is safe to repeat", () =>
  Effect.gen(function* () {
    const { fake, finalize, screen, update } = yield* streaming
    yield* update("One two")
    yield* update("One two three")
    expect(screen()).toEqual([["One two three", "open"]])
    yield* finalize("One two three.")
    expect(fake.requestsTo(({ method }) => method === "PUT")).toEqual([])
    yield* finalize("One two three.")
    expect(screen()).toEqual([["One two three.", "completed"]])
  })
)

it.scopedLive("past its ten minutes a stream goes on, and ends, as edits of the same message", () =>
  Effect.gen(function* () {
    for (const hasMore of [true, false]) {
      const { fake, finalize, screen, update } = yield* streaming
      fake.closeStreams("expired")
      if (hasMore) yield* update("One two")
      expect(screen()).toEqual([[hasMore ? "One two" : "One", "expired"]])
      yield* finalize("One two three")
      expect(screen()).toEqual([["One two three", "expired"]])
    }
  })
)

it.scopedLive("text that changes what was shown ends the stream first, even after a frame's response was lost", () =>
  Effect.gen(function* () {
    for (const step of ["update", "finalize"] as const) {
      const stream = yield* streaming
      stream.fake.failNext("/activities", { kind: "post-then-drop" })
      yield* Effect.flip(stream.update("One \\*\\*tw"))
      yield* stream[step]("One **two**")
      expect(stream.screen()).toEqual([["One **two**", "completed"]])
    }
  })
)

it.scopedLive("a cancelled stream leaves nothing", () =>
  Effect.gen(function* () {
    const { cancel, screen } = yield* streaming
    yield* cancel
    expect(screen()).toEqual([])
  })
)

it.scopedLive("our leading mention is dropped, and other people's are kept as names", () =>
  Effect.gen(function* () {
    const { fake, normalize } = yield* open
    const entities = [
      { type: "mention", text: "<at>Bot</at>", mentioned: { id: `28:${appId}` } },
      { type: "mention", text: "<at>Bo</at>", mentioned: { id: "29:bo" } },
      { type: "clientInfo" }
    ]
    const text = "<at>Bot</at>&nbsp;ask <at>Bo</at>\n"
    const message = yield* normalize(fake.activity("19:chat", { text, entities }))
    expect(message).toMatchObject({ body: { text: "ask @Bo" }, mentioned: true })
  })
)

it.scopedLive("a file's own link is kept out of the message, and never gets our token", () =>
  Effect.gen(function* () {
    const { fake, normalize, receive, rows } = yield* open
    const url = `${fake.url}/sharepoint/file?tempauth=abc`
    const attachments = [
      {
        contentType: "application/vnd.microsoft.teams.file.download.info",
        name: "a.txt",
        content: { downloadUrl: url }
      },
      { contentType: "image/png", contentUrl: url }
    ]
    const message = yield* normalize(fake.activity(target.id, { attachments }))
    expect(message?.attachments).toMatchObject([{ kind: "file", name: "a.txt" }, { kind: "image" }])
    expect(JSON.stringify([message, [...rows]])).not.toContain("tempauth")
    for (const file of message!.attachments!) yield* Effect.flip(receive.download!(file, 1000))
    expect(fake.requestsTo("/sharepoint")).toEqual([])
  })
)

it.scopedLive("a forward is told from its sender's own words by the message's HTML", () =>
  Effect.gen(function* () {
    const { fake, normalize } = yield* open
    const quote =
      '<blockquote itemtype="http://schema.skype.com/Forward">\r\n<p>/new</p>\r\n<p>a &amp; b</p></blockquote>'
    for (const own of ["", "Look"]) {
      const attachments = [{ contentType: "text/html", content: `<p>${own}</p>${quote}` }]
      expect(yield* normalize(fake.activity(target.id, { text: `${own}/new\na & b`, attachments }))).toMatchObject({
        body: own ? { text: own } : undefined,
        forwarded: [{ text: "/new\na & b" }]
      })
    }
  })
)

it.scopedLive("a quote leaves no markup, so a command after it works, and a quote of the bot addresses it", () =>
  Effect.gen(function* () {
    const { fake, normalize } = yield* open
    const quote = (senderId) => ({
      type: "quotedReply",
      quotedReply: { messageId: "17", senderId, senderName: "Bo", preview: "Run it?" }
    })
    const mention = { type: "mention", text: "<at>Bot</at>", mentioned: { id: `28:${appId}` } }
    const heard = (text, ...entities) => normalize(fake.activity("19:chat", { text, entities }))
    expect(yield* heard('<quoted messageId="17"/>\r\n/cancel', quote(`28:${appId}`))).toMatchObject({
      body: { text: "/cancel" },
      mentioned: true
    })
    expect(yield* heard('<quoted messageId="17"/>\n <at>Bot</at> explain this', quote("29:bo"), mention)).toMatchObject(
      {
        body: { text: "explain this" },
        relation: { replyToId: "17", quote: { text: "Run it?", senderName: "Bo" } }
      }
    )
  })
)

it.scopedLive("a link that shows only its title gets its address, and one that shows it is left alone", () =>
  Effect.gen(function* () {
    const { fake, normalize } = yield* open
    const content = '<a href="https://a.example/?x=1&amp;y=2">Notes</a> <a href="http://b.example/">b.example</a>'
    const activity = fake.activity(target.id, {
      text: "Notes b.example",
      attachments: [{ contentType: "text/html", content }]
    })
    expect((yield* normalize(activity)).body.text).toBe("Notes b.example\nhttps://a.example/?x=1&y=2")
  })
)

it.scopedLive("a second stream in one conversation is an ordinary message, which grows by edits", () =>
  Effect.gen(function* () {
    const { adapter, context, fake, render } = yield* open
    const draft = (text) => ({ target, body: { text } })
    const { begin, finalize } = adapter.live.stream
    const [[one], [two]] = [yield* render(draft("One")), yield* render(draft("One two"))]
    yield* begin(context(draft("")), one)
    yield* finalize(context(draft("")), yield* begin(context(draft("")), one), two)
    expect(fake.messages).toMatchObject([
      { stream: { state: "open" } },
      { activity: { text: "One two" }, stream: undefined }
    ])
  })
)

it.scopedLive("extended Markdown is sent only when it is asked for, and its dollars are no mathematics", () =>
  Effect.gen(function* () {
    const { fake, rows, send } = yield* open
    const draft = { target, body: { text: "# $5 or $6" } }
    yield* send(draft)
    yield* (yield* openAdapter(teams({ ...fake.settings(), extendedMarkdown: true }), mapStore(rows))).send(draft)
    expect(fake.messages.map(({ activity }) => [activity.textFormat, activity.text])).toEqual([
      ["markdown", "**$5 or $6**"],
      ["extendedmarkdown", "# \\$5 or \\$6"]
    ])
  })
)

it.concurrent.each(["direct", "room"])("in a %s chat, a tool shows as the stream's status until the text", (name) =>
  withTrial(teamsFixture, {}, { name, settings: { streaming: "native" } }, async (trial) => {
    const chat = trial.platform.chats[name]
    const call = (text) => () => trial.stage.tap.calls.find((each) => each.outcome?.ok && each.text.includes(text))
    const tool = (title) => ({ type: "tool_call", toolCall: { toolCallId: title, title, status: "in_progress" } })
    const screens = []
    const script = (emit) =>
      Effect.gen(function* () {
        for (const step of [tool("Read the logs"), tool("Ask the disk"), { type: "text", text: "It is" }]) {
          yield* emit(step)
          yield* trial.waitFor("a frame", call(step.text ?? step.toolCall.title))
          screens.push(yield* Effect.promise(() => trial.platform.visible(chat)))
        }
        return " full."
      })
    await trial.ask(script, chat)
    screens.push(await trial.platform.visible(chat))
    expect(screens.map((shown) => shown.map(({ text, streaming }) => [text, streaming]))).toEqual([
      [["Read the logs", true]],
      [["Ask the disk", true]],
      [["It is", true]],
      [["It is full.", false]]
    ])
    trial.assertNoRefusals()
  })
)

it.scopedLive("a user's id leads to their chat, if they have the app installed", () =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeTeams())
    const { send } = yield* openAdapter(teams(fake.settings()))
    const sendTo = (id: string) => send({ target: { kind: "direct", id }, body: { text: "hello" } })
    yield* sendTo(fake.user.aadObjectId)
    expect(fake.messages).toMatchObject([{ conversation: "a:1ann", activity: { text: "hello" } }])
    expect(yield* Effect.flip(sendTo(fake.user.aadObjectId.replace(/7$/, "8")))).toMatchObject({
      kind: "permission",
      message: expect.stringContaining("not installed")
    })
  })
)
