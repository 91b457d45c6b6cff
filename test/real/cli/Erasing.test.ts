import { execFileSync } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { until } from "../../support/FakeServer.js"
import { operator } from "../../support/Operator.js"
import { usePostgres } from "../../support/Postgres.js"

const postgres = usePostgres()

it("a gateway on Postgres pauses and erases, and a dump then has none of the person's words", async () => {
  const state = await postgres().database()
  const { telegram, run, json, running } = await operator({ state })
  const dump = () => execFileSync(join(postgres().bin, "pg_dump"), [state], { encoding: "utf8" })
  await running()
  // The answer is too long for its row, and is stored apart.
  telegram.say({ chatId: 42, text: "zebra ".repeat(680) })
  await until(() => telegram.texts(42).join().match(/zebra/g)?.length === 680)

  expect(await run(["pause", "opz", "42"])).toMatchObject({ code: 1, stderr: expect.stringContaining("ops") })
  expect(await json("pause", "ops", "42")).toEqual({ changed: true })
  telegram.say({ chatId: 42, text: "zebra in a pause" })
  await until(() => dump().includes("zebra in a pause"))
  await run(["send", "ops", "42", "A zebra, you say?"])
  expect(await json("paused")).toMatchObject([{ channel: "ops", chat: "42" }])
  expect(await json("unpause", "ops", "42")).toEqual({ changed: true })
  telegram.say({ chatId: 42, text: "thanks" })
  await until(() => telegram.texts(42).at(-1).endsWith("thanks"))
  expect(telegram.texts(42).at(-1)).toMatch(/zebra in a pause.*A zebra, you say.*thanks/s)

  expect((await json("export", "ops", "--person", "42")).inbox).toHaveLength(3)
  expect(await run(["erase", "ops"])).toMatchObject({ code: 2 })
  expect(await json("erase", "ops", "--person", "42")).toMatchObject({ inbox: 3, outbox: 3 })
  expect(dump()).not.toMatch(/zebra|thanks/)
})

it("the command erases a SQLite store that a killed gateway has left", async () => {
  const { telegram, run, running, dir, json } = await operator({ people: { ada: { ops: 42 } } })
  const stored = () => readdirSync(dir).filter((name) => /^state\.db(-wal)?$/.test(name))
  const bytes = () =>
    stored()
      .map((name) => readFileSync(join(dir, name), "latin1"))
      .join()
  const gateway = await running()
  telegram.say({ chatId: 42, text: "zebra" })
  await until(() => telegram.texts(42).length === 1)
  await gateway.kill()
  expect(bytes()).toContain("zebra")
  expect((await json("export", "--person", "ada")).inbox).toHaveLength(1)
  expect((await run(["erase", "--person", "ada"])).stdout).toContain("1 from the inbox, 1 from the outbox")
  expect(bytes()).not.toContain("zebra")
})
