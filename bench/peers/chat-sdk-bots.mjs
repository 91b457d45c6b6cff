// Vercel's Chat SDK with one `Chat` for each bot. They share one Redis client, which is the cheapest way to have many.
import { createRedisState } from "@chat-adapter/state-redis"
import { createTelegramAdapter } from "@chat-adapter/telegram"
import { Chat, ConsoleLogger } from "chat"
import { chunksOf, obey } from "../BotHost.mjs"

const { apiRoot, database: url } = JSON.parse(process.argv[2])
const logger = new ConsoleLogger("error")
const state = createRedisState({ url, logger })

obey(async (botToken) => {
  const telegram = createTelegramAdapter({ botToken, apiUrl: apiRoot, mode: "polling", logger })
  const chat = new Chat({ userName: "bench_bot", adapters: { telegram }, state, logger, concurrency: "queue" })
  chat.onDirectMessage((thread, message) => thread.post(chunksOf(message.text).join("")))
  await chat.initialize()
})
