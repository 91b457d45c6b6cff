/** What an operator sees of a store that has come to harm. */
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import Database from "better-sqlite3"
import { expect, it } from "vitest"
import { until } from "../../support/FakeServer.js"
import { telegramError } from "../../support/FakeTelegram.js"
import { operator } from "../../support/Operator.js"
import { served } from "../../support/Served.js"

it("a gateway whose file is deleted acknowledges nothing more, and is unhealthy with the cause", async () => {
  const site = await operator()
  const gateway = await served(site)
  expect((await gateway.call("/healthz")).status).toBe(200)
  rmSync(join(site.dir, "state.db"))
  site.telegram.say({ chatId: 42, text: "would be lost" })
  await until(() => gateway.output.stderr.includes("deleted or replaced"))
  await until(async () => (await gateway.call("/healthz")).body.storeFailure?.includes("deleted or replaced"))
  const anyone = await fetch(`${gateway.url}/healthz`)
  expect([anyone.status, await anyone.json()]).toEqual([503, { ok: false }])
  expect(site.telegram.pending).toHaveLength(1)

  expect(await site.run(["status"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Gateway: running"),
    stderr: expect.stringContaining("state.db or its log has been deleted or replaced")
  })
  expect((await site.json("doctor")).findings[1]).toMatchObject({ mend: expect.stringContaining("restore") })
  expect(["state.db", "state.db-wal"].map((name) => existsSync(join(site.dir, name)))).toEqual([false, true])
  expect(await site.run(["stop"])).toMatchObject({ code: 0, stdout: "Stopped the gateway.\n" })
  await site.running()
  await until(() => site.telegram.texts(42).includes("would be lost"))
})

it("a gateway finds a damaged page of a large store that it has no reason to read, and acknowledges nothing more", async () => {
  const site = await operator()
  await site.run(["outbox", "list"])
  const file = join(site.dir, "state.db")
  const db = new Database(file).exec("CREATE TABLE ballast AS SELECT zeroblob(17000000)")
  const page = db.prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'ballast'").pluck().get()
  db.close()
  writeFileSync(file, readFileSync(file).fill(0xab, (page - 1) * 8192, page * 8192))

  const gateway = await served(site)
  await until(async () => (await gateway.call("/healthz")).body.storeFailure?.includes("is damaged"))
  site.telegram.say({ chatId: 42, text: "would be lost" })
  expect(await site.run(["status"])).toMatchObject({ code: 1, stderr: expect.stringContaining("is damaged") })
  expect(await site.run(["stop"])).toMatchObject({ code: 0 })
  expect(await site.run(["serve"])).toMatchObject({ code: 1, stderr: expect.stringContaining("is damaged") })
  expect(site.telegram.pending).toHaveLength(1)
  expect(await site.run(["stop"])).toMatchObject({ code: 0, stdout: "Nothing was running.\n" })
})

it("no command writes to a store whose log was deleted under its gateway, and a stop saves what was in that log", async () => {
  const { dir, run, json, running } = await operator()
  await running()
  await run(["send", "ops", "42", "before"])
  rmSync(join(dir, "state.db-wal"))
  for (const command of [
    ["send", "ops", "42", "after"],
    ["backup", "copy.db"]
  ])
    expect(await run(command)).toMatchObject({ code: 1, stderr: expect.stringContaining("deleted or replaced") })
  await run(["stop"])
  expect(await json("outbox", "list")).toMatchObject([{ text: "before", status: "sent" }])
})

it("inbox retry --failed sends an answer again that was refused", async () => {
  const { telegram, running, json } = await operator()
  await running()
  telegram.failNext(/sendMessage/, telegramError(403, "Forbidden: bot was blocked by the user"))
  telegram.say({ chatId: 42, text: "hello" })
  const { id } = await until(async () => (await json("inbox", "list", "--status", "failed"))[0])
  expect(await json("inbox", "retry", "--failed")).toEqual({ retried: [id], refused: [] })
  await until(() => telegram.texts(42).includes("hello"))
})

it("doctor names a damaged record, which one command prints and removes", async () => {
  const { dir, run, json } = await operator()
  await run(["send", "ops", "42", "precious words", "--idempotency-key", "k"])
  new Database(join(dir, "state.db")).exec(`UPDATE postrider_outbox SET data = '{"id":', shelf = 1`).close()
  expect(await run(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringContaining("record key/k is damaged") })
  expect(await json("state", "remove-damaged")).toMatchObject([
    { table: "outbox", id: "key/k", text: expect.stringContaining("precious words") }
  ])
  expect(await json("doctor")).toMatchObject({ ok: true })
})
