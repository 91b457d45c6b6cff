/** What agents write, and how much of it, through the built command on the Telegram fake. */
import { expect, it, onTestFailed, onTestFinished } from "vitest"
import { scriptedAgent } from "../../support/AgentTurns.js"
import { deployment } from "../../support/Command.js"
import { until } from "../../support/FakeServer.js"
import { FakeTelegram } from "../../support/FakeTelegram.js"

const start = async (limits: object = {}) => {
  const telegram = await new FakeTelegram().start()
  onTestFinished(() => telegram.stop())
  const bot = { type: "telegram", ...telegram.settings, senderPolicy: "open", pacing: false, streaming: "off" }
  const agent = { type: "acp", ...scriptedAgent(), keepFor: "0s", env: { API_KEY: "ghp_0123456789" } }
  const gateway = deployment({ agent, limits, channels: { bot } }, { NODE_OPTIONS: "--max-old-space-size=512" }).serve()
  onTestFailed(() => console.error(gateway.output.stderr))
  await gateway.url()
  const ask = (chatId: number, ...steps: Array<unknown>) => telegram.say({ chatId, text: JSON.stringify(steps) })
  return { telegram, ask }
}

it("an answer reads as it was meant, and one with too many parts comes as a file with no secret in it", async () => {
  const { telegram, ask } = await start({ parts: 3 })
  const whole = String.raw`D:\work\.cache\_old has __init__.py, and \(S = \{1, 2\}\)`
  ask(1, `**注意：**这是重点 ${whole}<br>[docs][1] ghp`, "\\_0123456789\n\n[1]: https://e.org")
  ask(2, "ghp", "_0123456789\n", { text: "word ", times: 5000 })
  await until(() => telegram.texts(1).length > 0 && telegram.visible(2).length > 1)
  expect(telegram.texts(1)).toEqual([`注意：这是重点 ${whole}\ndocs [redacted]`])
  const [note, { file }] = telegram.visible(2)
  expect(note.text).toMatch(/^The answer is too long for this chat.*\[redacted\]\nword word/s)
  expect([file.name, Buffer.from(file.bytes).toString()]).toEqual(["answer.md", `[redacted]\n${"word ".repeat(5000)}`])
})

it("an answer of 4,000,000 characters arrives on a small heap, and another chat is answered meanwhile", async () => {
  const { telegram, ask } = await start()
  ask(1, { text: "1. a\n", times: 800_000 })
  ask(2, "Hello")
  await until(() => telegram.texts(2).length > 0)
  expect([telegram.texts(1), telegram.texts(2)]).toEqual([[], ["Hello"]])
  await expect
    .poll(() => telegram.visible(1).at(-1)?.text, { timeout: 240_000, interval: 1000 })
    .toMatch(/\n800000\. a$/)
  expect(telegram.texts(1).join("\n").split("\n")).toHaveLength(800_000)
})
