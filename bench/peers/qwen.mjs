// Qwen Code's Telegram channel, with an echo agent in the same process, or else with its own bridge to an ACP agent.
import { EventEmitter } from "node:events"
import { setTimeout as sleep } from "node:timers/promises"
import { AcpBridge } from "@qwen-code/channel-base"
import { TelegramChannel } from "@qwen-code/channel-telegram"
import { Bot } from "grammy"

const { apiRoot, token, delayMs, acp } = JSON.parse(process.argv[2])

class Channel extends TelegramChannel {
  createBot() {
    return new Bot(token, { client: { apiRoot } })
  }
}

let sessions = 0
const echo = Object.assign(new EventEmitter().setMaxListeners(0), {
  availableCommands: [],
  newSession: async () => `session-${sessions++}`,
  loadSession: async (id) => id,
  cancelSession: async () => {},
  prompt: async (_, text) => (delayMs > 0 ? sleep(delayMs, text) : text)
})

const bridge = acp ? new AcpBridge({ cliEntryPath: acp, cwd: process.cwd() }).setMaxListeners(0) : echo
await bridge.start?.()

const access = { senderPolicy: "open", allowedUsers: [], groupPolicy: "disabled", dmPolicy: "open", groups: {} }
// Its default, `steer`, would drop a turn whose answer the next message overtakes.
await new Channel(
  "bench",
  { type: "telegram", token, cwd: process.cwd(), sessionScope: "user", dispatchMode: "followup", ...access },
  bridge
).connect()
