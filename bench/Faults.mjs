// What each contender loses or repeats under 20 messages a second, each in its own chat.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { acpAgent, stage } from "./Contenders.mjs"
import { closedLoop } from "./Turns.mjs"

const seeded = (seed) => () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647

const underLoad = async (api, during) => {
  const chats = new Map()
  api.sendDelayMs = 50
  api.onPost = (chat, text) =>
    text.includes(`q${chat}z`) && chats.get(chat)?.answers.push({ text, at: performance.now() })
  const load = setInterval(() => {
    const chat = 1000 + chats.size
    chats.set(chat, { at: performance.now(), answers: [] })
    api.say(chat, `q${chat}z`)
  }, 50)
  await during()
  clearInterval(load)
  const all = [...chats.values()]
  for (let waited = 0; waited < 45 && all.some(({ answers }) => answers.length === 0); waited++) await sleep(1000)
  await sleep(5000)
  const repeats = all.flatMap(({ answers }) => answers.slice(1))
  return {
    asked: all.length,
    lost: all.filter(({ answers }) => answers.length === 0).length,
    markedRepeats: repeats.filter(({ text }) => text.includes("repeat")).length,
    unmarkedRepeats: repeats.filter(({ text }) => !text.includes("repeat")).length,
    longestWaitMs: Math.max(...all.map(({ at, answers }) => (answers[0]?.at ?? at) - at))
  }
}

const faulty = (name, run) =>
  stage(name, { delayMs: 300 }, async ({ api, start }) => {
    const child = start()
    await closedLoop(api, { turns: 1, chats: 1, tag: "ready" })
    return underLoad(api, () => run({ api, start, child, random: seeded(20_270_102) }))
  })

/** Ten SIGKILLs, one to two seconds apart. */
export const crashes = (name) =>
  faulty(name, async ({ start, child, random }) => {
    for (let kills = 0; kills < 10; kills++) {
      await sleep(1000 + random() * 1000)
      await child.kill()
      child = start()
    }
  })

const askers = Array.from({ length: 200 }, (_, index) => 1000 + index)

/** In an open channel Postrider lets nobody approve their own request. */
const closed = { senderPolicy: "allowlist", allowedUsers: [1, ...askers] }

/** 200 turns, each with an approval that is given after half a second and a tool that takes one, under 20 SIGKILLs. */
export const killsInTools = (name) =>
  stage(name, { acp: acpAgent, channel: closed }, async ({ api, start, dir }) => {
    const random = seeded(20_270_102)
    let child = start()
    await closedLoop(api, { turns: 1, chats: 1, tag: "ready" })
    const posts = new Map(askers.map((chat) => [chat, []]))
    const isAnswer = (chat) => (text) => text.includes(`q${chat}z`)
    const hear = (chat, text, isNew) => {
      if (isNew && text.includes("/approve")) setTimeout(() => api.say(chat, "/approve"), 500)
      // An edit counts only where it turns a preview into the answer.
      if (isNew || !posts.get(chat)?.some(isAnswer(chat))) posts.get(chat)?.push(text)
    }
    api.sendDelayMs = 50
    api.onPost = (chat, text) => hear(chat, text, true)
    api.onEdit = (chat, text) => hear(chat, text, false)
    const ask = async () => {
      for (const chat of posts.keys()) await sleep(250, api.say(chat, `q${chat}z act`))
    }
    const kill = async () => {
      for (let kills = 0; kills < 20; kills++) {
        await sleep(2000 + random() * 1000)
        await child.kill()
        child = start()
      }
    }
    await Promise.all([ask(), kill()])
    const unanswered = () => [...posts].filter(([chat, texts]) => !texts.some(isAnswer(chat)))
    for (let waited = 0; waited < 20 && unanswered().length > 0; waited++) await sleep(1000)
    await sleep(3000)
    const runs = readFileSync(join(dir, "tool-runs.txt"), { encoding: "utf8", flag: "a+" }).split("\n")
    const repeats = [...posts].flatMap(([chat, texts]) => texts.filter(isAnswer(chat)).slice(1))
    return {
      lost: unanswered().length,
      interrupted: [...posts.values()].filter((texts) => texts.some((text) => text.includes("interrupted"))).length,
      toolsRunTwice: runs.length - new Set(runs).size,
      markedRepeats: repeats.filter((text) => text.includes("repeat")).length,
      unmarkedRepeats: repeats.filter((text) => !text.includes("repeat")).length
    }
  })

/** 10% of sends are answered 429 and 5% are answered 500, half of those after posting. */
export const refusals = (name) =>
  faulty(name, async ({ api, random }) => {
    api.fault = () => {
      const dice = random()
      if (dice < 0.1) return { status: 429, retryAfter: 1 }
      return dice < 0.15 ? { status: 500, posts: dice < 0.125 } : undefined
    }
    await sleep(15_000)
  })
