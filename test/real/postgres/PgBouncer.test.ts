import { chmodSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import pg from "pg"
import { expect, it, onTestFinished } from "vitest"
import { accepts, daemons, freePort } from "../../support/Daemon.js"
import { until } from "../../support/FakeServer.js"
import { operator } from "../../support/Operator.js"
import { usePostgres } from "../../support/Postgres.js"

const server = usePostgres()

/** The address of a new database behind a PgBouncer that has several sessions open already. */
const behindPgBouncer = async (settings: string) => {
  const url = new URL(await server().database())
  const [port, { dir, start, stop }] = [await freePort(), daemons("postgres")]
  onTestFinished(stop)
  chmodSync(dir, 0o755)
  writeFileSync(
    join(dir, "pgbouncer.ini"),
    `[databases]\n* = host=127.0.0.1 port=${url.port} user=postgres password=${url.password}
[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = any\n${settings}\n`
  )
  const user = process.getuid?.() === 0 ? ["-u", "postgres"] : []
  await start("/usr/sbin/pgbouncer", [...user, "pgbouncer.ini"], () => accepts(port))
  url.port = String(port)
  const pool = new pg.Pool({ connectionString: url.href })
  await Promise.all([1, 2, 3].map(() => pool.query("SELECT pg_sleep(0.1)")))
  await pool.end()
  return url.href
}

it.each(["pool_mode = transaction", "pool_mode = transaction\nserver_round_robin = 1", "pool_mode = statement"])(
  "doctor and serve refuse %j, and say what to change",
  async (settings) => {
    const { run } = await operator({ state: await behindPgBouncer(settings) })
    const advice = expect.stringContaining("set pool_mode = session")
    expect(await run(["doctor"])).toMatchObject({ code: 1, stdout: advice })
    expect(await run(["serve"])).toMatchObject({ code: 1, stderr: advice })
  }
)

it("a cluster answers through a pooler in session mode", async () => {
  const { telegram, running } = await operator({ state: await behindPgBouncer("pool_mode = session"), cluster: true })
  await running()
  telegram.say({ chatId: 42, text: "hello" })
  await until(() => telegram.texts(42).length > 0)
  expect(telegram.texts(42)).toEqual(["hello"])
})
