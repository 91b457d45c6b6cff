import { describe, expect, it, type onTestFinished } from "vitest"
import { deployment } from "../../support/Command.js"
import { until } from "../../support/FakeServer.js"
import { FakeTelegram, telegramError, tooManyRequests } from "../../support/FakeTelegram.js"
import { withEncryption } from "../../support/MatrixClient.js"
import { matrixUser } from "../../support/MatrixUser.js"
import { startSynapse } from "../../support/Synapse.js"

const patienceMs = 100_000
const codeIn = (texts: ReadonlyArray<string>) => /send (\d{6}) in this chat/.exec(texts.join())?.[1]
const results = (stdout: string) =>
  Array.from(stdout.matchAll(/^(\w+) +([^:]+):/gm), ([, result, check]) => `${result} ${check}`)

const onTelegram = async (onEnd: typeof onTestFinished) => {
  const telegram = await new FakeTelegram().start()
  onEnd(() => telegram.stop())
  const ops = { type: "telegram", ...telegram.settings, allowedUsers: [42, 43], dispatchMode: "followup" }
  return { telegram, site: deployment({ channels: { ops } }, {}, onEnd) }
}

describe.concurrent("doctor --live", () => {
  it("proves Telegram in a chat, and leaves what others say to the gateway", async ({ onTestFinished }) => {
    const { telegram, site } = await onTelegram(onTestFinished)
    telegram.chats.open(42)
    telegram.say({ chatId: 43, text: "Before" })
    telegram.failNext("editMessageText", tooManyRequests(1))
    const doctor = site.start("doctor", "--live", "ops", "42")
    const code = await until(() => codeIn(telegram.texts(42)), patienceMs)
    telegram.say({ chatId: 43, text: code })
    telegram.say({ chatId: 42, text: "Meanwhile" })
    telegram.say({ chatId: 42, text: `It is ${code}` })

    const { code: exitCode, stdout } = await doctor.ended
    const live = ["reply", "stream", "preview", "send", "edit", "attach", "delete", "typing"]
    expect(results(stdout), stdout).toEqual(["ok channel ops", ...live.map((name) => `ok live ${name}`)])
    expect(stdout).toContain("Heard from user 42 in a direct chat")
    expect(exitCode).toBe(0)
    for (const method of ["sendPhoto", "sendDocument", "editMessageText", "deleteMessage", "sendChatAction"])
      expect(telegram.requestsTo(method), method).not.toEqual([])
    expect(telegram.texts(43)).toEqual([])

    const before = telegram.texts(42).length
    site.serve()
    await until(() => telegram.texts(43).length === 2 && telegram.texts(42).length > before, patienceMs)
    expect([telegram.texts(43), telegram.texts(42).slice(before)]).toEqual([["Before", code], ["Meanwhile"]])
  })

  it("names the step that the platform refuses, and no secret", async ({ onTestFinished }) => {
    const { telegram, site } = await onTelegram(onTestFinished)
    telegram.chats.open(42)
    telegram.failNext("deleteMessage", telegramError(403, `Forbidden: not for ${telegram.token}`), 9)
    const { code, stdout, stderr } = await site.run(["doctor", "--live", "ops", "42", "--wait", "1s", "--json"])
    const { ok, findings } = JSON.parse(stdout)
    expect([code, ok]).toEqual([1, false])
    expect(findings.filter(({ result }) => result !== "ok")).toMatchObject([
      { check: "live reply", result: "failed" },
      { check: "live delete", result: "failed", detail: expect.stringContaining("Forbidden: not for") }
    ])
    expect(stdout + stderr).not.toContain(telegram.token.split(":")[1])

    expect(await site.run(["doctor", "--live", "ops"])).toMatchObject({ code: 2 })
    expect((await site.run(["doctor", "--live", "opz", "42"])).stdout).toContain('did you mean "ops"')
  })

  it("proves Matrix in an encrypted room, with the keys that the gateway then uses", async ({
    expect,
    onTestFinished
  }) => {
    const synapse = await startSynapse()
    onTestFinished(synapse.stop)
    const bot = await matrixUser(synapse.url, "bot")
    const person = await withEncryption(await matrixUser(synapse.url, "person"))
    onTestFinished(person.stop)
    const room = await person.createRoom(bot)
    const m = { type: "matrix", homeserver: synapse.url, accessToken: bot.token, allowedUsers: [person.id] }
    const site = deployment({ channels: { m } }, {}, onTestFinished)
    const read = async () => (await person.reads(room, bot.id)).map(({ content }) => content.body)
    const patiently = { timeout: patienceMs, interval: 200 }

    const doctor = site.start("doctor", "--live", "m", room)
    await expect.poll(read, patiently).toHaveLength(1)
    await person.say(room, codeIn(await read())!)
    const { code, stdout } = await doctor.ended
    expect(results(stdout), stdout).toEqual([
      "ok channel m",
      ...["reply", "preview", "send", "edit", "attach", "delete", "typing"].map((name) => `ok live ${name}`)
    ])
    expect(code).toBe(0)

    const before = (await read()).length
    site.serve()
    await person.say(room, "Afterwards")
    await expect.poll(async () => (await read()).slice(before), patiently).toEqual(["Afterwards"])
  })
})
