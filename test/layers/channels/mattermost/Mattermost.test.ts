import { expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { mattermost } from "postrider/channels/mattermost"
import { openAdapter, webhookRequest } from "../../../support/Adapter.js"
import { eventually } from "../../../support/Eventually.js"
import { FakeMattermost } from "../../../support/FakeMattermost.js"
import { mattermostError, mentionsIn } from "../../../support/MattermostPosts.js"
import { serve } from "../../../support/Serve.js"

const setUp = (settings = {}) =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeMattermost())
    const bot = yield* openAdapter(mattermost({ ...fake.settings, ...settings }))
    const connect = Effect.gen(function* () {
      const before = yield* bot.inlet.cursor
      const fiber = yield* Effect.forkScoped(bot.listen)
      yield* eventually(() => Effect.runSync(bot.inlet.cursor) !== before)
      return fiber
    })
    const heard = (count: number) =>
      Effect.andThen(
        eventually(() => bot.inlet.events.length >= count),
        () => Effect.forEach(bot.inlet.events, bot.normalize)
      )
    return { fake, ...bot, connect, heard, room: { kind: "channel", id: fake.room.id } as const }
  })

it.scopedLive("a mention in a channel starts a thread, and a direct message stays as it was typed", () =>
  Effect.gen(function* () {
    const { fake, connect, heard } = yield* setUp()
    yield* connect
    const root = fake.say({ channel_id: fake.room.id, message: "@Postrider: hello" })
    fake.say({ channel_id: fake.room.id, message: "ask @postrider.", root_id: root.id })
    fake.say({ channel_id: fake.room.id, message: "@postrider-two and me@postrider" })
    fake.say({ channel_id: fake.direct.id, message: "@postrider hello" })
    fake.say({ channel_id: fake.direct.id, message: "@postrider /cancel" })
    fake.say({ channel_id: fake.room.id, message: "@postrider joined", type: "system_join_channel" })
    expect(yield* heard(6)).toMatchObject([
      { mentioned: true, body: { text: "hello" }, target: { kind: "thread", threadId: root.id } },
      { mentioned: true, target: { threadId: root.id } },
      { mentioned: false },
      { body: { text: "@postrider hello" }, target: { kind: "direct", threadId: undefined } },
      { body: { text: "/cancel" } },
      undefined
    ])
  })
)

it.scopedLive("a webhook's post is not taken for its creator's", () =>
  Effect.gen(function* () {
    const { fake, connect, heard } = yield* setUp()
    yield* connect
    fake.say({ channel_id: fake.room.id, message: "deploy", props: { from_webhook: "true" } })
    expect((yield* heard(1))[0]?.sender).toMatchObject({ id: `webhook:${fake.person.id}`, isBot: true })
  })
)

it.scopedLive("a first start reads no history, and a later one at most a day and a hundred posts of it", () =>
  Effect.gen(function* () {
    const { fake, inlet, connect, heard } = yield* setUp()
    const hoursAgo = (hours: number) => Date.now() - hours * 3_600_000
    fake.say({ channel_id: fake.direct.id, message: "too old", create_at: hoursAgo(25) })
    fake.say({ channel_id: fake.direct.id, message: "yesterday", create_at: hoursAgo(23) })
    for (let index = 0; index < 130; index++) fake.say({ channel_id: fake.room.id, message: String(index) })
    yield* Fiber.interrupt(yield* connect)
    expect(inlet.events).toEqual([])

    yield* inlet.deliver([], String(hoursAgo(48)))
    yield* connect
    const newest = Array.from({ length: 100 }, (_, index) => String(index + 30))
    expect((yield* heard(101)).map((message) => message?.body?.text)).toEqual([...newest, "yesterday"])
  })
)

it.scopedLive("catching up waits out a rate limit, and keeps its cursor through an outage", () =>
  Effect.gen(function* () {
    const { fake, inlet, listen, connect, heard } = yield* setUp()
    const cursor = String(Date.now() - 1000)
    yield* inlet.deliver([], cursor)
    fake.say({ channel_id: fake.direct.id, message: "missed" })
    fake.failNext("/posts", { kind: "answer", status: 503 })
    yield* Effect.flip(listen)
    expect(yield* inlet.cursor).toBe(cursor)
    fake.failNext("/posts", { kind: "answer", status: 429, headers: { "retry-after": "0" } })
    yield* connect
    expect(yield* heard(1)).toMatchObject([{ body: { text: "missed" } }])
  })
)

it.scopedLive("a look-up pages back to our own post, and ignores another user's copy of its key", () =>
  Effect.gen(function* () {
    const { fake, adapter, room, context, render, send } = yield* setUp()
    const draft = { target: room, body: { text: "answer" } }
    const lookUp = adapter.send.reconcileUnknownSend!(context(draft), (yield* render(draft))[0]!)
    const props = { postrider_key: context(draft).idempotencyKey }
    fake.say({ channel_id: room.id, message: "answer", props })
    expect(yield* lookUp).toEqual({ status: "not_sent" })
    const [part] = yield* send(draft)
    for (let index = 0; index < 250; index++) fake.say({ channel_id: room.id, message: "chatter" })
    expect(yield* lookUp).toMatchObject({ status: "sent", part: { platformMessageId: part?.platformMessageId } })
  })
)

it.scopedLive("mentions are broken outside code and addresses, unless the operator opts in", () =>
  Effect.gen(function* () {
    const text = "@all, x/@devs, \\@here, &#64;channel, `@Override` and https://example.com/@ada"
    const quiet = yield* setUp()
    const loud = yield* setUp({ allowMassMentions: true })
    for (const { send, room } of [quiet, loud]) yield* send({ target: room, body: { text } })
    const { message } = quiet.fake.posts[0]!
    expect(message).toContain("`@Override` and https://example.com/@ada")
    expect(mentionsIn(message.replace(/https:\S+/, ""))).toEqual([])
    expect(mentionsIn(loud.fake.posts[0]!.message)).toContain("@all")
  })
)

it.scopedLive("a socket that is closed for its token says how to mend that", () =>
  Effect.gen(function* () {
    const { fake, listen } = yield* setUp()
    fake.token = "another"
    expect(yield* Effect.flip(listen)).toMatchObject({ kind: "auth", message: expect.stringContaining("Bot Accounts") })
  })
)

it.scopedLive("a forwarded post is a quotation of its author", () =>
  Effect.gen(function* () {
    const { fake, connect, heard } = yield* setUp()
    yield* connect
    const original = fake.say({ channel_id: fake.room.id, message: "/new" })
    const message = `Look\n${fake.url}/team/pl/${original.id}`
    fake.say({ channel_id: fake.direct.id, message })
    expect((yield* heard(2))[1]).toMatchObject({
      body: { text: message },
      forwarded: [{ text: "/new", senderName: original.user_id }]
    })
  })
)

it.scopedLive("a bot that is in no channel listens after a restart, and doctor says where it is missing", () =>
  Effect.gen(function* () {
    const { fake, adapter, inlet, connect } = yield* setUp({ groups: { "town-square": {} } })
    expect(yield* adapter.checkSetup!).toMatchObject([{ detail: "The bot is not in the channel town-square" }])
    fake.channels = []
    expect(yield* adapter.checkSetup!).toMatchObject([{ detail: "The bot is in no channel" }])
    yield* inlet.deliver([], String(Date.now() - 1000))
    yield* connect
  })
)

it.scopedLive("an edit in a chat that has been quiet is known to be direct, and a pin is no edit", () =>
  Effect.gen(function* () {
    const { fake, connect, heard } = yield* setUp()
    const { id } = fake.say({ channel_id: fake.direct.id, message: "Monday" })
    yield* connect
    fake.edit(id, {})
    fake.edit(id, { message: "Friday" })
    expect(yield* heard(2)).toMatchObject([
      undefined,
      { _tag: "Edit", target: { kind: "direct" }, body: { text: "Friday" } }
    ])
  })
)

it.scopedLive(
  "a button's proof holds for its own command and chat alone, and its removal keeps the post's other props",
  () =>
    Effect.gen(function* () {
      const webhookUrl = "https://bot.example.org/webhooks/team"
      const { fake, adapter, receive, context, render, send, room } = yield* setUp({ webhookUrl })
      const [part] = yield* send({
        target: room,
        body: { text: "Run it?", buttons: [{ label: "No", command: "/deny AB" }] }
      })
      const { url, body } = fake.pressOn(part!.platformMessageId!, "No")
      expect(url).toBe(webhookUrl)
      const bodies = [body, body.replace("/deny", "/approve"), body.replace(room.id, fake.direct.id)]
      expect(yield* Effect.forEach(bodies, (each) => receive.webhook!.verify(webhookRequest(each)))).toEqual([
        true,
        false,
        false
      ])

      const { props } = fake.posts[0]!
      const draft = { target: room, body: { text: "Denied" } }
      yield* adapter.send.edit!(context(draft), part!, (yield* render(draft))[0]!)
      expect(fake.posts[0]!.props).toEqual({ ...props, attachments: [] })
    })
)

it.scopedLive("a server that has files turned off refuses a file for good", () =>
  Effect.gen(function* () {
    const { fake, send, room } = yield* setUp()
    fake.failNext("/files", mattermostError(501, "api.file.attachments.disabled.app_error"))
    const sent = send({ target: room, attachments: [{ kind: "file", name: "a.txt", blobId: "hi" }] })
    expect(yield* Effect.flip(sent)).toMatchObject({ kind: "invalid_payload" })
  })
)

for (const linkPreviews of [undefined, true])
  it.scopedLive(
    `with linkPreviews: ${linkPreviews}, a post is ${linkPreviews ? "not " : ""}marked as having unsafe links after an edit`,
    () =>
      Effect.gen(function* () {
        const { fake, adapter, context, render, send, room } = yield* setUp({ linkPreviews })
        const [part] = yield* send({ target: room, body: { text: "https://a.example" } })
        const draft = { target: room, body: { text: "[b](https://b.example)" } }
        yield* adapter.send.edit!(context(draft), part!, (yield* render(draft))[0]!)
        expect(fake.posts.map(({ message, props }) => [message, props.unsafe_links])).toEqual([
          [draft.body.text, linkPreviews ? undefined : "true"]
        ])
      })
  )

it.scopedLive("a post of a shape that we do not know does not hold up catching up", () =>
  Effect.gen(function* () {
    const { fake, connect, heard } = yield* setUp()
    yield* Fiber.interrupt(yield* connect)
    fake.say({ channel_id: fake.direct.id, message: "odd" }).metadata = { files: [{ id: 7 }] }
    fake.say({ channel_id: fake.direct.id, message: "missed" })
    yield* connect
    expect(yield* heard(1)).toMatchObject([{ body: { text: "missed" } }])
  })
)
