/** A deployment whose channel `ops` is a fake Telegram, with the user 42 let in and the group -100123 open. */
import { onTestFinished } from "vitest"
import { deployment } from "./Command.js"
import { FakeTelegram } from "./FakeTelegram.js"

export const operator = async (more: object = {}, settings: object = {}, onEnd = onTestFinished) => {
  const telegram = await new FakeTelegram().start()
  onEnd(() => telegram.stop())
  for (const chat of [42, -100123]) telegram.chats.open(chat)
  const ops = { type: "telegram", ...telegram.settings, allowedUsers: [42], pacing: false, streaming: "off" }
  const config = { channels: { ops: { ...ops, ...settings } }, ...more }
  const env: Record<string, string> = {}
  const deployed = deployment(config, env, onEnd)
  const json = async (...args: Array<string>) => JSON.parse((await deployed.run([...args, "--json"])).stdout)
  const running = async () => {
    const gateway = deployed.serve()
    await gateway.url()
    return gateway
  }
  return { ...deployed, telegram, config, env, json, running }
}
