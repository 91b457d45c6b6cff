/** Each guide, from its start to its end. */
import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { scriptedAgent } from "../../support/AgentTurns.js"
import { bin } from "../../support/Command.js"
import { freePort } from "../../support/Daemon.js"
import type { FakeServer } from "../../support/FakeServer.js"
import { FakeSlack } from "../../support/FakeSlack.js"
import { FakeTelegram, telegramError } from "../../support/FakeTelegram.js"
import { shownText } from "../../support/SlackWorkspace.js"
import { follow } from "./Guide.js"

const started = async <Fake extends FakeServer>(fake: Fake) => {
  onTestFinished(() => fake.stop())
  return fake.start()
}

const program = (...words: Array<string>) => `#!/bin/sh\nexec ${words.map((word) => `'${word}'`).join(" ")} "$@"\n`

const guides: Record<string, (page: string) => Promise<void>> = {
  "team-chat.md": async (page) => {
    const slack = await started(new FakeSlack())
    const { workspace } = slack
    const guide = follow(page, {
      "xoxb-your-bot-token": slack.botToken,
      "xapp-your-app-token": slack.appToken,
      U012AB3CD: "UADA",
      U045EF6GH: "UBOB",
      C012AB3CD: "C1",
      "type: slack": `type: slack\n    apiRoot: ${slack.url}/api`,
      "\nchannels:": "\nhttp: { port: 0 }\nchannels:"
    })
    const toolCall = { toolCallId: "t", title: "npm test", kind: "execute" }
    const options = ["allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }))
    const claude = scriptedAgent({
      name: "@agentclientprotocol/claude-agent-acp",
      capabilities: { mcpCapabilities: { http: true }, auth: { status: true } },
      authState: "authenticated",
      offers: { modes: { currentModeId: "auto", availableModes: ["auto", "default"].map((id) => ({ id, name: id })) } },
      script: [
        { ask: { toolCall, options } },
        { update: { sessionUpdate: "tool_call", ...toolCall } },
        { append: "runs" },
        { untilFile: "passed" },
        "The build is green."
      ]
    })
    guide.write("bin/claude-agent-acp", program(claude.command, ...claude.args), 0o755)
    guide.write("bin/postrider", program(process.execPath, bin), 0o755)
    guide.write("site/README", "")
    onTestFinished(async () => {
      await guide.shell("postrider stop").ended
    })

    await guide.run("chmod")
    expect(await guide.run("doctor")).not.toMatch(/^(warn|fail)/im)
    const first = guide.start("serve")
    await guide.sees(() => slack.sockets.size > 0)

    const task = workspace.say({
      channel: "C1",
      user: "UBOB",
      text: "<@UBOT> the build is red. Find out why, and fix it."
    })
    const request = await guide.sees(() => workspace.visible("D1").find((each) => shownText(each).includes("npm test")))
    expect(await guide.run("questions list")).toContain("npm test")
    slack.press("D1", request.ts, "Approve")
    await guide.sees(() => existsSync(join(guide.dir, "site/runs")) && /Approved/.test(shownText(request)))

    expect(await guide.run("status")).toContain(String(first.child.pid))
    first.child.kill("SIGKILL")
    await first.ended
    guide.write("site/passed", "")
    const second = guide.start("serve")
    const answers = () => workspace.visible("C1", task.ts).filter((each) => shownText(each).includes("is green"))
    await guide.sees(() => answers().length > 0)

    const [id] = /team\/\S+/.exec(await guide.run("inbox list"))!
    await guide.sees(async () => {
      const shown = guide.shell(`postrider inbox show '${id}'`)
      return (await shown.ended) === 0 && /Received.*Sent/s.test(shown.output)
    })
    await guide.run("stop")
    expect(await second.ended).toBe(0)
    expect(answers()).toHaveLength(1)
    expect(guide.read("site/runs")).toMatch(/^\d+\n$/)
  },

  "effect-host.md": async (page) => {
    const telegram = await started(new FakeTelegram())
    const ours = { "telegram({": `telegram({ apiRoot: "${telegram.url}",`, "3000": String(await freePort()) }
    const guide = follow(page, ours, { TELEGRAM_TOKEN: telegram.token })
    await guide.run("tsc")
    const first = guide.start("node main.js")
    telegram.say({ chatId: 7, text: "order a lamp" })
    await guide.sees(() => telegram.texts().length === 1 && first.output.includes("Listening"))

    telegram.failNext(/sendMessage/, telegramError(502, "Bad Gateway"), 1000)
    expect(await guide.run("curl")).toContain("Shipped")
    // It is tried only once the first answer has its receipt, without which the kill would repeat that answer.
    await guide.sees(() => telegram.requests.some(({ body }) => body.includes("on its way")))
    first.child.kill("SIGKILL")
    await first.ended
    expect(telegram.texts()).toEqual(["Thank you. We have your order for a lamp."])

    telegram.clearFaults()
    guide.shell("node main.js")
    await guide.sees(() => telegram.texts().length === 2)
    telegram.say({ chatId: 7, text: "Where is it?" })
    await guide.sees(() => telegram.texts().length === 3)
    expect(telegram.texts().slice(1)).toEqual([
      expect.stringContaining("Order 1 is on its way."),
      "Order 1, a lamp: shipped"
    ])
  },

  "test-clock.md": async (page) => {
    const guide = follow(page)
    expect(await guide.run("vitest")).toMatch(/Tests +4 passed/)

    guide.write("agent.ts", guide.read("agent.ts").replace(/Turn\.step\("charge", (.*)\)/, "$1"))
    const again = guide.shell("npx vitest run faults")
    expect(await again.ended).toBe(1)
    expect(again.output).toMatch(/FAIL.*charges once.*Tests +1 failed/s)
  },

  "web-frameworks.md": async (page) => {
    const slack = await started(new FakeSlack())
    const port = await freePort()
    const ours = { "slack({": `slack({ apiRoot: "${slack.url}/api",`, U012AB3CD: "UADA", "3000": String(port) }
    const secrets = { SLACK_BOT_TOKEN: slack.botToken, SLACK_SIGNING_SECRET: slack.signingSecret }
    const guide = follow(page, ours, { ...secrets, NEXT_RUNTIME: "nodejs" })
    const post = (call) => fetch(`http://127.0.0.1:${port}/webhooks/team`, { method: "POST", ...call })
    slack.callWebhook = post
    await guide.run("tsc")
    // What Next.js does with these two files: it calls the first at its start, and the second for each request.
    guide.write(
      "next.js",
      `import { serve } from "@hono/node-server"
      await (await import("./instrumentation.js")).register()
      const route = await import("./app/webhooks/[...path]/route.js")
      serve({ port: ${port}, fetch: (request) => route[request.method](request) })`
    )

    for (const name of ["hono", "express", "next"]) {
      const server = name === "next" ? guide.shell("node next.js") : guide.start(name)
      const wronglySigned = await guide.sees(() => post({ ...slack.signed("{}"), body: "{ }" }).catch(() => {}))
      expect(wronglySigned?.status).toBe(401)
      slack.workspace.say({ channel: "D1", text: `hello ${name}` })
      await guide.sees(() => slack.workspace.visible("D1").map(shownText).includes(`You said: hello ${name}`))
      server.child.kill("SIGTERM")
      expect(await server.ended, server.output).toBe(name === "next" ? null : 0)
    }
  },

  "ai-sdk.md": async (page) => {
    expect(await follow(page).run("vitest")).toMatch(/Tests +1 passed/)
  }
}

it.each(readdirSync("docs/guides"))("follows %s", (page) => guides[page]!(page))
