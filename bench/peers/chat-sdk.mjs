// Vercel's Chat SDK with its Telegram adapter, echoing each message, or else streaming an ACP agent's answer into a post.
import { PassThrough } from "node:stream"
import { setTimeout as sleep } from "node:timers/promises"
import { createTelegramAdapter } from "@chat-adapter/telegram"
import { Chat, ConsoleLogger } from "chat"
import { startAgent } from "./AcpClient.mjs"

const { apiRoot, token, delayMs, acp, database: url } = JSON.parse(process.argv[2])
const logger = new ConsoleLogger("error")
const state = url.startsWith("redis")
  ? (await import("@chat-adapter/state-redis")).createRedisState({ url, logger })
  : (await import("@chat-adapter/state-pg")).createPostgresState({ url, logger })

const telegram = createTelegramAdapter({ botToken: token, apiUrl: apiRoot, mode: "polling", logger })
// Its default, `drop`, loses a message that arrives while the chat's lock is still held.
const chat = new Chat({ userName: "bench_bot", adapters: { telegram }, state, logger, concurrency: "queue" })
const prompt = acp && (await startAgent(acp))
chat.onDirectMessage(async (thread, message) => {
  if (prompt) {
    const pieces = new PassThrough({ objectMode: true })
    void prompt(thread.id, message.text, (piece) => pieces.write(piece)).then(() => pieces.end())
    return thread.post(pieces)
  }
  if (delayMs > 0) await sleep(delayMs)
  await thread.post(message.text)
})
await chat.initialize()
