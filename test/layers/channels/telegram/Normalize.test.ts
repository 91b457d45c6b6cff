import { expect, it } from "@effect/vitest"
import { Effect, Logger, LogLevel } from "effect"
import type { Said } from "../../../support/TelegramUpdates.js"
import { direct, group, openBot } from "./Bot.js"

const setUp = Effect.map(openBot(), (bot) => ({
  ...bot,
  hear: (said: Said) => bot.normalize(bot.fake.say(said).update)
}))

it.scoped("a direct message is exactly what was typed, from whom and where", () =>
  Effect.gen(function* () {
    const { hear, inlet } = yield* setUp
    expect(inlet.account).toEqual({ id: "4242", name: "postrider_bot" })
    for (const text of ["@postrider_bot  <b>hi</b> ", "/ask@other_bot"]) {
      const sender = { id: "1", name: "User 1", isBot: false, isSelf: false }
      expect(yield* hear({ chatId: 1, text })).toMatchObject({ target: direct, sender, body: { text } })
    }
    expect(yield* hear({ chatId: 1, text: "third" })).toMatchObject({ id: "3", eventId: "1002:1:3" })
  })
)

it.scoped("a group message names us only when it really does", () =>
  Effect.gen(function* () {
    const { hear } = yield* setUp
    const cases = [
      ["/cancel@Postrider_Bot now", "/cancel now", true],
      ["@postrider_bot, /status", "/status", true],
      ["ask @postrider_bot please", "ask @postrider_bot please", true],
      ["@postrider_bot", "@postrider_bot", true],
      ["@postrider_bot2 hi", "@postrider_bot2 hi", false],
      ["mail me@postrider_bot", "mail me@postrider_bot", false],
      ["/cancel", "/cancel", false]
    ] as const
    for (const [typed, text, mentioned] of cases) {
      expect(yield* hear({ chatId: -100, text: typed })).toMatchObject({ target: group, body: { text }, mentioned })
    }
    expect(yield* hear({ chatId: -100, text: "/cancel@other_bot" })).toBeUndefined()
  })
)

it.scoped("a reply to the bot mentions it, and carries what was quoted", () =>
  Effect.gen(function* () {
    const { hear, send } = yield* setUp
    yield* send({ target: group, body: { text: "one two" } })
    expect(yield* hear({ chatId: -100, text: "why?", replyToId: 1, extra: { quote: { text: "two" } } })).toMatchObject({
      mentioned: true,
      relation: { kind: "reply", replyToId: "1", quote: { text: "two", senderName: "Postrider" } }
    })
  })
)

it.scoped("a topic is a thread, General is not, and the topic's creation is no reply", () =>
  Effect.gen(function* () {
    const { hear } = yield* setUp
    const inTopic = yield* hear({ chatId: -100, threadId: 55, text: "hi" })
    expect(inTopic).toMatchObject({ target: { ...group, threadId: "55" }, mentioned: false, relation: undefined })
    yield* hear({ chatId: -100, threadId: 1, text: "hi" })
    expect((yield* hear({ chatId: -100, threadId: 1, text: "and", replyToId: 2 }))?.target.threadId).toBeUndefined()
  })
)

it.scoped("anonymous senders are told apart by the chat that they speak for", () =>
  Effect.gen(function* () {
    const { hear } = yield* setUp
    const extra = { from: { id: 136817688, is_bot: true }, sender_chat: { id: -5, type: "channel", title: "News" } }
    expect((yield* hear({ chatId: -100, text: "hi", extra }))?.sender).toEqual({ id: "-5", name: "News" })
  })
)

it.scoped("a photo comes in its largest size with its caption and album, and downloads up to the cap", () =>
  Effect.gen(function* () {
    const { fake, hear, receive } = yield* setUp
    const message = yield* hear({
      chatId: 1,
      text: "look",
      photo: Buffer.from("pixels"),
      extra: { media_group_id: "a" }
    })
    expect(message).toMatchObject({
      albumId: "a",
      body: { text: "look" },
      attachments: [{ kind: "image", caption: "look" }]
    })
    const photo = message!.attachments![0]!
    expect(String(yield* receive.download!(photo, 6))).toBe("pixels")
    for (const size of [6, undefined]) {
      expect((yield* Effect.flip(receive.download!({ ...photo, size }, 5))).kind).toBe("invalid_payload")
    }
    expect(fake.requestsTo("getFile")).toHaveLength(2)
    const voice = yield* hear({
      chatId: 1,
      extra: { voice: { ...fake.keep(Buffer.from("a")), mime_type: "audio/ogg" } }
    })
    expect(voice?.attachments).toMatchObject([{ kind: "voice", mimeType: "audio/ogg" }])
  })
)

it.scoped("what is no message is skipped, and a message that cannot be read is refused aloud", () =>
  Effect.gen(function* () {
    const { hear, normalize } = yield* setUp
    expect(yield* hear({ chatId: -100, extra: { new_chat_members: [] } })).toBeUndefined()
    expect(yield* normalize({ update_id: 1 })).toBeUndefined()
    expect(yield* Logger.withMinimumLogLevel(normalize({ update_id: 1, message: 5 }), LogLevel.None)).toBeUndefined()
    expect(yield* hear({ chatId: 1 })).toMatchObject({ body: undefined })
    expect(yield* hear({ chatId: 1, extra: { paid_media: {} } })).toMatchObject({ unreadable: ["paid media"] })
  })
)

it.scoped("a pressed button is its command, however long, from whoever pressed it", () =>
  Effect.gen(function* () {
    const { fake, send, normalize } = yield* setUp
    const buttons = [
      { label: "Yes", command: "/approve 1" },
      { label: "No", command: `/deny ${"é".repeat(40)}` }
    ]
    yield* send({ target: group, body: { text: "Run it?", buttons } })
    for (const { label, command } of buttons) {
      const press = yield* normalize(fake.press(fake.visible()[0]!, label, 9).update)
      expect(press).toMatchObject({ _tag: "Press", target: group, sender: { id: "9" }, command })
    }
  })
)

it.scoped("a forward is a quotation of its author, with no command or mention of its own", () =>
  Effect.gen(function* () {
    const { hear } = yield* setUp
    const origins = {
      "Bob B": { type: "user", sender_user: { id: 7, is_bot: false, first_name: "Bob", last_name: "B" } },
      Hidden: { type: "hidden_user", sender_user_name: "Hidden" },
      Admins: { type: "chat", sender_chat: { id: -7, type: "supergroup", title: "Admins" } },
      News: { type: "channel", chat: { id: -8, type: "channel", title: "News" }, message_id: 1 }
    }
    for (const [senderName, origin] of Object.entries(origins)) {
      const text = "/new@postrider_bot"
      const message = yield* hear({ chatId: -100, text, extra: { forward_origin: { date: 1, ...origin } } })
      expect(message).toMatchObject({ forwarded: [{ text, senderName }], mentioned: false })
      expect(message?.body).toBeUndefined()
    }
  })
)
