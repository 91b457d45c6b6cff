/** Reminders and signed hooks through the built command, with one body for four platforms. */
import { createHmac } from "node:crypto"
import { expect, it, onTestFailed, onTestFinished } from "vitest"
import { scriptedAgent } from "../../support/AgentTurns.js"
import { deployment } from "../../support/Command.js"
import { listening, patiently, platforms } from "./FourPlatforms.js"

const secret = "a-secret-for-the-hook"

const toolCall = (name: string, input: object) => [
  { update: { sessionUpdate: "tool_call", toolCallId: name, title: name, rawInput: input } },
  { name, callTool: input }
]

it.each(Object.keys(platforms))("on %s", async (name) => {
  const platform = await platforms[name]!()
  onTestFinished(platform.close)
  const { direct, thread } = platform.chats
  const script = toolCall("set_reminder", { in: "8s", text: "Tea is ready" })
  const access = { allowedUsers: [platform.userId], groupPolicy: "open", pacing: false, streaming: "off" }
  const config = {
    agent: {
      type: "acp",
      ...scriptedAgent({ capabilities: { mcpCapabilities: { http: true } }, script }),
      keepFor: "0s"
    },
    channels: { chat: { ...platform.settings, ...access } },
    hooks: { ci: { secret, events: ["push"], prompt: '{{event}} ["Pushed"]', channel: "chat", to: direct.id } }
  }
  const site = deployment(config)
  let gateway = await listening(site)
  onTestFailed(() => console.error(gateway.output.stderr))
  const texts = async (chat) => (await platform.visible(chat)).map(({ text }) => text)

  // A reminder comes once, in the thread where it was set, from another gateway than the one that stored it.
  await platform.say(thread!, { text: "Remind me of my tea", mention: true })
  await expect.poll(() => texts(thread), patiently).toEqual([expect.stringMatching(/^Set\. .*Tea is ready$/)])
  await gateway.kill("SIGTERM")
  gateway = await listening(site)
  await expect.poll(async () => (await texts(thread)).slice(1), patiently).toEqual(["Tea is ready"])
  await platform.say(direct, { text: "/reminders", mention: false })
  await expect.poll(() => texts(direct), patiently).toEqual(["You have no reminders here."])

  const hook = async (path: string, key: string, method = "POST") => {
    const signature = `sha256=${createHmac("sha256", key).update("1").digest("hex")}`
    const headers = { "X-GitHub-Event": "push", "X-GitHub-Delivery": "first", "X-Hub-Signature-256": signature }
    return (await fetch(`${gateway.url}/webhooks/hooks/${path}`, { method, headers, body: "1" })).status
  }
  const refusals = [await hook("ci", "wrong"), await hook("cd", secret), await hook("ci", secret, "PUT")]
  expect([...refusals, await hook("ci", secret), await hook("ci", secret)]).toEqual([401, 404, 405, 202, 200])
  await expect.poll(async () => (await texts(direct)).slice(1), patiently).toEqual(["Pushed"])
  expect(await texts(thread)).toHaveLength(2)
})
