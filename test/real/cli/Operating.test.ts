import { appendFileSync, closeSync, openSync, writeFileSync, writeSync } from "node:fs"
import { join, resolve } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { deployment } from "../../support/Command.js"
import { until } from "../../support/FakeServer.js"
import { FakeTelegram } from "../../support/FakeTelegram.js"
import { operator } from "../../support/Operator.js"

const scriptedAgent = resolve("test/support/scripted-agent.mjs")

it("an operator goes from init to an answering bot, and looks into it from a shell with no token", async () => {
  const telegram = await new FakeTelegram().start()
  onTestFinished(() => telegram.stop())
  const env: Record<string, string> = {}
  const { dir, run, serve } = deployment(undefined, env)
  expect(await run(["init"], "\n42\n\n")).toMatchObject({ code: 0 })
  appendFileSync(join(dir, "postrider.yaml"), `    apiRoot: ${telegram.url}\nhttp: { port: 0 }\n`)
  expect(await run(["init", "--yes"])).toMatchObject({ code: 1, stderr: expect.stringContaining("exists already") })
  expect(await run(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringContaining("TELEGRAM_TOKEN is not set") })

  env.TELEGRAM_TOKEN = telegram.token
  expect(await run(["doctor"])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/ok +channel telegram: Signed/)
  })
  await serve().url()
  telegram.say({ chatId: 42, text: "Where are my keys?" })
  await until(() => telegram.texts(42).includes("Where are my keys?"))

  delete env.TELEGRAM_TOKEN
  expect(await run(["status"])).toMatchObject({ code: 0, stdout: expect.stringMatching(/telegram +receiving/) })
  const [, id] = /\n(\S+) .* answered +Where are my keys/.exec((await run(["inbox", "list", "MY", "keys"])).stdout)!
  await expect
    .poll(async () => (await run(["inbox", "show", id!])).stdout, { timeout: 30_000 })
    .toMatch(/Received[^]*Turn started[^]*Sent +platform id 2/)
})

it("a wrong token is named by send, status and doctor, and the held message goes out once it is mended", async () => {
  const { telegram, config, configure, run, running } = await operator({}, { token: "4242:WrongWrongWrong" })
  expect(await run(["send", "ops", "42", "held"])).toMatchObject({ code: 3, stderr: expect.stringContaining("(auth)") })
  expect(await run(["status"])).toMatchObject({ code: 1, stdout: expect.stringContaining("Gateway: stopped") })
  const gateway = await running()
  await until(() => gateway.output.stderr.includes("ops is not receiving"))
  expect(await run(["status"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/ops +failing +0 +0 +1 .*Unauth/)
  })
  const doctor = await run(["doctor"])
  expect(doctor).toMatchObject({ code: 1, stdout: expect.stringMatching(/failed +channel ops[^]*working credentials/) })
  expect(doctor.stdout + gateway.output.stderr).not.toContain("WrongWrong")

  await gateway.kill("SIGTERM")
  configure({ channels: { ops: { ...config.channels.ops, token: telegram.token } } })
  await running()
  await until(() => telegram.texts(42).length > 0)
  expect(telegram.texts(42)).toEqual(["held"])
})

it("an agent that cannot start is named by doctor, and its messages can be retried once it can", async () => {
  const agent = { type: "acp", command: process.execPath, args: ["agent.mjs"], cwd: "." }
  const { telegram, dir, run, json, running } = await operator({ agent })
  await running()
  telegram.say({ chatId: 42, text: '["fixed"]' })
  await until(() => telegram.texts(42).length > 0)
  expect((await json("doctor")).findings).toContainEqual(expect.objectContaining({ check: "agent", result: "failed" }))
  expect(await json("inbox", "list", "--status", "failed")).toMatchObject([
    { problem: expect.stringContaining("agent.mjs") }
  ])

  writeFileSync(join(dir, "agent.mjs"), `import ${JSON.stringify(scriptedAgent)}`)
  expect(await run(["doctor"])).toMatchObject({ code: 0 })
  expect(await run(["inbox", "retry", "--failed"])).toMatchObject({ code: 0, stdout: "1 retried.\n" })
  await until(() => telegram.texts(42).includes("fixed"))
  expect(await json("inbox", "list")).toMatchObject([{ status: "answered" }])
})

it("the outbox finds a message by text, chat or platform id, and retries and purges", async () => {
  const { telegram, run, json, running } = await operator()
  await running()
  await run(["send", "ops", "42", "first \u001b[31mone"])
  await run(["send", "ops", "42", "second"])
  expect(await run(["send", "ops", "-9", "lost"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/not_found/)
  })
  const found = async (...args: Array<string>) =>
    (await json("outbox", "list", ...args)).map(({ text }: { text: string }) => text.slice(0, 5))
  expect(await found("FIRST")).toEqual(["first"])
  expect(await found("2")).toEqual(["secon"])
  expect(await found("--chat", "-9")).toEqual(["lost"])
  expect(await found("42", "--limit", "1")).toEqual(["secon"])
  expect(await found("status")).toEqual([])
  expect((await run(["outbox", "list"])).stdout).not.toContain("\u001b")

  const [lost, second] = await json("outbox", "list")
  telegram.chats.open(-9)
  const retry = await run(["outbox", "retry", lost.id, second.id, "none"])
  expect(retry).toMatchObject({ code: 1, stdout: "1 retried.\n", stderr: expect.stringMatching(/is sent\nNothing in/) })
  await until(async () => (await found("--status", "sent")).length === 3)
  expect(telegram.texts(-9)).toEqual(["lost"])
  expect(await json("outbox", "purge", "--older-than", "1h")).toEqual({ finished: 0, failed: 0 })
  expect(await json("outbox", "purge", "--older-than", "1ms")).toEqual({ finished: 3, failed: 0 })
})

it("doctor finds a damaged page in a store too large to be checked at each start", async () => {
  const { dir, run } = await operator()
  writeFileSync(join(dir, "large.bin"), Buffer.alloc(20 * 2 ** 20, 1))
  expect(await run(["send", "ops", "-9", "--file", "large.bin"])).toMatchObject({ code: 1 })
  const store = openSync(join(dir, "state.db"), "r+")
  writeSync(store, Buffer.alloc(8192, 255), 0, 8192, 10 * 2 ** 20)
  closeSync(store)
  const { code, stdout } = await run(["doctor"])
  expect(code).toBe(1)
  expect(stdout).toMatch(/failed +store: .* is damaged[^]*restore a backup[^]*ok +channel ops/)
})
