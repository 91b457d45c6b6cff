/** A gateway that is slow to listen still hears from the built keeper why its agent has ended. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { startKeeper } from "../../src/layers/agents/acp/keeper/Client.js"

const stall = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)

/** An agent that runs `first`, and then fails. */
const start = async (first: string) => {
  const cwd = mkdtempSync(join(tmpdir(), "postrider-"))
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true, maxRetries: 3 }))
  const args = ["-c", `${first}; echo "No key is set" >&2; exit 3`]
  const setup = { command: "sh", args, cwd, keepForMs: 1000, maxLineBytes: 1000, relaysTools: false }
  return { cwd, kept: await startKeeper(join(cwd, "keepers"), setup) }
}

const ending = { how: "exited with code 3", stderr: "No key is set" }

it("an agent's failure before the gateway has attached is told with its cause", async () => {
  const busy = setInterval(stall, 0, 100)
  const { kept } = await start("true").finally(() => clearInterval(busy))
  expect(await kept.ended).toEqual(ending)
})

it("an agent's failure just before the gateway writes to it is told with its cause", async () => {
  const { cwd, kept } = await start("until [ -e go ]; do sleep 0.02; done")
  writeFileSync(join(cwd, "go"), "")
  stall(1000)
  kept.tell({ line: "{}" })
  expect(await kept.ended).toEqual(ending)
})
