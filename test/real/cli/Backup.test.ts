import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import Database from "better-sqlite3"
import { expect, it } from "vitest"
import { until } from "../../support/FakeServer.js"
import { operator } from "../../support/Operator.js"
import { served } from "../../support/Served.js"

it("a backup ends while the gateway writes without pause, and holds all that was acknowledged before it", async () => {
  const site = await operator()
  new Database(join(site.dir, "state.db")).exec("CREATE TABLE ballast AS SELECT zeroblob(100000000)").close()
  const gateway = await served(site)
  const sent: Array<string> = []
  let isWriting = true
  const write = async () => {
    const message = { channel: "ops", target: { kind: "direct", id: 42 }, body: { text: "busy" } }
    while (isWriting) sent.push((await gateway.call("/api/messages", message)).body.intentId)
  }
  const writing = write()
  await until(() => sent.length >= 20)
  const before = [...sent]
  expect(await site.run(["backup", "copy.db"]).finally(() => ((isWriting = false), writing))).toMatchObject({ code: 0 })
  expect(sent.length).toBeGreaterThan(before.length + 1)
  expect(statSync(join(site.dir, "copy.db")).mode & 0o777).toBe(0o600)
  expect((await site.run(["backup", "copy.db"])).stderr).toContain("exists already")
  expect((await site.run(["restore", "copy.db"])).stderr).toContain("Another gateway is running")

  await gateway.kill()
  for (const suffix of ["", "-wal", "-shm"]) rmSync(join(site.dir, `state.db${suffix}`))
  expect(await site.run(["restore", "copy.db"])).toMatchObject({ code: 0 })
  const kept = (await site.json("outbox", "list", "--status", "sent", "--limit", "100000")).map(({ id }) => id)
  expect(kept.toReversed().slice(0, before.length)).toEqual(before)
})

it("a restore repeats no turn and no message until it is retried, and lets no revoked user back in", async () => {
  const site = await operator({ agent: { type: "echo", delayMs: 600_000 } })
  const { telegram, json, run } = site
  const first = await site.running()
  for (const chatId of [7, 8]) {
    telegram.say({ chatId, text: "hello" })
    const code = await until(() => /pairing approve (?:ops )?(\w+)/.exec(telegram.texts(chatId)[0] ?? "")?.[1])
    await run(["pairing", "approve", code])
  }
  // Each has had a code and a welcome.
  await until(async () => (await json("outbox", "list", "--status", "sent")).length === 4)
  telegram.say({ chatId: 42, text: "question" })
  await until(async () => (await json("inbox", "list", "--status", "running", "--chat", "42")).length > 0)
  await first.kill()
  telegram.chaos = () => ({
    kind: "answer",
    status: 401,
    json: { ok: false, error_code: 401, description: "Unauthorized" }
  })
  await run(["send", "ops", "42", "waiting", "--wait", "1s"])
  telegram.chaos = () => undefined
  await run(["backup", "copy.db"])
  await run(["pairing", "revoke", "ops", "7"])

  // The restored store cannot know whether this one has been answered.
  telegram.say({ chatId: 42, text: "older than the restore" })
  expect(await json("restore", "copy.db")).toEqual({
    held: { inbox: 1, outbox: 1, pairings: 1 },
    replaced: expect.stringContaining("state.db.replaced-")
  })
  expect(await json("pairing", "list")).toMatchObject([
    { userId: "7", status: "requested" },
    { userId: "8", status: "approved" }
  ])
  site.configure({ ...site.config, agent: { type: "echo" } })
  await site.running()
  await until(async () => (await json("inbox", "list", "--status", "failed")).length === 2)
  telegram.say({ chatId: 42, text: "new" })
  await until(() => telegram.texts(42).length > 0)
  expect(telegram.texts(42)).toEqual(["new"])

  await run(["outbox", "retry", "--failed"])
  await run(["inbox", "retry", "--failed"])
  await until(() => telegram.texts(42).join().includes("older"))
  expect(telegram.texts(42).join(" ")).toMatch(/^new waiting [^]*question\s+older than the restore$/)
})

it("a file that is no backup is refused, and the store stays as it was", async () => {
  const { dir, run } = await operator()
  await run(["outbox", "list"])
  expect((await run(["backup", "absent/copy.db"])).stderr).toMatch(/^There is no folder .*absent\n$/)
  const before = readFileSync(join(dir, "state.db"))
  writeFileSync(join(dir, "diary"), "My diary. ".repeat(1000))
  new Database(join(dir, "other.db")).exec("CREATE TABLE other (x)").close()
  for (const file of ["diary", "other.db", "absent"])
    expect(await run(["restore", file])).toMatchObject({ code: 1, stderr: expect.stringContaining(file) })
  expect(readFileSync(join(dir, "state.db")).equals(before)).toBe(true)
})
