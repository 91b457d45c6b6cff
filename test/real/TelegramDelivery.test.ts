/** What Telegram's users see. */
import { writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { Effect, Layer } from "effect"
import { Channels, MemoryState, Send } from "postrider"
import { telegram as telegramChannel } from "postrider/channels/telegram"
import { expect, it, onTestFinished } from "vitest"
import { deployment } from "../support/Command.js"
import { until } from "../support/FakeServer.js"
import { FakeTelegram } from "../support/FakeTelegram.js"

const patiently = { timeout: 100_000, interval: 10 }

const bot = async (config = {}, env = {}) => {
  const telegram = await new FakeTelegram().start()
  onTestFinished(() => telegram.stop())
  const channel = {
    type: "telegram",
    ...telegram.settings,
    allowedUsers: [7],
    groups: { "*": { requireMention: false } }
  }
  return { telegram, ...deployment({ ...config, channels: { bot: channel } }, env) }
}

it("a reply to a topic's message arrives there after a kill, though Telegram was told that we had the update", async () => {
  const { telegram, serve } = await bot()
  telegram.failNext("/sendMessage", { kind: "hang" })
  const { messageId } = telegram.say({ chatId: -100, threadId: 5, text: "hello" })
  const gateway = serve()
  await until(() => telegram.pending.length === 0 && telegram.requestsTo("/sendMessage").length > 0, 100_000)
  await gateway.kill()
  serve()
  await expect
    .poll(() => telegram.visible(), patiently)
    .toMatchObject([{ chatId: -100, threadId: 5, replyToId: messageId, text: expect.stringMatching(/hello/) }])
})

it("a silent message of several payloads is stored as one, and every payload arrives silently after a kill", async () => {
  const { telegram, serve, run, dir } = await bot()
  telegram.chats.open(7)
  const gateway = serve()
  await gateway.url()
  writeFileSync(join(dir, "report.txt"), "figures")
  const parts = ["a", "b"].map((letter) => letter.repeat(3000))
  telegram.failNext((request) => request.body.includes("bbbb"), { kind: "hang" })
  await run(["send", "bot", "7", parts.join("\n\n"), "--silent", "--file", "report.txt", "--wait", "1s"])
  await until(() => telegram.requestsTo("/sendMessage").length === 2, 100_000)
  await gateway.kill()
  writeFileSync(join(dir, "report.txt"), "")
  serve()

  await expect.poll(() => telegram.texts(), patiently).toEqual([parts[0], `${parts[1]}\n(may be a repeat)`, ""])
  expect(telegram.visible().map(({ silent }) => silent)).toEqual([true, true, true])
  expect(Buffer.from(telegram.visible()[2].file.bytes).toString()).toBe("figures")
  expect((await run(["outbox", "list", "--json"])).stdout.match(/"status":/g)).toHaveLength(1)
})

it("the parts that an edit adds to a reply land in the reply's topic", async () => {
  const { telegram } = await bot()
  telegram.say({ chatId: -100, threadId: 5, text: "hello" })
  const channels = Channels.layer({ bot: telegramChannel(telegram.settings) })
  const reply = {
    channel: "bot",
    target: { kind: "group", id: "-100" },
    relation: { kind: "reply", threadId: "5" },
    body: { text: "short" }
  }
  await Effect.flatMap(Send.send(reply), (receipt) => Send.edit(receipt, { text: "long ".repeat(1000) })).pipe(
    Effect.provide(Layer.provide(Send.layer, [MemoryState.layer, channels])),
    Effect.runPromise
  )
  expect(telegram.visible().map(({ threadId }) => threadId)).toEqual([5, 5])
})

/** Makes the gateway's clock jump by 61 seconds on SIGUSR2. */
const jumpingClock = `process.on("SIGUSR2", () => { const { now } = Date; Date.now = () => now() + 61000; console.error("Jumped") })`

it("a preview older than a minute gives way to a fresh final, and is removed", async () => {
  const agent = { type: "acp", command: process.execPath, args: [resolve("test/support/scripted-agent.mjs")] }
  const { telegram, serve, run, dir } = await bot(
    { agent },
    { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(jumpingClock)}` }
  )
  const gateway = serve()
  // The agent writes a little, and then waits for as long as the test likes.
  const untilFile = join(dir, "go-on")
  telegram.say({ chatId: 7, text: JSON.stringify(["Begun", { untilFile }, " and done"]) })
  const preview = await until(() => telegram.visible().find(({ text }) => text === "Begun"), 100_000)
  // Its age counts from when its receipt is stored.
  const outbox = async (...args) => (await run(["outbox", ...args, "--json"])).stdout
  const [{ id }] = JSON.parse(await outbox("list", "--status", "pending")).filter((intent) =>
    intent.id.endsWith("/reply")
  )
  await until(async () => (await outbox("show", id)).includes("visibleSince"), 100_000)
  gateway.child.kill("SIGUSR2")
  await until(() => gateway.output.stderr.includes("Jumped"), 100_000)
  writeFileSync(untilFile, "")

  const answers = () => telegram.visible().filter(({ text }) => text.startsWith("Begun"))
  // The preview may show the whole text too, so only its removal tells that the final has come.
  await until(() => !answers().some(({ id }) => id === preview.id), 100_000)
  expect(answers()).toMatchObject([{ text: expect.stringMatching(/^Begun\s+and done$/) }])
})
