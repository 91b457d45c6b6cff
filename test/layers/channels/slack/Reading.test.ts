import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { slack } from "postrider/channels/slack"
import { openAdapter } from "../../../support/Adapter.js"
import { eventually } from "../../../support/Eventually.js"
import { FakeSlack } from "../../../support/FakeSlack.js"
import { serve } from "../../../support/Serve.js"
import { withDeadlines } from "../Deadlines.js"

const setUp = Effect.gen(function* () {
  const fake = yield* serve(new FakeSlack())
  // A name has one second to come, which a busy machine can miss. Only the look-up that hangs keeps that deadline.
  const bot = yield* withDeadlines(openAdapter(slack(fake.settings)), ({ body, timeoutMs }) =>
    body instanceof URLSearchParams && body.get("user") === "USLOW" ? timeoutMs : undefined
  )
  yield* Effect.forkScoped(bot.listen)
  yield* eventually(() => fake.sockets.size > 0)
  /** What the adapter makes of the event that `act` causes. */
  const after = (act: () => unknown) =>
    Effect.suspend(() => {
      const { length } = bot.inlet.events
      act()
      return Effect.flatMap(
        eventually(() => bot.inlet.events.length > length),
        () => bot.normalize(bot.inlet.events[length])
      )
    })
  const said = (message: object) => after(() => fake.workspace.say({ channel: "D1", text: "", ...message }))
  return { fake, workspace: fake.workspace, ...bot, after, said }
})

it.scopedLive("senders and mentions have names, which are asked for once, and are ids where Slack will not tell", () =>
  Effect.gen(function* () {
    const { fake, workspace, said } = yield* setUp
    for (const _ of [1, 2])
      expect(yield* said({ channel: "C1", text: "<@UBOT> ask <@UBOB> in <#C1|>, not <@UGONE>" })).toMatchObject({
        sender: { id: "UADA", name: "Ada Lovelace" },
        body: { text: "ask @bob in #ops, not <@UGONE>" }
      })
    expect(fake.requestsTo("users.info")).toHaveLength(3)

    workspace.scopes.delete("users:read")
    expect(yield* said({ user: "UEVE", text: "hi" })).toMatchObject({ sender: { id: "UEVE", name: undefined } })
    fake.failNext("users.info", { kind: "hang" })
    expect(yield* said({ user: "USLOW", text: "hi" })).toMatchObject({ body: { text: "hi" } })
  })
)

it.scopedLive("an event, a press or a command of another workspace is refused", () =>
  Effect.gen(function* () {
    const { fake, workspace, after, send } = yield* setUp
    const buttons = [{ label: "Yes", command: "/approve" }]
    yield* after(() =>
      Effect.runFork(send({ target: { kind: "direct", id: "D1" }, body: { text: "May I?", buttons } }))
    )
    const card = workspace.messages[0]!
    const event = workspace.eventOf({ channel: "D1", ts: "1900000000.000001", user: "UADA", text: "hi" })
    const acts = [
      () => fake.emit(event, "T2"),
      () => fake.emit(event, "T2", { team_id: "T1" }),
      () => fake.command("D1", "status", "T2"),
      () => fake.press("D1", card.ts, "Yes", Object.create(workspace, { teamId: { value: "T2" } }))
    ]
    for (const act of acts)
      expect((yield* Effect.flip(after(act))).message).toBe("It is for the workspace T2, and this token is for T1")
    expect(yield* after(() => fake.emit(event, "T1", { team_id: "T2" }))).toMatchObject({ body: { text: "hi" } })
  })
)

it.scopedLive(
  "the slash command is the gateway's command, in the direct chat if the bot is not where it was given",
  () =>
    Effect.gen(function* () {
      const { fake, after } = yield* setUp
      const cases = [
        ["C1", "deny AB12 a &amp; b", "C1", "/deny AB12 a & b"],
        ["D1", "", "D1", "/help"],
        ["CPUBLIC", "/status", "D1", "/status"],
        ["DOTHERS", "who", "D1", "/who"]
      ]
      for (const [given, words, id, text] of cases)
        expect(yield* after(() => fake.command(given, words))).toMatchObject({
          target: { id, threadId: undefined },
          body: { text },
          mentioned: true
        })
    })
)

it.scopedLive("a shared message is a quotation of its author, with its files, and a link's preview is left out", () =>
  Effect.gen(function* () {
    const { said } = yield* setUp
    const files = [{ id: "F1", name: "a.txt", url_private: "https://files.slack.com/files-pri/T1-F1/a.txt" }]
    const attachments = [
      { is_share: true, is_msg_unfurl: true, author_id: "U2", author_name: "Bob", text: "/new &amp; more", files },
      { original_url: "https://example.com?a&b", title: "Example", text: "A page" }
    ]
    expect(yield* said({ text: "<https://example.com?a&amp;b>", attachments })).toMatchObject({
      body: { text: "https://example.com?a&b" },
      forwarded: [{ text: "/new & more", senderName: "Bob" }],
      attachments: [{ name: "a.txt" }]
    })
  })
)

it.scopedLive("a pasted table, and an app's blocks and card, are put into words", () =>
  Effect.gen(function* () {
    const { said } = yield* setUp
    const rich = (...elements) => ({ type: "rich_text", elements: [{ type: "rich_text_section", elements }] })
    const rows = [
      [{ type: "raw_text", text: "a<b>" }, rich({ type: "text", text: "by " }, { type: "user", user_id: "UBOB" })],
      [{ type: "raw_text", text: "" }, rich({ type: "link", url: "https://a.example", text: "docs" })]
    ]
    const pasted = { text: "Sum it", blocks: [rich({ type: "text", text: "Sum it" })] }
    expect((yield* said({ ...pasted, attachments: [{ blocks: [{ type: "table", rows }] }] })).body.text).toBe(
      "Sum it\n| a<b> | by @bob |\n|  | docs (https://a.example) |"
    )

    const blocks = [
      { type: "header", text: { type: "plain_text", text: "Alert" } },
      { type: "divider" },
      { type: "section", text: { type: "mrkdwn", text: "Disk full" }, fields: [{ type: "mrkdwn", text: "db1" }] }
    ]
    const card = { title: "Runbook", title_link: "https://b.example", fields: [{ title: "Level", value: "2" }] }
    expect(yield* said({ bot_id: "B2", text: "Alert", blocks, attachments: [card] })).toMatchObject({
      body: { text: "Alert\nDisk full\ndb1\n[Link: Runbook, https://b.example]\nLevel: 2" },
      unreadable: undefined
    })
  })
)

it.scopedLive("a Slack Connect file is looked up, a long transcript is fetched whole, and a hidden file is named", () =>
  Effect.gen(function* () {
    const { fake, workspace, receive, said } = yield* setUp
    const file = (text: string, more = {}) =>
      workspace.addFile({ size: text.length, bytes: Buffer.from(text), ...more })
    const cues = file("WEBVTT\n\n00:00.000 --> 00:02.000\n- Book a\n\n2\n00:02.000 --> 00:04.000\ntable.\n")
    const transcription = { status: "complete", preview: { content: "Book", has_more: true } }
    const files = [
      file("words", { name: "a.txt", isFromConnect: true }),
      file("aac", { subtype: "slack_audio", transcription, vtt: `${fake.url}/files-pri/${cues.id}` }),
      file("aac", { subtype: "slack_audio", transcription, vtt: `${fake.url}/files-pri/F404` }),
      file("", { mode: "hidden_by_limit", url_private: undefined })
    ]
    const { attachments, unreadable } = yield* said({ subtype: "file_share", files })
    expect(attachments.map(({ kind, transcript }) => [kind, transcript])).toEqual([
      ["file", undefined],
      ["voice", "Book a table."],
      ["voice", undefined]
    ])
    expect(Buffer.from(yield* receive.download!(attachments[0], 100)).toString()).toBe("words")
    expect(unreadable).toEqual(["a file"])
  })
)

it.scopedLive("a link's preview is no edit, a thread's deleted root is a deletion, and emoji have Slack's names", () =>
  Effect.gen(function* () {
    const { workspace, adapter, after, said } = yield* setUp
    const { id, target } = yield* said({ channel: "C1", text: "one" })
    const root = workspace.find(id)
    expect(yield* after(() => workspace.edit(root, "two"))).toMatchObject({ _tag: "Edit", id, target })
    expect(yield* after(() => workspace.update(root, { attachments: [{ title: "A page" }] }))).toBeUndefined()
    for (const [name, emoji] of [
      ["thinking_face", "🤔"],
      ["shipit-parrot", ":shipit-parrot:"]
    ])
      expect(yield* after(() => workspace.react(root, name))).toMatchObject({ added: [emoji] })

    yield* said({ channel: "C1", text: "reply", thread_ts: id })
    expect(yield* after(() => workspace.delete(root))).toEqual({ _tag: "Deletion", id, target })
    const react = (emoji: string) => adapter.send.react!({ target, messageId: id, emoji })
    yield* Effect.forEach(["🤔", "❤", "👍🏽"], react)
    expect([...root.reactions]).toEqual(["thinking_face", "heart", "+1"])
    expect((yield* Effect.flip(react("no emoji"))).kind).toBe("invalid_payload")
  })
)
