/** What an operator sees of a store that has come to harm. */
import { rmSync } from "node:fs"
import { join } from "node:path"
import Database from "better-sqlite3"
import { expect, it } from "vitest"
import { until } from "../../support/FakeServer.js"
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
