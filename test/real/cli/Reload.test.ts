/** A config that changes under a running gateway. */
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { scriptedAgent } from "../../support/AgentTurns.js"
import { until } from "../../support/FakeServer.js"
import { FakeTelegram } from "../../support/FakeTelegram.js"
import { operator } from "../../support/Operator.js"

const options = ["allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }))
const approval = { ask: { toolCall: { toolCallId: "t", title: "Deploy" }, options } }
const saying = (...script: Array<unknown>) => ({ type: "acp", ...scriptedAgent({ script }) })

it("applies channels, tokens, access, agents, routes, schedules and limits, while a turn and its question go on", async () => {
  const site = await operator({ agent: saying(approval, " by the old agent") }, { allowedUsers: [42, 43] })
  const { telegram, config } = site
  const second = await new FakeTelegram({ id: 77, username: "second_bot" }).start()
  onTestFinished(() => second.stop())
  const envFile = join(site.dir, "secrets.env")
  writeFileSync(envFile, "")
  const gateway = site.serve("--env-file", "secrets.env")
  await gateway.url()
  const reply = async (on: FakeTelegram, chatId: number, text: string) => {
    const before = on.texts(chatId).length
    on.say({ chatId, text })
    return until(() => on.texts(chatId)[before], 30_000)
  }
  expect(await reply(telegram, 42, "Deploy it")).toContain("The agent asks to")

  writeFileSync(envFile, `SECOND_TOKEN="${second.settings.token}"\n`)
  const ops = { ...config.channels.ops, allowedUsers: [42, 44] }
  const next = {
    agent: saying("the new agent"),
    agents: { site: saying("the site's agent") },
    routes: [{ channel: "ops", sender: 44, agent: "site" }],
    channels: { ops, more: { ...ops, ...second.settings, token: "$SECOND_TOKEN", agent: "site" } },
    schedules: { tick: { every: "1s", channel: "more", to: 44, prompt: "Report", agent: "default" } },
    limits: { messageLength: 50 },
    http: { port: 0, host: "localhost" }
  }
  second.chats.open(44)
  site.configure(next)
  expect(await site.json("reload")).toEqual({
    changed: ["channels.ops", "channels.more", "agent", "agents.site", "routes", "schedules", "limits"],
    needsRestart: ["http"],
    problems: []
  })

  expect(await reply(telegram, 43, "Hello")).toContain("pairing code")
  expect(await reply(telegram, 44, "Hello")).toBe("the site's agent")
  expect(await reply(telegram, 44, "x".repeat(51))).toContain("too long")
  expect(await reply(second, 42, "Hello")).toBe("the site's agent")
  await until(() => second.texts(44).includes("the new agent"), 30_000)
  expect(await reply(telegram, 42, "/approve")).toBe("allow_once by the old agent")
  expect(await reply(telegram, 42, "And now?")).toBe("the new agent")
  await expect
    .poll(async () => (await site.json("status")).agents.map(({ agent }) => agent).sort(), { timeout: 20_000 })
    .toEqual(["default", "site"])

  site.configure({
    ...next,
    routes: [{ channel: "ops", agent: "sight" }],
    channels: { ops: { ...ops, allowedUsers: [] } },
    schedules: {}
  })
  const refused = await site.run(["reload"])
  expect([refused.code, refused.stderr]).toEqual([
    1,
    expect.stringContaining("routes[0].agent: no agent is named sight")
  ])
  expect(await reply(telegram, 44, "Still there?")).toBe("the site's agent")

  site.configure({ ...next, routes: [], channels: { ops }, schedules: {} })
  gateway.child.kill("SIGHUP")
  await until(() => gateway.output.stderr.includes("Reloaded: channels.more, routes, schedules."), 30_000)
  expect(await reply(telegram, 44, "Who now?")).toBe("the new agent")
  // A channel that has gone is still listed, with no status, if a tick has left work in it.
  const running = (await site.json("status")).channels.filter(({ status }) => status)
  expect(running.map(({ channel }) => channel).sort()).toEqual(["console", "ops"])
  expect(gateway.output.stderr).not.toContain(second.settings.token)
})

it("doctor names a route that can never match, and linked channels whose namespaces differ", async () => {
  const site = await operator({}, { senderPolicy: "allowlist", agent: "site" })
  const { ops } = site.config.channels
  site.configure({
    agents: { site: { type: "echo" } },
    channels: { ops, more: ops },
    people: { ada: { ops: 42, more: 42 } },
    routes: [
      { channel: "ops", sender: 7, agent: "site" },
      { person: "ada", agent: "site" },
      { channel: "ops", sender: 42, chat: 5, instructions: "Never" }
    ]
  })
  const { findings } = await site.json("doctor")
  expect(
    findings.filter(({ check }) => /^(routes|people)/.test(check)).map(({ check, detail }) => `${check}: ${detail}`)
  ).toEqual([
    "routes[0]: It can never match: ops does not let 7 in",
    "routes[2]: It can never match: routes[1] comes first, and matches all that it does",
    expect.stringMatching(/^people.ada: .* ops has channel:ops, more has channel:more$/)
  ])
  expect(findings.map(({ check }) => check)).not.toContain("agent")
})
