import { expect, it } from "@effect/vitest"
import { Effect, Logger, LogLevel } from "effect"
import { feishu } from "postrider/channels/feishu"
import { openAdapter } from "../../../support/Adapter.js"
import { doctorOn } from "../../../support/Doctor.js"
import { FakeFeishu, feishuError } from "../../../support/FakeFeishu.js"
import { serve } from "../../../support/Serve.js"

const group = { kind: "group", id: "oc_group" } as const

const openBot = Effect.gen(function* () {
  const fake = yield* serve(new FakeFeishu())
  const bot = yield* openAdapter(feishu(fake.settings))
  const events: Array<object> = []
  fake.push = async (event_type, event) => void events.push({ header: { event_type, event_id: "e" }, event })
  const hears = (...said: Parameters<FakeFeishu["send"]>) =>
    Effect.promise(() => fake.send(...said)).pipe(
      Effect.flatMap(() => bot.normalize(events.at(-1))),
      Logger.withMinimumLogLevel(LogLevel.None)
    )
  return { fake, hears, ...bot }
})

it.scopedLive("a reply with no thread_id stays in its topic, and is a quote in an ordinary group", () =>
  Effect.gen(function* () {
    const { hears } = yield* openBot
    const reply = { root_id: "om_first", parent_id: "om_first" }
    expect(yield* hears("oc_topics", "text", { text: "and?" }, reply)).toMatchObject({
      target: { threadId: "om_first" },
      relation: undefined
    })
    expect(yield* hears(group.id, "text", { text: "and?" }, reply)).toMatchObject({
      target: { threadId: undefined },
      relation: { replyToId: "om_first" }
    })
  })
)

it.scopedLive("with no right to read the group, a topic is known by its first post", () =>
  Effect.gen(function* () {
    const { fake, hears } = yield* openBot
    fake.scopes = []
    yield* hears("oc_topics", "text", { text: "first" }, { message_id: "om_seen", thread_id: "omt_2" })
    for (const [root_id, threadId] of [["om_seen", "om_seen"], ["om_other"]])
      expect(yield* hears("oc_topics", "text", { text: "and?" }, { root_id })).toMatchObject({ target: { threadId } })
  })
)

it.scopedLive("quotes the bot's own card, and nothing from another chat", () =>
  Effect.gen(function* () {
    const { send, receive, context } = yield* openBot
    const [part] = yield* send({ target: group, body: { text: "Use port 8080." } })
    const quoteIn = (id: string) =>
      receive.fetchQuote!(context({ target: { ...group, id } }).message, {
        kind: "reply",
        id: part!.platformMessageId!
      })
    expect((yield* quoteIn(group.id))?.text).toBe("[Card: Use port 8080.]")
    expect(yield* quoteIn("oc_group2")).toBeUndefined()
  })
)

it.scopedLive("puts tasks, events and Markdown posts into words, and names a forward's files", () =>
  Effect.gen(function* () {
    const { hears } = yield* openBot
    const task = { summary: { title: "", content: [[{ tag: "text", text: "Ship it" }]] }, due_time: "1800000000000" }
    expect(yield* hears(group.id, "todo", task)).toMatchObject({
      body: { text: "[Task: Ship it, due 2027-01-15T08:00:00.000Z]" }
    })
    expect(yield* hears(group.id, "calendar", { summary: "Review", start_time: "1800000000000" })).toMatchObject({
      body: { text: "[Event: Review, from 2027-01-15T08:00:00.000Z]" }
    })
    const text = "| a |\n|---|\n![chart](img_7)"
    expect(yield* hears(group.id, "post", { content: [], content_v2: [[{ tag: "md", text }]] })).toMatchObject({
      body: { text },
      attachments: [{ kind: "image", ref: expect.stringMatching(/\/img_7$/) }]
    })
    const inside = [{ type: "image", content: '{"image_key":"img_1"}' }]
    expect(yield* hears(group.id, "merge_forward", {}, { inside })).toMatchObject({
      attachments: undefined,
      unreadable: ["the files in the forwarded messages"]
    })
  })
)

it.scopedLive("answers a question that has been deleted", () =>
  Effect.gen(function* () {
    const { fake, send } = yield* openBot
    fake.failNext("/reply", feishuError(231003))
    yield* send({ target: group, body: { text: "answer" }, relation: { kind: "reply", replyToId: "om_gone" } })
    expect(fake.visible(group.id)).toMatchObject([{ text: "answer" }])
  })
)

it.scopedLive("keeps an answer's formatting by writing its fourth table as code", () =>
  Effect.gen(function* () {
    const { fake, send } = yield* openBot
    const tables = [1, 2, 3, 4].map((n) => `| t${n} | b |\n|---|---|\n| 2 * 3 | y |`)
    yield* send({ target: group, body: { text: ["**Sums**", "```\n| c |\n|---|\n```", ...tables].join("\n\n") } })
    const [shown] = fake.visible(group.id)
    expect(shown!.text).toMatch(/^\*\*Sums\*\*[^]*\n\n\| t3 [^`]*```\n\| t4 .*\n.*\n\| 2 \* 3 \| y \|\n```$/)
  })
)

it.scopedLive("doctor names the permissions that the app lacks", () =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeFeishu())
    const findings = yield* Effect.promise(() => doctorOn(feishu(fake.settings)))
    expect(findings.filter((line) => line.startsWith("warning: The app"))).toEqual([
      expect.stringContaining("im:resource"),
      expect.stringContaining("cardkit:card:write")
    ])
    const overhearing = yield* Effect.promise(() => doctorOn(feishu({ ...fake.settings, groupHistoryLimit: 5 })))
    expect(overhearing.join()).toContain("Grant it im:message.group_msg ")
  })
)
