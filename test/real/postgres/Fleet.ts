/** Gateway processes on one database, with two keyed platforms: LINE calls any node, and Discord has one socket. */
import { setTimeout as sleep } from "node:timers/promises"
import { onTestFinished } from "vitest"
import { deployment } from "../../support/Command.js"
import { FakeDiscord } from "../../support/FakeDiscord.js"
import { FakeLine } from "../../support/FakeLine.js"
import { type FakeRequest, until } from "../../support/FakeServer.js"
import type { startPostgres } from "../../support/Postgres.js"

/** A LINE in which the bot has been added to every group. */
class CrowdedLine extends FakeLine {
  protected override handle(request: FakeRequest) {
    if (request.path.endsWith("/push")) Object.assign(this, { groupId: request.json().to })
    return super.handle(request)
  }
}

/** Waits until this many nodes hold all of the shards between them. */
export const spreadOver = (server: Awaited<ReturnType<typeof startPostgres>>, url: string, nodes: number) =>
  until(async () => {
    await sleep(100)
    const [held] = await server.sql(
      url,
      `SELECT count(*) AS shards, count(DISTINCT address) AS nodes FROM postrider_cluster_locks
       WHERE acquired_at > (now() AT TIME ZONE 'UTC') - interval '3 seconds'`
    )
    return held.shards === "64" && held.nodes === String(nodes)
  }, 60_000)

const open = { senderPolicy: "open", groupPolicy: "open", dispatchMode: "followup", pacing: false }

export const fleet = async (config: object) => {
  const [line, discord] = await Promise.all([new CrowdedLine().start(), new FakeDiscord().start()])
  const channels = {
    line: { type: "line", ...open, ...line.settings(), replyTokens: false },
    discord: { type: "discord", ...open, ...discord.settings }
  }
  const place = deployment({ ...config, channels })
  /** What the load balancer knows. It is not told when one dies. */
  const urls: Array<string> = []
  const logs: Array<{ stderr: string }> = []
  let isOver = false
  onTestFinished(async ({ task }) => {
    isOver = true
    if (task.result?.state === "fail") console.error(logs.map(({ stderr }) => stderr.slice(-4000)).join("\n----\n"))
    await Promise.all([line.stop(), discord.stop()])
  })

  let calls = 0
  line.callWebhook = ({ headers, body }) =>
    until(async () => {
      const url = `${urls[calls++ % urls.length]}/webhooks/line`
      const call = fetch(url, { method: "POST", headers, body, signal: AbortSignal.timeout(1500) })
      return isOver || call.then(async (response) => (await response.text(), response.ok)).catch(() => false)
    }, 120_000)

  const start = async () => {
    const node = place.serve()
    logs.push(node.output)
    urls.push(await node.url())
    return node
  }

  const chatOf = (say: (text: string) => unknown, texts: () => Array<string>) => {
    const asked: Array<string> = []
    const ask = async () => {
      asked.push(`question${asked.length}z`)
      await say(asked.at(-1)!)
    }
    return {
      asked,
      ask,
      answers: () => texts().map((text) => text.match(/question\d+z|may be a repeat/g)?.join() ?? text)
    }
  }
  const lineChat = (index: number) => {
    const id = `C${String(index).padStart(32, "0")}`
    return chatOf(
      (text) => line.say(id, text, { mention: true }).delivered,
      () => line.messages.filter(({ chatId }) => chatId === id).map(({ message }) => message.text)
    )
  }
  const discordChat = (index: number) => {
    const id = String(1000 + index)
    discord.channels.set(id, { id, type: 0, guild_id: "1", parent_id: "9" })
    return chatOf(
      (text) => discord.say(id, `<@${discord.bot.id}> ${text}`),
      () => discord.visible(id).map(({ content }) => content)
    )
  }
  const reconfigure = (next: object) => place.configure({ ...next, channels })
  return { run: place.run, reconfigure, line, discord, start, lineChat, discordChat }
}
