import { QaPlatform } from "postrider/testing"
import { expect, it, onTestFinished } from "vitest"
import { type BotOptions, startBot } from "./Bot.js"

const patiently = { timeout: 30_000 }

const start = async (options: Partial<BotOptions> = {}) => {
  const platform = new QaPlatform()
  const channels = { qa: platform.channel({ onUnknown: "park" }) }
  const bot = await startBot({ filename: ":memory:", channels, answer: async (text) => `Re: ${text}`, ...options })
  onTestFinished(bot.stop)
  return { bot, platform, texts: () => platform.visible().map(({ text }) => text) }
}

it("answers from an async function, and tells a listener", async () => {
  const heard: Array<string> = []
  const { platform, texts } = await start({ listener: { onTaskLifecycle: ({ type }) => void heard.push(type) } })
  platform.inject("hello")
  await expect.poll(() => heard, patiently).toEqual(["started", "text_chunk", "completed"])
  expect(texts()).toEqual(["Re: hello"])
})

it("aborts the function's signal on /cancel", async () => {
  const signals: Array<AbortSignal> = []
  const { platform } = await start({ answer: (_, signal) => new Promise(() => signals.push(signal)) })
  platform.inject("think for ever")
  await expect.poll(() => signals, patiently).toHaveLength(1)
  platform.inject("/cancel")
  await expect.poll(() => signals[0]?.aborted, patiently).toBe(true)
})

it("records the words of an error that the function throws", async () => {
  const errors: Array<string> = []
  const { platform } = await start({
    answer: () => Promise.reject(new Error("out of credit")),
    listener: {
      onTaskLifecycle: (event) => {
        if (event.type === "failed") errors.push(event.error)
      }
    }
  })
  platform.inject("hello")
  await expect.poll(() => errors, patiently).toEqual([expect.stringContaining("out of credit")])
})

it.each([
  { fault: { kind: "auth" }, _tag: "auth", willRetry: true },
  { fault: { kind: "rate_limit", retryAfterMs: 60_000 }, _tag: "rate_limit", willRetry: true },
  { fault: { kind: "unknown" }, _tag: "unknown_after_send", willRetry: false }
] as const)("rejects with the tag $_tag", async ({ fault, ...failure }) => {
  const { bot, platform } = await start()
  platform.failNext(fault)
  const sending = bot.send({ channel: "qa", target: { kind: "direct", id: "chat" }, body: { text: "Hi" } })
  await expect(sending).rejects.toMatchObject(failure)
})
