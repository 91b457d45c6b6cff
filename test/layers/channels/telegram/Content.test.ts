import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { direct, openBot } from "./Bot.js"

const setUp = Effect.map(openBot(), (bot) => ({
  ...bot,
  hear: (text, extra, more = {}) => bot.normalize(bot.fake.say({ chatId: 1, text, extra, ...more }).update)
}))

const file = (file_id, more = {}) => ({ file_id, file_unique_id: file_id, ...more })
const place = { latitude: 52.5, longitude: 13.4 }

it.scoped("entities give back a link's address, code, quotations and struck words", () =>
  Effect.gen(function* () {
    const { hear } = yield* setUp
    const marked = (text, ...marks) =>
      Effect.map(
        hear(text, {
          entities: marks.map(([type, part, more]) => ({
            type,
            offset: text.indexOf(part),
            length: part.length,
            ...more
          }))
        }),
        ({ body }) => body.text
      )
    const url = "https://a.example/"
    expect(
      yield* marked("😀 see the docs now", ["text_link", "the docs", { url }], ["code", "docs"], ["bold", "now"])
    ).toBe(`😀 see the \`docs\` (${url}) now`)
    expect(yield* marked("run a\nb ok", ["pre", "a\nb", { language: "sh" }])).toBe("run \n```sh\na\nb\n```\n ok")
    expect(yield* marked("one\ntwo\nMonday Friday", ["blockquote", "one\ntwo"], ["strikethrough", "Monday"])).toBe(
      "> one\n> two\n~~Monday~~ Friday"
    )
    expect(yield* marked("/approve ABC234", ["bot_command", "/approve"], ["code", "ABC234"])).toBe("/approve ABC234")
  })
)

it.scoped("each object is put into words, and each file is attached once", () =>
  Effect.gen(function* () {
    const { hear } = yield* setUp
    const vcard = "BEGIN:VCARD\r\nTEL;CELL:+1555\r\nitem1.EMAIL:bo@a.example\r\nORG:Acme;\r\nEND:VCARD"
    const tasks = [
      { id: 1, text: "milk", completion_date: 5 },
      { id: 2, text: "eggs" }
    ]
    const cases = [
      [
        { venue: { location: place, title: "Zoo", address: "Main St" }, location: place },
        "[Location: Zoo, Main St, 52.5, 13.4]"
      ],
      [{ location: { ...place, live_period: 900 } }, "[Live location: 52.5, 13.4]"],
      [
        { contact: { first_name: "Bo", last_name: "B", phone_number: "+1555", vcard } },
        "[Contact: Bo B, +1555, bo@a.example, Acme]"
      ],
      [{ dice: { emoji: "🎲", value: 4 } }, "[Dice: 🎲, 4]"],
      [{ checklist: { title: "Shop", tasks } }, "[Checklist: Shop, milk (done), eggs]"],
      [{ invoice: { title: "Tea", description: "Green" } }, "[Invoice: Tea, Green]"],
      [
        { text: "New", reply_markup: { inline_keyboard: [[{ text: "Read", url: "https://a.example" }]] } },
        "New\n[Link: Read, <https://a.example>]"
      ],
      [{ text: "see a.example", link_preview_options: { url: "https://a.example/" } }, "see a.example"],
      [
        { poll: { question: "Which?", options: [{ text: "this", media: { photo: [file("p")] } }] } },
        "[Poll: Which? (1) this]",
        "image p"
      ],
      [{ sticker: file("s", { emoji: "🙂", is_animated: true, thumbnail: file("t") }) }, "[Sticker: 🙂]", "image t"],
      [{ audio: file("a", { title: "Air", performer: "Bach" }) }, "[Audio: Air, Bach]", "audio a"],
      [{ animation: file("g"), document: file("g") }, undefined, "video g"],
      [{ live_photo: file("clip"), photo: [file("still")] }, undefined, "image still", "video clip"]
    ]
    for (const [extra, text, ...files] of cases) {
      const { body, attachments = [] } = yield* hear(undefined, extra)
      expect([body?.text, ...attachments.map(({ kind, ref }) => `${kind} ${ref}`)]).toEqual([text, ...files])
    }
  })
)

it.scoped("a rich message is read as Markdown, with its files", () =>
  Effect.gen(function* () {
    const { hear } = yield* setUp
    const paragraph = (text) => ({ type: "paragraph", text })
    const blocks = [
      { type: "heading", size: 1, text: "Plan" },
      paragraph(["See ", { type: "url", url: "https://a.example", text: { type: "bold", text: "this" } }]),
      { type: "list", items: [{ label: "1.", has_checkbox: true, is_checked: true, blocks: [paragraph("pack")] }] },
      {
        type: "table",
        cells: [
          [{ text: "a" }, {}],
          [{ text: { type: "mathematical_expression", expression: "x^2" } }, { text: "b" }]
        ]
      },
      { type: "details", summary: "More", blocks: [{ type: "blockquote", blocks: [paragraph("so")], credit: "Bo" }] },
      { type: "photo", photo: [file("p")], caption: { text: "A map" } }
    ]
    expect(yield* hear(undefined, { rich_message: { blocks } })).toMatchObject({
      body: {
        text: "# Plan\n\nSee this (https://a.example)\n\n1. [x] pack\n\n| a |  |\n| $x^2$ | b |\n\nMore\n> so\n> Bo\n\nA map"
      },
      attachments: [{ kind: "image", ref: "p" }]
    })
  })
)

it.scoped("a reply brings a message of another chat, or one task of a checklist", () =>
  Effect.gen(function* () {
    const { hear } = yield* setUp
    const external_reply = { origin: { type: "hidden_user", date: 1, sender_user_name: "Bo" }, photo: [file("p")] }
    expect((yield* hear("which?", { external_reply, quote: { text: "a fern", position: 0 } })).relation).toMatchObject({
      replyToId: undefined,
      quote: { text: "a fern", senderName: "Bo", attachments: [{ ref: "p" }] }
    })
    const { id } = yield* hear(undefined, { checklist: { title: "Shop", tasks: [{ id: 2, text: "eggs" }] } })
    const reply = yield* hear("how many?", { reply_to_checklist_task_id: 2 }, { replyToId: Number(id) })
    expect(reply.relation.quote.text).toBe("eggs")
  })
)

it.scoped("the steps of a live location are no corrections", () =>
  Effect.gen(function* () {
    const { fake, normalize } = yield* setUp
    const { message } = fake.say({ chatId: 1, extra: { location: { ...place, live_period: 900 } } }).update
    expect(yield* normalize({ update_id: 2, edited_message: message })).toBeUndefined()
  })
)

it.scoped("with richMessages, only a message with a table or a formula is a rich one", () =>
  Effect.gen(function* () {
    const table = "One\ntwo `<table bordered>`\n\n| a | b |\n|---|---|\n| 1 | **2** |\n\n```\nx\ny\n```"
    const { fake, send } = yield* openBot({ richMessages: true })
    for (const text of [table, "```math\na < b \\\\\nc\n```", "No table: <table bordered>"])
      yield* send({ target: direct, body: { text } })
    expect(fake.visible()).toMatchObject([
      { isRich: true, text: "One\ntwo <table bordered>\na | b\n1 | 2\n\nx\ny" },
      { isRich: true, source: "<tg-math-block>a &lt; b \\\\\nc</tg-math-block>" },
      { isRich: false }
    ])
    const usual = yield* openBot()
    yield* usual.send({ target: direct, body: { text: table } })
    expect(usual.fake.visible()).toMatchObject([{ isRich: false }])
  })
)

it.scoped("taking away the bot's first reaction leaves its later one", () =>
  Effect.gen(function* () {
    const { fake, hear, adapter } = yield* setUp
    const on = { target: direct, messageId: (yield* hear("hi")).id }
    for (const change of [{ emoji: "👀" }, { emoji: "❤️" }, { emoji: "👀", remove: true }])
      yield* adapter.send.react({ ...on, ...change })
    expect(fake.chats.open(1).messages.get(1).reaction).toBe("❤")
    expect((yield* Effect.flip(adapter.send.react({ ...on, emoji: "🦀" }))).kind).toBe("invalid_payload")
  })
)
