/** A throwaway PostgreSQL on a loopback port. */
import { execFile, execFileSync } from "node:child_process"
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { promisify } from "node:util"
import pg from "pg"
import { afterAll, beforeAll } from "vitest"
import { freePort } from "./Daemon.js"

const root = "/usr/lib/postgresql"
const password = "throwaway-password"

/** The server refuses to run as root. */
const account = () => {
  const id = (flag: string) => Number(execFileSync("id", [flag, "postgres"], { encoding: "utf8" }))
  return process.getuid?.() === 0 ? { uid: id("-u"), gid: id("-g") } : undefined
}

export const startPostgres = async () => {
  if (!existsSync(root)) throw new Error("PostgreSQL is not installed; see .ci/install-postgres")
  const bin = join(root, String(Math.max(...readdirSync(root).map(Number))), "bin")
  const dir = mkdtempSync(join(tmpdir(), "postrider-postgres-"))
  const user = account()
  if (user) chownSync(dir, user.uid, user.gid)
  const run = (program: string, ...args: Array<string>) =>
    promisify(execFile)(join(bin, program), ["-D", "data", ...args], { cwd: dir, ...user })
  const port = await freePort()
  writeFileSync(join(dir, "password"), password, { mode: 0o644 })
  const flags = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"]
  await run("initdb", ...flags, "--locale=C.UTF-8")
  const start = (options = "") => run("pg_ctl", "start", "-l", "log", "-o", `-h 127.0.0.1 -p ${port} -k '' ${options}`)
  /** Like a crash: nothing is flushed, and the next start replays the log. */
  const crash = () => run("pg_ctl", "stop", "-m", "immediate")
  await start()

  const urlOf = (database: string) => `postgres://postgres:${password}@127.0.0.1:${port}/${database}`
  const pools = new Map<string, pg.Pool>()
  const sql = async (url: string, text: string) => {
    const pool = pools.get(url) ?? new pg.Pool({ connectionString: url, idleTimeoutMillis: 1000 }).on("error", () => {})
    pools.set(url, pool)
    return (await pool.query(text)).rows
  }
  let count = 0
  return {
    bin,
    dir,
    start,
    crash,
    sql,
    /** The address of an empty schema, which is quicker to make than a database. */
    fresh: async () => {
      const name = `store_${count++}`
      await sql(urlOf("postgres"), `CREATE SCHEMA ${name}`)
      return `${urlOf("postgres")}?options=${encodeURIComponent(`-c search_path=${name}`)}`
    },
    database: async (options = "") => {
      const name = `database_${count++}`
      await sql(urlOf("postgres"), `CREATE DATABASE ${name} ${options}`)
      return urlOf(name)
    },
    close: () => crash().finally(() => rmSync(dir, { recursive: true, force: true }))
  }
}

/** One server for all the tests of a file. */
export const usePostgres = () => {
  let server: Awaited<ReturnType<typeof startPostgres>>
  beforeAll(async () => void (server = await startPostgres()))
  afterAll(() => server?.close())
  return () => server
}
