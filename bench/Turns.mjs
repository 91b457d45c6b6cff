// Whole turns through each contender's process: throughput, latency and start-up.
import { setTimeout as sleep } from "node:timers/promises"
import { acpAgent, stage } from "./Contenders.mjs"

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

const callsOf = ({ calls }) => Object.values({ ...calls, getUpdates: 0 }).reduce((sum, count) => sum + count)

/** Each chat asks its next question when the last is answered. Resolves with the time that each answer took. */
export const closedLoop = (api, { turns, chats, tag = "q", freshChats, question = (word) => [word] }) =>
  new Promise((resolve, reject) => {
    const asked = new Map()
    const times = []
    let count = 0
    const ask = (chat) => {
      const word = `${tag}${count++}z`
      asked.set(chat, { word, at: performance.now() })
      api.say(chat, ...question(word))
    }
    const stalled = setTimeout(() => reject(new Error(`Stalled after ${times.length} of ${turns} turns`)), 120_000)
    api.onPost = api.onEdit = (chat, text) => {
      const open = asked.get(chat)
      if (!open || !text.includes(open.word)) return
      asked.delete(chat)
      stalled.refresh()
      if (times.push(performance.now() - open.at) === turns) {
        clearTimeout(stalled)
        resolve(times)
      } else if (count < turns) ask(freshChats ? chat + chats : chat)
    }
    for (let chat = 1; chat <= Math.min(chats, turns); chat++) ask(chat)
  })

/** The clock starts after one turn, so start-up is left out and warming up is not. */
export const throughput = (name, { turns = 20_000, chats = 500, freshChats, question, prepare, ...options } = {}) =>
  stage(name, options, async ({ api, start, dir }) => {
    await prepare?.({ api, start, dir })
    const child = start()
    await closedLoop(api, { turns: 1, chats: 1, tag: "ready" })
    const [began, cpu] = [performance.now(), child.cpuMs()]
    await closedLoop(api, { turns, chats, freshChats, question })
    const seconds = (performance.now() - began) / 1000
    return { perSecond: turns / seconds, cpuMicros: ((child.cpuMs() - cpu) * 1000) / turns, peakMb: child.peakMb() }
  })

/** The turn that people run: tools, and then an answer that is streamed. The CPU is that of all but the agent. */
export const realTurn = (name, { length = 3000, chats = 100, rounds = 3 } = {}) =>
  stage(name, { acp: acpAgent }, async ({ api, start, keepersCpuMs }) => {
    const child = start()
    const cpuMs = () => child.cpuMs() + keepersCpuMs()
    const asking = (characters) => (word) => [`${word} write ${characters}`]
    // A gateway runs for days, so the time in which Node compiles its code is left out.
    await closedLoop(api, { turns: 30 * chats, chats, tag: "warm", question: asking(480) })
    // The last answers are still being closed.
    await sleep(500)
    const [turns, cpu, kept, calls] = [rounds * chats, cpuMs(), keepersCpuMs(), callsOf(api)]
    const times = await closedLoop(api, { turns, chats, question: asking(length) })
    await sleep(500)
    return {
      cpuMs: (cpuMs() - cpu) / turns,
      ofThatKeeperMs: (keepersCpuMs() - kept) / turns,
      platformCalls: (callsOf(api) - calls) / turns,
      seconds: median(times) / 1000,
      peakMb: child.peakMb()
    }
  })

export const latency = (name) =>
  stage(name, {}, async ({ api, start }) => {
    start()
    await closedLoop(api, { turns: 100, chats: 1, tag: "warm" })
    return { medianMs: median(await closedLoop(api, { turns: 1000, chats: 1 })) }
  })

export const startUp = (name) =>
  stage(name, {}, async ({ api, start }) => {
    const answered = closedLoop(api, { turns: 1, chats: 1 })
    start()
    return { firstAnswerMs: (await answered)[0] }
  })
