/** What people do in a conversation, through the built command, with one body for four platforms. */
import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFailed, onTestFinished } from "vitest"
import { scriptedAgent } from "../../support/AgentTurns.js"
import { deployment } from "../../support/Command.js"
import { listening, platforms } from "./FourPlatforms.js"

const soon = { timeout: 15_000, interval: 100 }

const options = ["allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }))

const toolCall = (name: string, input: object) => [
  { update: { sessionUpdate: "tool_call", toolCallId: name, title: name, rawInput: input } },
  { name, callTool: input }
]

it.each(Object.keys(platforms))("on %s", async (name) => {
  const platform = await platforms[name]!()
  onTestFinished(platform.close)
  const { direct, thread } = platform.chats
  const site = deployment()
  // Unless a message is a script, the agent answers with its prompt.
  const agent = scriptedAgent({
    capabilities: { mcpCapabilities: { http: true } },
    steering: "injected",
    script: [{ echo: true }]
  })
  const configure = (settings: object) =>
    site.configure({
      agent: { type: "acp", ...agent, keepFor: "0s" },
      limits: { parts: 2 },
      channels: {
        chat: {
          ...platform.settings,
          allowedUsers: [platform.userId],
          groupPolicy: "open",
          pacing: false,
          streaming: "off",
          ...(name === "discord" && { messageContent: true }),
          ...settings
        }
      }
    })
  configure({ dispatchMode: "followup" })
  const gateway = await listening(site)
  onTestFailed(() => console.error(gateway.output.stderr))

  const say = async (text: string, chat = direct, mention = false) =>
    platform.idOf(await platform.say(chat, { text, mention }), chat)
  const script = (...steps) => say(JSON.stringify(steps))
  /** These two fakes show a message's Markdown as it was sent. */
  const hasEscapes = name === "slack" || name === "discord"
  const seen = new Set<string>()
  /** The bot's next messages in a chat. */
  const next = async (count = 1, chat = direct) => {
    const unseen = async () => (await platform.visible(chat)).filter(({ id }) => !seen.has(chat.id + id))
    await expect.poll(async () => (await unseen()).length, soon).toBeGreaterThanOrEqual(count)
    const found = (await unseen()).slice(0, count)
    for (const { id } of found) seen.add(chat.id + id)
    return found.map((each) => ({
      ...each,
      text: hasEscapes ? each.text.replace(/\\(\W|_)/g, "$1") : each.text
    }))
  }
  const answer = async (chat = direct) => (await next(1, chat))[0]!.text
  const reactionsOn = (id: string) => expect.poll(() => platform.reactionsOn!(direct, id), soon)

  const first = await say("The word is medlar")
  const [echoed] = await next()
  expect(echoed!.text).toBe("The word is medlar")

  // While a question holds the session, a waiting message gets its sign and is edited. A reaction then approves.
  await script({ ask: { toolCall: { toolCallId: "t", title: "Deploy" }, options } })
  const [question] = await next()
  const monday = await say("On Monday")
  await reactionsOn(monday).toEqual(["👀"])
  await platform.edit!(direct, monday, { text: "On Tuesday", mention: false })
  await platform.delete?.(direct, await say("A mistake"))
  await platform.react!(direct, question!, { emoji: "👍" })
  expect((await next(2)).map(({ text }) => text)).toEqual(["allow_once", "On Tuesday"])
  await reactionsOn(monday).toEqual([])
  await platform.edit!(direct, monday, { text: "On Friday", mention: false })
  expect(await answer()).toBe("(correcting an earlier message, which now reads) On Friday")

  await script(...toolCall("set_reaction", { emoji: "👀", message_id: first }))
  await next()
  await reactionsOn(first).toEqual(["👀"])
  await script(...toolCall("read_history", { purpose: "Find the word" }))
  const history = await answer()
  expect(history).toContain("On Tuesday")
  expect(history).not.toMatch(/Monday|mistake/)

  // Slack has threads in place of replies.
  if (name !== "slack") {
    await platform.share!(direct, { kind: "quote", text: "this one", to: echoed })
    expect(await answer()).toMatch(/^\(quoting .*"The word is medlar"\) this one$/)
  }

  await platform.share!(direct, { kind: "forward", text: "/new is what I typed" })
  await say("What does he mean?")
  expect(await answer()).toMatch(/^Forwarded from .*\/new is what I typed.*What does he mean\?$/s)

  // A client has split this paste, which is a script only when it is whole. Matrix's clients split nothing.
  const splitsAt = { telegram: 4096, slack: 4000, discord: 2000 }[name]
  if (splitsAt) {
    await say(`["One",${" ".repeat(splitsAt - 100)}" paste",`)
    await say('"."]')
    expect(await answer()).toBe("One paste.")
  }

  await platform.share!(direct, { kind: "unreadable" })
  expect(await answer()).toMatch(/^I (could not|cannot) read/)

  await say("Why?", thread, true)
  expect(await answer(thread)).toContain("Why?")
  await say("And since when?", thread)
  expect(await answer(thread)).toContain("And since when?")

  await script("D:\\work\\.cache\\_old and __init__.py")
  expect(await answer()).toMatch(/D:\\work\\\.cache\\_old.*__init__\.py/)
  await script({ text: "A line of an answer that is too long.\n\n", times: 4000 })
  const long = await next(2)
  expect(long[0]!.text).toContain("it comes as a file")
  expect(long[1]!.files).toHaveLength(1)

  configure({ dispatchMode: "inject", words: { nothingToCancel: "Nichts zu tun." }, commands: ["cancel"] })
  await gateway.call("/api/reload", {})
  await say("/stop")
  expect(await answer()).toBe("Nichts zu tun.")
  await say("/usage")
  expect(await answer()).toContain("/usage")

  await script("Baked", { append: join(site.dir, "begun") }, { untilCancelled: true })
  await expect.poll(() => existsSync(join(site.dir, "begun")), soon).toBe(true)
  await say("with plums")
  expect(await answer()).toBe("Baked and with plums")

  const warnings = gateway.output.stderr.match(/level=(WARN|ERROR).*/g)
  expect(warnings).toEqual([expect.stringContaining("not read"), expect.stringContaining("goes as a file")])
})
