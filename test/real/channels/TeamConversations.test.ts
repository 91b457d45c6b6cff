/** What people send on Slack and Discord, through the built command. The agent answers with its prompt. */
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { discordFixture } from "../../layers/channels/discord/Fixture.js"
import { slackFixture } from "../../layers/channels/slack/Fixture.js"
import { scriptedAgent } from "../../support/AgentTurns.js"
import { deployment } from "../../support/Command.js"
import { until } from "../../support/FakeServer.js"

const platforms = {
  slack: async () => {
    const platform = await slackFixture()
    const { fake } = platform
    return {
      ...platform,
      idOf: ({ ts }) => ts,
      isListening: () => fake.sockets.size > 0,
      command: (name: string) => fake.command("D1", name),
      contents: [{ kind: "transcript", text: "book a table" }],
      speaker: "Ada Lovelace"
    }
  },
  discord: async () => {
    const platform = await discordFixture()
    const { fake } = platform
    return {
      ...platform,
      idOf: ({ id }) => id,
      isListening: () => fake.sessions.size > 0 && fake.commands.length > 0,
      command: (name: string) => fake.command("11", name),
      contents: [{ kind: "poll", text: "(2) soup", question: "Lunch?", options: ["salad", "soup"] }],
      speaker: "ada"
    }
  }
}

for (const [type, open] of Object.entries(platforms))
  it(`${type}: edits, deletions, forwards, threads, commands and the bot's removal`, async () => {
    const platform = await open()
    onTestFinished(() => platform.close())
    const { direct, room, thread } = platform.chats
    const settings = {
      senderPolicy: "open",
      groupPolicy: "open",
      dispatchMode: "followup",
      streaming: "off",
      pacing: false
    }
    const channels = { chat: { type, ...platform.fake.settings, ...settings, replyInThread: true } }
    const site = deployment()
    const gate = join(site.dir, "gate")
    const agent = scriptedAgent({
      capabilities: { mcpCapabilities: { http: true } },
      script: [{ untilFile: gate }, { echo: true }]
    })
    site.configure({ agent: { type: "acp", ...agent, keepFor: "0s" }, channels })
    const gateway = site.serve()
    await gateway.url()
    await until(platform.isListening)

    const screen = async (chat = direct) => (await platform.visible(chat)).map(({ text }) => text.replaceAll("\\", ""))
    const shows = (words: string, chat = direct) =>
      until(async () => (await screen(chat)).find((text) => text.includes(words)))
    const say = async (text: string, chat = direct) =>
      platform.idOf(await platform.say(chat, { text, mention: chat !== direct }))
    const cancelled = (words: string) =>
      until(async () => (await site.run(["inbox", "list", "--status", "cancelled"])).stdout.includes(words))

    // The first turn lasts until the gateway has heard what became of the two messages behind it.
    const [first, second, third] = [await say("first"), await say("Monday"), await say("never mind")]
    await platform.edit(direct, second, { text: "Tuesday" })
    await platform.delete(direct, third)
    await cancelled("deleted")
    writeFileSync(gate, "")
    await shows("Tuesday")
    await platform.edit(direct, first, { text: "foremost" })
    await shows("foremost")
    expect(await screen()).toEqual(["first", "Tuesday", "(correcting an earlier message, which now reads) foremost"])

    await platform.share(direct, { kind: "forward", text: "/new is what I typed" })
    expect(await shows("/new is what I typed")).toContain("Forwarded from")
    for (const content of platform.contents) {
      await platform.share(direct, content)
      await shows(content.text)
    }
    await platform.share(direct, { kind: "unreadable" })
    await shows("I could not read")
    platform.command("help")
    await shows("/cancel")

    // A question in a room is answered in a thread under it.
    const asked = { ...thread, threadId: await say("what is new?", room) }
    expect(await shows("what is new?", asked)).toContain(platform.speaker)
    await say('are you there? [{"untilCancelled":true}]', asked)
    await platform.removeBot(room)
    await cancelled("are you there?")

    expect(gateway.output.stderr.match(/level=(WARN|ERROR).*/g)).toEqual([expect.stringContaining("I could not read")])
    expect(await site.run(["doctor"])).toMatchObject({ code: 0 })
  })
