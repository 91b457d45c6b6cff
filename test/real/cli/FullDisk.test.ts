import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { mkdirSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { bin } from "../../support/Command.js"
import { until } from "../../support/FakeServer.js"
import { operator } from "../../support/Operator.js"

/** Mounts a small disk in a namespace of the test's own, and gives the words that run a command inside that. */
const smallDisk = async (folder: string) => {
  mkdirSync(folder)
  const mount = 'mount -t tmpfs -o size=4m tmpfs "$1" && echo mounted && read _'
  const holder = spawn("unshare", ["--map-root-user", "--mount", "sh", "-c", mount, "sh", folder])
  onTestFinished(() => void holder.stdin.end())
  expect(String(await Promise.race([once(holder.stdout, "data"), once(holder.stderr, "data")]))).toBe("mounted\n")
  return ["--target", String(holder.pid), "--user", "--mount", "--preserve-credentials"]
}

it("on a full disk nothing is acknowledged or lost, the commands name the cause, and work resumes by itself", async () => {
  const { telegram, dir } = await operator({ state: "disk/state.db" })
  const inside = await smallDisk(join(dir, "disk"))
  const postrider = [...inside, process.execPath, bin, "--config", join(dir, "postrider.yaml")]
  const run = async (...args: Array<string>) => {
    const child = spawn("nsenter", [...postrider, ...args])
    let output = ""
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text))
    const [code] = await once(child, "close")
    return `${code} ${output}`
  }
  const gateway = spawn("nsenter", [...postrider, "serve"])
  onTestFinished(() => void gateway.kill("SIGKILL"))
  let log = ""
  gateway.stderr.on("data", (text) => (log += text))
  telegram.say({ chatId: 42, text: "before" })
  await until(async () => /sent +before/.test(await run("outbox", "list")))

  const filler = join(dir, "disk/filler")
  spawnSync("nsenter", [...inside, "dd", "if=/dev/zero", `of=${filler}`, "bs=4k"])
  telegram.say({ chatId: 42, text: "during" })
  await until(() => log.includes("disk is full"))
  expect(telegram.pending).toHaveLength(1)
  expect(await run("send", "ops", "42", "refused")).toMatch(/^1 .*disk is full/)
  expect(await run("doctor")).toMatch(/^1 [^]*failed +store: .*disk is full\n +→ Free some space/)
  expect(await run("status")).toMatch(/^1 [^]*ops +failing.*disk is full/)
  expect(await run("outbox", "list")).toMatch(/^0 [^]*sent +before/)

  spawnSync("nsenter", [...inside, "rm", filler])
  await until(() => telegram.texts(42).length > 1)
  expect(telegram.texts(42)).toEqual(["before", "during"])
})
