/** What users of the last release have goes on working: the programs and configs of its manual, and its stores. */
import { execSync } from "node:child_process"
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { loadsEveryConfig } from "../docs/Configs.js"
import { pagesIn } from "../docs/Pages.js"
import { runsEveryProgram } from "../docs/Programs.js"
import { until } from "../support/FakeServer.js"
import { telegramError, tooManyRequests } from "../support/FakeTelegram.js"
import { operator } from "../support/Operator.js"
import { hostCompilerOptions, launch, run, sqliteBinary, succeed } from "../support/Outside.js"
import { usePostgres } from "../support/Postgres.js"

/** The commit of version 0.1.0. */
const release = "a8491e8"

const node = process.execPath

// Inside the checkout, where its packages are found.
mkdirSync(".cache", { recursive: true })
const dir = resolve(mkdtempSync(".cache/released-"))
afterAll(() => rmSync(dir, { recursive: true }))
const source = join(dir, "source")
execSync(`git archive --prefix=source/ ${release} | tar -x -C "${dir}"`)

loadsEveryConfig(pagesIn(source))
await runsEveryProgram(pagesIn(source))

it("compiles its examples, and passes their tests", async () => {
  // Out of the release's folder, `postrider` names today's package.
  const host = join(dir, "host")
  cpSync(join(source, "examples"), host, { recursive: true })
  const tests = readdirSync(host, { recursive: true }).filter((path) => String(path).endsWith(".test.ts"))
  const compilerOptions = { ...hostCompilerOptions, rootDir: ".", outDir: "built" }
  writeFileSync(join(host, "tsconfig.json"), JSON.stringify({ compilerOptions }))
  writeFileSync(join(host, "vitest.config.mjs"), "export default { test: { dir: 'built', testTimeout: 120_000 } }")
  expect(await run(host, [node, resolve("node_modules/typescript/bin/tsc")])).toEqual({ code: 0, output: "" })

  const vitest = [node, resolve("node_modules/vitest/vitest.mjs"), "run", "--no-isolate", "--maxWorkers=1"]
  const { code, output } = await run(host, vitest, { env: { NO_COLOR: "1" } })
  expect(code, output).toBe(0)
  expect(output).toMatch(new RegExp(`Test Files +${tests.length} passed`))
})

describe("a store that its command wrote", () => {
  const postgres = usePostgres()
  beforeAll(async () => {
    // It is built with the packages of its own lock file, and the checkout's build of better-sqlite3.
    await succeed(source, ["npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"])
    cpSync(sqliteBinary, join(source, sqliteBinary))
    await succeed(source, [node, "scripts/build.mjs"])
  }, 600_000)

  it.each(["SQLite", "Postgres"])("opens whole on %s, and its waiting work is finished", async (database) => {
    const state = database === "SQLite" ? "state.db" : await postgres().database()
    const site = await operator({ state, agent: { type: "echo", delayMs: 3000 } })
    const { telegram } = site
    const released = [node, join(source, "dist/bin/postrider.js")]
    const env = { HOME: site.dir }
    const old = (...args: Array<string>) => run(site.dir, [...released, ...args], { env })
    const gateway = launch(site.dir, [...released, "serve"], env)
    onTestFinished(() => void gateway.child.kill("SIGKILL"))

    // It leaves a paired user, an answered message, a used key, a failed send, a waiting send and a running turn.
    telegram.say({ chatId: 8, text: "let me in" })
    const code = await until(() => /approve (\w+)/.exec(telegram.texts(8)[0] ?? "")?.[1], 60_000)
    expect(await old("pairing", "approve", code!)).toMatchObject({ code: 0 })
    telegram.say({ chatId: 42, text: "answered" })
    await until(() => telegram.texts(42).length === 1)
    const keyed = ["send", "ops", "42", "keyed", "--idempotency-key", "order-1"]
    expect(await old(...keyed)).toMatchObject({ code: 0 })
    telegram.failNext(/sendMessage/, telegramError(400, "Bad Request: chat not found"))
    expect(await old("send", "ops", "42", "failed")).toMatchObject({ code: 1 })
    telegram.chats.open(9)
    telegram.failNext(/sendMessage/, tooManyRequests(2), 1000)
    expect(await old("send", "ops", "9", "waiting", "--wait", "1s")).toMatchObject({ code: 3 })
    telegram.say({ chatId: 42, text: "running" })
    await until(() => telegram.pending.length === 0)
    gateway.child.kill("SIGKILL")
    await gateway.ended
    const idsIn = (output: string) => JSON.parse(output).map(({ id }) => id)
    const listed = async (list: typeof old) => [
      ...idsIn((await list("inbox", "list", "--json")).output),
      ...idsIn((await list("outbox", "list", "--json")).output)
    ]
    const before = await listed(old)
    expect(before.length).toBeGreaterThanOrEqual(8)
    expect(await listed((...args) => site.run(args).then(({ code, stdout }) => ({ code, output: stdout })))).toEqual(
      before
    )

    telegram.clearFaults()
    await site.running()
    telegram.say({ chatId: 8, text: "paired" })
    await until(() => telegram.texts(42).length === 3 && telegram.texts(9).length === 1, 60_000)
    await until(() => telegram.texts(8).includes("paired"))
    expect(await site.run(keyed)).toMatchObject({ code: 0 })
    expect(telegram.texts(42)).toEqual(["answered", "keyed", expect.stringMatching(/running$/)])
    expect(telegram.texts(9)).toEqual([expect.stringContaining("waiting")])
    expect(await site.json("outbox", "list", "--status", "failed")).toHaveLength(1)
  })
})
