// How the built command shares a platform's rate, with pacing on, behind a front that keeps Telegram's limits.
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { text as readText } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import { freePort, stage } from "./Contenders.mjs"
import { median } from "./Turns.mjs"

const latencyMs = 60

/** https://core.telegram.org/bots/faq#my-bot-is-hitting-limits-how-do-i-avoid-this. A chat may have a short burst. */
const limits = { account: { count: 30, perMs: 1000 }, chat: { count: 3, perMs: 3000 } }

const tooManyRequests = { ok: false, error_code: 429, description: "Too Many Requests", parameters: { retry_after: 1 } }

/** Passes calls on to a Bot API, and refuses each call to a chat that is past a limit, typing included. */
const limitedFront = async (api) => {
  const seen = { tooMany: 0, mostInASecond: 0 }
  const calls = new Map()
  const recent = (key, { perMs }) => (calls.get(key) ?? []).filter((at) => at > performance.now() - perMs)
  const admits = (chat) => {
    const [all, own] = [recent("", limits.account), recent(chat, limits.chat)]
    seen.mostInASecond = Math.max(seen.mostInASecond, all.length + 1)
    if (all.length >= limits.account.count || own.length >= limits.chat.count) return false
    calls.set("", [...all, performance.now()]).set(chat, [...own, performance.now()])
    return true
  }
  let requests = 0
  const pass = async (request, response) => {
    const body = await readText(request)
    // The way there takes a varying part of the latency, so calls do not arrive as evenly as they left.
    const thereMs = (requests++ * 37) % latencyMs
    await sleep(thereMs)
    const chat = JSON.parse(body || "{}").chat_id
    const isRefused = chat !== undefined && !admits(String(chat))
    if (isRefused) seen.tooMany++
    const answer = isRefused
      ? JSON.stringify(tooManyRequests)
      : await (await fetch(api.url + request.url, { method: "POST", body })).text()
    await sleep(latencyMs - thereMs)
    response.writeHead(isRefused ? 429 : 200, { "content-type": "application/json" }).end(answer)
  }
  const server = createServer((request, response) => void pass(request, response).catch(() => response.destroy()))
  await once(server.listen(0, "127.0.0.1"), "listening")
  return { seen, url: `http://127.0.0.1:${server.address().port}`, stop: () => server.close().closeAllConnections() }
}

/** Starts a gateway behind the front, and adds what the front has seen to what `run` gives. */
const behindLimits = async (agent, run) => {
  const options = { agent, port: await freePort(), channel: { pacing: true } }
  return stage("postrider", options, async ({ api, start, dir }) => {
    const front = await limitedFront(api)
    options.apiRoot = front.url
    try {
      start()
      for (let tries = 0; !api.calls.getUpdates; tries++, await sleep(100))
        if (tries === 300) throw new Error("The gateway did not start")
      await sleep(1000)
      return { ...(await run({ api, dir, port: options.port })), ...front.seen }
    } finally {
      front.stop()
    }
  })
}

/** A question each second for 30 seconds. Every other one is from a chat whose copy of the broadcast is still to come. */
const duringBroadcast = (chats = 5000, questions = 30) =>
  behindLimits({ type: "echo" }, async ({ api, dir, port }) => {
    const [askedAt, waits] = [new Map(), []]
    let copies = 0
    api.onPost = (chat, text) => (text === "News" ? copies++ : waits.push(performance.now() - askedAt.get(chat)))
    const target = (index) => ({ channel: "bench", target: { kind: "direct", id: String(10_000 + index) } })
    const began = performance.now()
    const stored = fetch(`http://127.0.0.1:${port}/api/broadcasts?wait=0`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${readFileSync(join(dir, "state.db.token"), "utf8").trim()}`,
        "content-type": "application/json"
      },
      body: JSON.stringify({ targets: Array.from({ length: chats }, (_, at) => target(at)), body: { text: "News" } })
    })
    for (let index = 1; index <= questions; index++) {
      await sleep(1000)
      const chat = 10_000 + chats + (index % 2 === 0 ? index : -index)
      askedAt.set(chat, performance.now())
      api.say(chat, "Question")
    }
    const response = await stored
    if (!response.ok) throw new Error(await response.text())
    const copiesPerSecond = (copies * 1000) / (performance.now() - began)
    for (let tries = 0; waits.length < questions && tries < 200; tries++) await sleep(100)
    const unanswered = questions - waits.length
    return { medianWaitMs: median(waits) ?? Number.NaN, longestWaitMs: Math.max(...waits), unanswered, copiesPerSecond }
  })

/** Everyone asks at once, and each answer is written over 20 seconds. */
const crowd = (people = 300) =>
  behindLimits({ type: "echo", delayMs: 20_000, gradual: true }, async ({ api }) => {
    const began = performance.now()
    const [firstText, finals] = [new Map(), new Map()]
    api.onPost = api.onEdit = (chat, text) => {
      if (!firstText.has(chat)) firstText.set(chat, performance.now() - began)
      if (text.endsWith("end")) finals.set(chat, performance.now() - began)
    }
    for (let chat = 1; chat <= people; chat++) api.say(chat, `${"word ".repeat(100)}end`)
    while (finals.size < people && performance.now() - began < 50_000) await sleep(100)
    const firsts = [...firstText.values()]
    return {
      shareWithNoTextAfter20s: 1 - firsts.filter((ms) => ms <= 20_000).length / people,
      lastFirstTextMs: Math.max(...firsts),
      lastFinalMs: Math.max(...finals.values()),
      unanswered: people - finals.size
    }
  })

export const fairness = async (compare) => {
  await compare("A question during a broadcast to 5,000 chats", ["postrider"], () => duringBroadcast(), 1)
  await compare("300 streams at once", ["postrider"], () => crowd(), 1)
}
