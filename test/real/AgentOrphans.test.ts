import { spawn } from "node:child_process"
import { once } from "node:events"
import { readdirSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { build } from "esbuild"
import { vi } from "vitest"
import * as AcpAgent from "../../src/layers/agents/acp/AcpAgent.js"
import { openSession, scratchFolder, scriptedAgent, turnOf } from "../support/AgentTurns.js"
import { isRunning } from "../support/Processes.js"

const stubborn = scriptedAgent({ stubborn: true })
const script = [{ report: true, helper: true }]

const eventually = (check: () => void) => Effect.promise(() => vi.waitFor(check, { timeout: 30_000 }))

it.scopedLive("an agent that ignores SIGTERM ends with its scope, and so does what it started", () =>
  Effect.gen(function* () {
    const { pid, helper } = yield* Effect.gen(function* () {
      const agent = yield* AcpAgent.make(stubborn)
      return JSON.parse(yield* turnOf(agent, yield* openSession(agent), script).run)
    }).pipe(Effect.scoped)
    expect(isRunning(pid)).toBe(false)
    yield* eventually(() => expect(isRunning(helper)).toBe(false))
  })
)

it.scopedLive("a host killed by SIGKILL leaves no agent, no process of the agent's and no temporary file", () =>
  Effect.gen(function* () {
    const outfile = join(yield* scratchFolder, "host.mjs")
    const TMPDIR = yield* scratchFolder
    const contents = `
      import * as Effect from "effect/Effect"
      import * as AcpAgent from "../../src/layers/agents/acp/AcpAgent.js"
      import { Turn } from "../../src/services/Turn.js"
      Effect.runFork(Effect.scoped(Effect.gen(function* () {
        const agent = yield* AcpAgent.make(${JSON.stringify(stubborn)})
        const prompt = { sessionId: yield* agent.open({ sessionKey: "key" }), text: '${JSON.stringify(script)}', attachments: [] }
        yield* agent.prompt(prompt, ({ text }) => Effect.sync(() => console.log(text))).pipe(Effect.provideService(Turn, {}))
        yield* Effect.never
      })))`
    const stdin = { contents, resolveDir: fileURLToPath(new URL(".", import.meta.url)) }
    yield* Effect.promise(() => build({ stdin, outfile, bundle: true, format: "esm", platform: "node" }))
    const host = spawn(process.execPath, [outfile], {
      env: { ...process.env, TMPDIR },
      stdio: ["ignore", "pipe", "inherit"]
    })
    yield* Effect.addFinalizer(() => Effect.sync(() => host.kill("SIGKILL")))
    const { pid, helper } = JSON.parse(String(yield* Effect.promise(() => once(host.stdout, "data"))))
    const left = () => [isRunning(pid), isRunning(helper), readdirSync(TMPDIR).length]
    expect(left()).toEqual([true, true, 1])
    host.kill("SIGKILL")
    yield* eventually(() => expect(left()).toEqual([false, false, 0]))
  })
)
