/** The built command under steady load, against a Bot API that has neither a key nor a history. */
import { setTimeout as sleep } from "node:timers/promises"
import { FastCheck } from "effect"
import { expect, it, onTestFinished } from "vitest"
import { deployment } from "../support/Command.js"
import { until } from "../support/FakeServer.js"
import { FakeTelegram, telegramError, tooManyRequests } from "../support/FakeTelegram.js"

const note = "\n(may be a repeat)"
const isWrite = ({ path }) => /\/(sendMessage|editMessageText)$/.test(path)
const dice = (count, max) => FastCheck.sample(FastCheck.noBias(FastCheck.nat(max)), { seed: 11, numRuns: count })

/** A gateway whose agent takes 300 ms and whose sends take 50, and 20 questions a second, each in its own chat. */
const underLoad = async (settings = {}, fault = (_request) => undefined) => {
  const telegram = await new FakeTelegram().start()
  onTestFinished(() => telegram.stop())
  telegram.chaos = (request) => (isWrite(request) ? (fault(request) ?? { kind: "delay", ms: 50 }) : undefined)
  const channels = { bot: { type: "telegram", ...telegram.settings, senderPolicy: "open", ...settings } }
  const { serve, run } = deployment({ agent: { type: "echo", delayMs: 300 }, channels })
  const polls = () => telegram.requestsTo("/getUpdates").length
  const start = async () => {
    const before = polls()
    const started = serve()
    await until(() => polls() > before, 120_000)
    return started
  }
  let gateway = await start()

  const asked = []
  const asking = setInterval(() => {
    const chatId = asked.length + 1
    asked.push({ chatId, text: `question ${chatId}`, at: Date.now() })
    telegram.say(asked.at(-1))
  }, 50)
  onTestFinished(() => clearInterval(asking))
  const answersTo = ({ chatId, text }) => telegram.visible(chatId).filter((message) => message.text.startsWith(text))
  const counts = async () => {
    const [{ inbox, outbox }] = JSON.parse((await run(["status", "--json"])).stdout).channels
    return [inbox, outbox]
  }

  return {
    telegram,
    asked,
    /** Each life lasts until it has polled, and then for about a second more. */
    killTenTimes: async () => {
      for (const ms of dice(10, 1000)) {
        await sleep(500 + ms)
        expect((await gateway.kill()).code).toBeNull()
        gateway = await start()
      }
    },
    /** Stops asking, and gives what each chat shows once the gateway has nothing left to do. */
    finish: async (name) => {
      clearInterval(asking)
      await until(() => telegram.pending.length === 0, 120_000)
      await until(async () => (await counts()).every(({ queued }) => queued === 0), 120_000)
      const screens = asked.map((question) => ({ ...question, seen: telegram.texts(question.chatId) }))
      const waits = asked.map((question) => (answersTo(question)[0]?.at ?? Number.NaN) - question.at)
      const extra = screens.filter(({ seen }) => seen.length > 1).length
      console.log(
        `${name}: ${asked.length} questions, ${extra} with a second message, longest wait ${Math.max(...waits)} ms`
      )
      return screens
    }
  }
}

/** The chats that lack their answer, or show anything but it and marked copies of it. */
const wronged = (screens) =>
  screens.filter(
    ({ text, seen: [first, ...copies] }) =>
      ![text, text + note].includes(first) || copies.some((copy) => copy !== text + note)
  )

it("ten SIGKILLs lose no answer, and repeat none without its note", async () => {
  const load = await underLoad()
  await load.killTenTimes()
  const screens = await load.finish("Ten kills")
  expect(screens.length).toBeGreaterThan(100)
  expect(wronged(screens)).toEqual([])
})

it("ten SIGKILLs in progress mode leave every answer visible exactly once", async () => {
  const load = await underLoad({ streaming: "progress", pacing: false })
  await load.killTenTimes()
  const screens = await load.finish("Ten kills in progress mode")
  expect(screens.length).toBeGreaterThan(100)
  expect(screens.filter(({ text, seen }) => seen.filter((each) => each !== "Working…").join() !== text)).toEqual([])
})

it("429s and 500s lose no answer, repeat none without its note, and cut no wait short", async () => {
  const rolls = dice(5000, 199)
  const waits = []
  const met = new Set()
  const faultFor = (request) => {
    const roll = rolls.pop()
    if (roll >= 30) return undefined
    if (roll >= 25) return { kind: "post-then-500" }
    if (roll >= 20) return telegramError(500, "Internal Server Error")
    const seconds = 1 + (roll % 3)
    waits.push({ chatId: request.json().chat_id, from: request.at, until: request.at + seconds * 1000 })
    return tooManyRequests(seconds)
  }
  const load = await underLoad({}, (request) => {
    const fault = faultFor(request)
    if (fault) met.add(fault.status ?? fault.kind)
    return fault
  })
  await until(() => load.asked.length >= 300, 120_000)
  const screens = await load.finish("429s and 500s")

  expect(met).toEqual(new Set([429, 500, "post-then-500"]))
  expect(wronged(screens)).toEqual([])
  const writes = load.telegram
    .requestsTo(isWrite)
    .map((request) => ({ chatId: request.json().chat_id, at: request.at }))
  expect(
    waits.filter(
      ({ chatId, from, until }) =>
        writes.filter((write) => write.chatId === chatId && write.at >= from && write.at < until).length !== 1
    )
  ).toEqual([])
})
