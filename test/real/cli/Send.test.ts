import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { until } from "../../support/FakeServer.js"
import { tooManyRequests } from "../../support/FakeTelegram.js"
import { operator } from "../../support/Operator.js"

it("send takes piped text and files through a running gateway", async () => {
  const { telegram, dir, run, running } = await operator()
  await running()
  writeFileSync(join(dir, "a.txt"), "one")
  writeFileSync(join(dir, "b.txt"), "two")
  expect(await run(["send", "ops", "42", "--plain"], "*as it is*\n")).toMatchObject({ code: 0 })
  const files = await run(["send", "--file", "a.txt", "ops", "42", "--file=b.txt", "--silent"])
  expect(files).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Sent as \S+, platform id 2, 3\n$/) })
  expect(telegram.visible(42).map(({ text, file, silent }) => [text, file?.name, silent])).toEqual([
    ["*as it is*", undefined, false],
    ["", "a.txt", true],
    ["", "b.txt", true]
  ])
})

it("send refuses bad input by its cause, and stores nothing", async () => {
  const { run, json } = await operator({ limits: { attachmentBytes: 10 } })
  const refusals: Array<[Array<string>, number, string]> = [
    [["op", "42", "hi"], 2, 'did you mean "ops"?'],
    [["ops", "42", "hi", "--wait", "5"], 2, "with its unit"],
    [["ops", "42", "--file", "gone.txt"], 1, "Cannot send gone.txt: ENOENT"],
    [["ops", "42", "--file", "postrider.yaml"], 1, "larger than 10 bytes"],
    [["ops", "42"], 1, "The message is empty"]
  ]
  for (const [args, code, cause] of refusals)
    expect(await run(["send", ...args])).toMatchObject({ code, stderr: expect.stringContaining(cause) })
  expect(await json("outbox", "list")).toEqual([])
})

it("commands that send at the same time, with no gateway, all deliver", async () => {
  const { telegram, run } = await operator()
  const chats = [1, 2, 3, 42].map((id) => telegram.chats.open(id).id)
  const ended = await Promise.all(chats.map((id) => run(["send", "ops", String(id), `to ${id}`, "--wait", "2m"])))
  expect(ended.map(({ code, stderr }) => code === 0 || stderr)).toEqual([true, true, true, true])
  expect(chats.map((id) => telegram.texts(id))).toEqual(chats.map((id) => [`to ${id}`]))
})

it("a gateway that starts while send has a call in flight is not refused, and nothing is doubled", async () => {
  const { telegram, run, running } = await operator()
  telegram.failNext("sendMessage", { kind: "delay", ms: 6000 })
  const sending = run(["send", "ops", "42", "slow"])
  await until(() => telegram.requestsTo("sendMessage").length > 0)
  await running()
  expect(await sending).toMatchObject({ code: 0 })
  telegram.say({ chatId: 42, text: "ping" })
  await until(() => telegram.texts(42).at(-1)?.endsWith("ping"))
  expect(telegram.texts(42).slice(0, -1)).toEqual(["slow"])
})

it("send steps aside for a gateway while it waits, and still prints the receipt", async () => {
  const { telegram, start, run, running } = await operator()
  telegram.failNext("sendMessage", tooManyRequests(3600))
  const sending = start("send", "ops", "42", "patient", "--wait", "2h", "--idempotency-key", "k")
  await until(() => telegram.requestsTo("sendMessage").length > 0)
  await running()
  expect(sending.child.exitCode).toBe(null)
  expect(await run(["outbox", "cancel", "key/k"])).toMatchObject({ code: 0, stdout: "1 cancelled.\n" })
  expect(await sending.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("Not sent (cancelled)") })
})

it.each([
  ["SIGKILL", null],
  ["SIGINT", 130]
] as const)("a message outlives a %s of send, and the next gateway delivers it", async (signal, code) => {
  const { telegram, start, running } = await operator()
  await telegram.stop()
  const sending = start("send", "ops", "42", "survivor", "--wait", "1h")
  await until(() => sending.output.stderr.includes("Stored as"))
  expect(await sending.kill(signal)).toMatchObject({ code })
  await telegram.start()
  await running()
  await until(() => telegram.texts(42).length > 0)
  expect(telegram.texts(42)).toEqual([expect.stringContaining("survivor")])
})

it("a second gateway is refused, and the first goes on", async () => {
  const { telegram, run, json, running } = await operator()
  const first = await running()
  expect(await run(["serve"])).toMatchObject({ code: 1, stderr: expect.stringContaining("Another gateway is running") })
  expect(await json("status")).toMatchObject({ ok: true, gateway: { pid: first.child.pid } })
  telegram.say({ chatId: 42, text: "ping" })
  await until(() => telegram.texts(42).includes("ping"))
})

it("a schedule in the config fires each tick once across kills", async () => {
  const schedules = { pulse: { every: "1s", channel: "ops", to: -100123, prompt: "pulse" } }
  const { telegram, json, running } = await operator({ schedules }, { onUnknown: "park" })
  for (const count of [1, 2, 3]) {
    const gateway = await running()
    await until(() => telegram.texts(-100123).length >= count)
    await gateway.kill(count < 3 ? "SIGKILL" : "SIGTERM")
  }
  const turns = await json("inbox", "list", "--limit", "1000")
  expect(turns[0]).toMatchObject({ from: "cron", chat: "-100123", text: "pulse" })
  expect(telegram.texts(-100123).length).toBeLessThanOrEqual(turns.length)
})
