import { expect, it } from "vitest"
import { deployment } from "../../support/Command.js"
import { until } from "../../support/FakeServer.js"
import { operator } from "../../support/Operator.js"
import { usePostgres } from "../../support/Postgres.js"
import { clientOf } from "../../support/Served.js"

const postgres = usePostgres()
const token = "a-token-that-only-this-test-has"

it.each([false, true])("the commands work on Postgres, alone and beside a gateway (cluster: %s)", async (cluster) => {
  const { telegram, run, json, running } = await operator({ state: await postgres().database(), cluster })
  telegram.failNext("sendMessage", { kind: "delay", ms: 6000 })
  const alone = run(["send", "ops", "42", "alone"])
  await until(() => telegram.requestsTo("sendMessage").length > 0)
  await running()
  expect(await alone).toMatchObject({ code: 0 })
  expect(await run(["send", "ops", "42", "beside"])).toMatchObject({ code: 0 })
  expect(telegram.texts(42)).toEqual(["alone", "beside"])
  expect(await json("outbox", "list", "BESIDE")).toMatchObject([{ status: "sent", text: "beside" }])
  expect(await json("status")).toMatchObject({ ok: true })
  expect(await json("doctor")).toMatchObject({ ok: true })
})

it("a state that Postgres has restored is held in place, and a gateway that loses the server is unhealthy", async () => {
  const http = { port: 0, token }
  const { run, json, running } = await operator({ state: await postgres().database(), cluster: true, http })
  expect((await run(["backup", "copy.db"])).stderr).toContain("pg_dump")
  expect(await json("restore", "--in-place")).toEqual({ held: { inbox: 0, outbox: 0, pairings: 0 } })
  const url = await (await running()).url()
  const healthIs = (status: number) => until(async () => (await fetch(`${url}/healthz`)).status === status, 30_000)
  await healthIs(200)
  await postgres().crash()
  const call = clientOf((path, init) => fetch(url + path, init), token)
  const [status, api] = await healthIs(503)
    .then(() => Promise.all([run(["status"]), call("/api/inbox")]))
    .finally(() => postgres().start())
  expect(status).toMatchObject({ code: 1, stdout: expect.stringContaining("Gateway: running") })
  expect(status.stderr).toMatch(/store is not working: .*ECONNREFUSED/)
  expect(api).toMatchObject({ status: 503, body: { message: expect.stringMatching(/^The store failed: /) } })
  await healthIs(200)
})

it("the API answers a NUL as it does on SQLite", async () => {
  const answersOn = async (state: string) => {
    const url = await deployment({ state, http: { port: 0, token } })
      .serve()
      .url()
    const call = clientOf((path, init) => fetch(url + path, init), token)
    const nul = { channel: "console", target: { kind: "direct", id: "you" }, body: { text: "a\0b" } }
    const answers = await Promise.all([
      call("/api/inbox?channel=%00"),
      call("/api/outbox?search=%00"),
      call("/api/outbox/%00"),
      call("/api/inbox/%00/retry", {}),
      call("/api/pairing/approve", { code: "\0" }),
      call("/api/pairing/revoke", { channel: "\0", userId: "\0" }),
      call("/api/messages", { ...nul, channel: "\0" }),
      call("/api/messages", nul)
    ])
    return answers.map(({ status }) => status)
  }
  const expected = [200, 200, 404, 404, 404, 404, 404, 200]
  expect([await answersOn("state.db"), await answersOn(await postgres().database())]).toEqual([expected, expected])
})

it("two nodes fire each tick of a schedule once, and go on when one is killed", async () => {
  const schedules = { pulse: { every: "1s", channel: "ops", to: 42, text: "pulse" } }
  const config = { state: await postgres().database(), cluster: { lease: "3s" }, schedules }
  const { telegram, json, running } = await operator(config, { onUnknown: "park" })
  const [first, second] = [await running(), await running()]
  await until(() => telegram.texts(42).length >= 3, 60_000)
  await first.kill()
  const before = telegram.texts(42).length
  await until(() => telegram.texts(42).length >= before + 2, 60_000)
  await second.kill("SIGTERM")
  const ticks = (await json("outbox", "list", "--limit", "1000")).map(({ id }: { id: string }) => id)
  expect(ticks).toEqual(ticks.map(() => expect.stringMatching(/^key\/schedule:pulse:.*\.000Z$/)))
  expect(telegram.texts(42).length).toBeLessThanOrEqual(ticks.length)
})
