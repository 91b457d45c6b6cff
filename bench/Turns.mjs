// Whole turns through each contender's process: throughput, latency and start-up.
import { stage } from "./Contenders.mjs"

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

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
    const stalled = setTimeout(() => reject(new Error(`Stalled after ${times.length} of ${turns} turns`)), 60_000)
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
