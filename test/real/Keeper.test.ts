/** Turns of an ACP agent that outlive their gateway, through the built command. */
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { scriptedAgent } from "../support/AgentTurns.js"
import { until } from "../support/FakeServer.js"
import { operator } from "../support/Operator.js"
import { isRunning } from "../support/Processes.js"

const tool = (title = "Build", rawInput = {}) => ({
  update: { sessionUpdate: "tool_call", toolCallId: title, title, kind: "execute", rawInput }
})
const options = ["allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }))
const approval = { ask: { toolCall: { toolCallId: "t", title: "Deploy", kind: "execute" }, options } }

/** The steps of a tool that notes its process in the file `begun`, and ends once there is a file `go`. */
const longTool = [tool(), { append: "begun" }, { untilFile: "go" }]

const start = async (settings = {}, channel = {}, behaviour = {}) => {
  const capabilities = { mcpCapabilities: { http: true }, loadSession: true }
  const agent = { type: "acp", ...scriptedAgent({ capabilities, sessions: ".", ...behaviour }), ...settings }
  // A gateway that waited for a kept turn would not stop within any of these tests.
  const site = await operator({ agent, limits: { drain: "10m" } }, channel)
  const { telegram } = site
  const file = (name: string) => join(site.dir, "workspace", name)
  const lines = (name: string) =>
    existsSync(file(name)) ? readFileSync(file(name), "utf8").split("\n").slice(0, -1) : []
  let gateway = await site.running()
  const sees = <A>(check: () => A) =>
    until(check, 30_000).catch((cause) => {
      throw new Error(`The chat has ${JSON.stringify(telegram.texts())}\n${gateway.output.stderr}`, { cause })
    })
  return {
    ...site,
    agent,
    lines,
    sees,
    touch: (name: string) => writeFileSync(file(name), ""),
    say: (script: string | Array<unknown>) =>
      telegram.say({ chatId: 42, text: typeof script === "string" ? script : JSON.stringify(script) }),
    /** Gives the agent's process, once it has written this file. */
    reached: async (name: string) => Number(await sees(() => lines(name)[0])),
    chatEndsWith: (last: RegExp) => sees(() => last.test(telegram.texts(42).at(-1) ?? "") && telegram.texts(42)),
    kill: (signal?: NodeJS.Signals) => gateway.kill(signal),
    restart: async () => void (gateway = await site.running()),
    keeper: async () => (await site.json("status")).agents[0]
  }
}

it.each(["SIGKILL", "SIGTERM"] as const)(
  "after %s in a tool, the answer replaces its preview, and the session goes on",
  async (signal) => {
    const { say, reached, kill, restart, touch, lines, sees, telegram, chatEndsWith } = await start(
      {},
      { streaming: "partial" }
    )
    say(["I will now look at all of it,", { untilFile: "shown" }, " which takes a while.", ...longTool, "Done."])
    const preview = await sees(() => telegram.visible(42)[0])
    touch("shown")
    await sees(() => preview.text.includes("a while"))
    const pid = await reached("begun")
    await kill(signal)
    await restart()
    await kill(signal)
    await restart()
    touch("go")
    expect(await chatEndsWith(/Done\.$/)).toEqual(["I will now look at all of it, which takes a while.\n\nDone."])
    expect([telegram.visible(42)[0].id, lines("begun")]).toEqual([preview.id, [String(pid)]])
    say([{ append: "next" }, "Again."])
    await chatEndsWith(/Again/)
    expect(await reached("next")).toBe(pid)
  }
)

it("SIGTERM waits for the receipt of a preview that is being posted, so the answer shows once", async () => {
  const { say, kill, restart, touch, sees, telegram, chatEndsWith } = await start({}, { streaming: "partial" })
  telegram.failNext("/sendMessage", { kind: "delay", ms: 2000 })
  say(["Begun", { untilFile: "go" }, " and done."])
  await sees(() => telegram.visible(42)[0])
  await kill("SIGTERM")
  touch("go")
  await restart()
  expect(await chatEndsWith(/done\./)).toEqual(["Begun and done."])
})

it("a turn that ends while no gateway runs arrives, with its file, its tool's message and what it says later", async () => {
  const { say, reached, kill, restart, touch, chatEndsWith, telegram } = await start()
  const input = { text: "Half way." }
  const later = [{ untilFile: "later" }, "The job is over.", { append: "spoken" }]
  say([
    ...longTool,
    tool("send_message", input),
    { append: "calling" },
    { callTool: input },
    { append: "called" },
    { untilFile: "end" },
    { content: { type: "text", text: "\nMEDIA: begun\n" } },
    { later },
    { append: "ended" }
  ])
  await reached("begun")
  await kill()
  touch("go")
  await reached("calling")
  await restart()
  await chatEndsWith(/Half way/)
  // The tool's result may not have reached the agent, and then the call is delivered again.
  await kill()
  await restart()
  await reached("called")
  await kill()
  touch("end")
  await reached("ended")
  await restart()
  await until(() => telegram.visible(42).some(({ file }) => file), 30_000)
  await kill()
  touch("later")
  await reached("spoken")
  await restart()
  const texts = await chatEndsWith(/job is over/)
  const isRepeat = (text: string) => /may be a repeat/i.test(text)
  expect(texts.filter((text) => text !== "" && !isRepeat(text))).toEqual(["Half way.", "Sent.", "The job is over."])
})

it.each([
  ["/approve", "allow_once"],
  ["/deny", "reject_once"]
])("%s, sent while no gateway runs, decides the open approval", async (command, heard) => {
  const { say, kill, restart, chatEndsWith } = await start()
  say([approval])
  const [question] = await chatEndsWith(/asks to/)
  await kill()
  say(`${command} ${/approve (\w+)/.exec(question)![1]}`)
  await restart()
  const texts = await chatEndsWith(/_once/)
  // The kill may have come before the question's receipt was stored.
  const once = texts.filter((text) => /Deploy|_once/.test(text) && !text.includes("may be a repeat"))
  expect(once).toEqual([expect.stringContaining("Deploy"), heard])
})

it("/cancel, sent while no gateway runs, stops the agent's work", async () => {
  const { say, reached, kill, restart, chatEndsWith } = await start()
  say([tool(), { append: "begun" }, { untilCancelled: true }, { append: "cancelled" }, { stopReason: "cancelled" }])
  await reached("begun")
  await kill()
  say("/cancel")
  await restart()
  await reached("cancelled")
  await chatEndsWith(/Cancelled/)
  say(["Next."])
  expect(await chatEndsWith(/Next/)).toHaveLength(2)
})

it("a turn keeps its timeout", async () => {
  const { say, reached, kill, restart, chatEndsWith, env } = await start({}, { turnTimeout: "2m" })
  say([tool(), { append: "begun" }, { untilCancelled: true }, { append: "cancelled" }])
  await reached("begun")
  await kill()
  const twoMinutesLater = "const { now } = Date; Date.now = () => now() + 120_000"
  env.NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(twoMinutesLater)}`
  await restart()
  expect(await chatEndsWith(/too long/)).toHaveLength(1)
  await reached("cancelled")
})

it("an agent whose settings have changed finishes its turn, and then makes way for a new one", async () => {
  const site = await start()
  site.say([...longTool, "Done."])
  const old = await site.reached("begun")
  await site.kill("SIGTERM")
  site.configure({ ...site.config, agent: { ...site.agent, env: { CHANGED: "yes" } } })
  await site.restart()
  site.touch("go")
  await site.chatEndsWith(/Done/)
  site.say([{ append: "next" }, "Again."])
  expect(await site.chatEndsWith(/Again/)).toEqual(["Done.", "Again."])
  expect(await site.reached("next")).not.toBe(old)
  await site.sees(() => !isRunning(old))
})

it.each([
  ["works in another folder", (agent) => ({ ...agent, cwd: "." })],
  ["is to have no keeper", (agent) => ({ ...agent, keepFor: "0s" })],
  ["is gone from the config", () => ({ type: "echo" })]
])("an agent that now %s finishes its turn once, with its file, and ends", async (_, changed) => {
  const site = await start()
  site.say([{ append: "prompted" }, { untilFile: "act" }, ...longTool, "Done.\nMEDIA: begun\n"])
  const old = await site.reached("prompted")
  await site.kill()
  site.touch("act")
  site.configure({ ...site.config, agent: changed(site.agent) })
  await site.restart()
  site.touch("go")
  await site.sees(() => site.telegram.visible(42).some(({ file }) => file) && !isRunning(old))
  expect([site.telegram.texts(42).join(""), site.lines("prompted")]).toEqual(["Done.", [String(old)]])
})

it("a process that a reload has replaced gets no new turn after a restart, since its sessions are out of date", async () => {
  const site = await start()
  site.say([...longTool, "Done."])
  const old = await site.reached("begun")
  site.configure({
    ...site.config,
    agent: { ...site.agent, keepFor: "1m" },
    channels: { ops: { ...site.config.channels.ops, allowedUsers: [42, 43] } }
  })
  await site.run(["reload"])
  site.telegram.say({ chatId: 43, text: '["Hello."]' })
  await site.sees(() => site.telegram.texts(43).length > 0)
  await site.kill("SIGTERM")
  await site.restart()
  site.telegram.say({ chatId: 43, text: JSON.stringify([{ append: "next" }, "Again."]) })
  expect(await site.reached("next")).not.toBe(old)
  site.touch("go")
  await site.chatEndsWith(/Done/)
})

it("a turn that is taken up does not fetch its files again", async () => {
  const { telegram, reached, kill, restart, touch, chatEndsWith } = await start()
  telegram.say({ chatId: 42, text: JSON.stringify([...longTool, "Done."]), photo: new Uint8Array([1, 2, 3]) })
  await reached("begun")
  await kill()
  await restart()
  touch("go")
  expect([await chatEndsWith(/Done/), telegram.requestsTo("getFile").length]).toEqual([["Done."], 1])
})

it("if the keeper is killed too, so is the agent, and nothing runs before a yes", async () => {
  const { say, reached, kill, restart, touch, lines, keeper, sees, chatEndsWith, telegram } = await start()
  say([{ append: "prompted" }, { untilFile: "act" }, ...longTool, "Done."])
  const pid = await reached("prompted")
  await kill()
  // Only the keeper sees that the tool has begun.
  touch("act")
  await reached("begun")
  process.kill((await keeper()).pid, "SIGKILL")
  await sees(() => !isRunning(pid))
  touch("go")
  await restart()
  await chatEndsWith(/Shall I go on/)
  expect(lines("prompted")).toHaveLength(1)
  telegram.press(telegram.visible(42)[0], telegram.visible(42)[0].buttons![0]!.text)
  await chatEndsWith(/Done/)
  expect(lines("prompted")).toHaveLength(2)
})

it("status shows a kept agent, only its user can reach it, and stop ends it", async () => {
  const { say, reached, kill, restart, run, dir, keeper } = await start()
  say(longTool)
  const pid = await reached("begun")
  await kill()
  expect((await run(["status"])).stdout).toMatch(new RegExp(`default.*${pid}.*1 turn`))
  expect(await run(["erase", "ops", "--person", "42"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Nothing was erased: the agent "default" is still running')
  })
  expect(statSync(join(dir, "state.db.agents/default")).mode & 0o777).toBe(0o700)
  const kept = await keeper()
  await restart()
  expect((await run(["stop"])).stdout).toBe('Stopped the gateway and the agent "default".\n')
  expect([pid, kept.pid].map(isRunning)).toEqual([false, false])
  expect(await keeper()).toBeUndefined()
})

it.each([
  ["keepFor has passed", "SIGKILL", { keepFor: "1ms" }, longTool],
  ["a kill with keepFor: 0s", "SIGKILL", { keepFor: "0s" }, longTool],
  ["Ctrl-C", "SIGINT", {}, longTool],
  ["SIGTERM with no turn running", "SIGTERM", {}, [{ append: "begun" }, "Done."]]
] as const)("no process is left after %s", async (_, signal, settings, script) => {
  const { say, reached, kill, sees, chatEndsWith, keeper } = await start(settings)
  say([...script])
  const pid = await reached("begun")
  if (signal === "SIGTERM") await chatEndsWith(/Done/)
  const pids = [pid, (await keeper())?.pid ?? pid]
  await kill(signal)
  await sees(() => !pids.some(isRunning))
  expect(await keeper()).toBeUndefined()
})
