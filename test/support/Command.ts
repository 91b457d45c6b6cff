/** Runs the built command as an operator would, in a folder of its own. */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { onTestFinished } from "vitest"
import { askKeeper } from "../../src/layers/agents/acp/keeper/Client.js"
import { until } from "./FakeServer.js"

export const bin = resolve(process.env.POSTRIDER_BIN ?? "dist/bin/postrider.js")

/** A folder with a `postrider.yaml`, unless `config` is left out. It and its processes go when the test ends. */
export const deployment = (config?: object, env: Record<string, string> = {}, onEnd = onTestFinished) => {
  const dir = mkdtempSync(join(tmpdir(), "postrider-"))
  const running = new Set<() => Promise<unknown>>()
  const configure = (next: object) =>
    writeFileSync(join(dir, "postrider.yaml"), JSON.stringify({ state: "state.db", http: { port: 0 }, ...next }))
  if (config) configure(config)
  onEnd(async () => {
    await Promise.all([...running].map((kill) => kill()))
    const keepers = readdirSync(dir, { recursive: true, encoding: "utf8" }).filter((path) => /\/keeper-\w+$/.test(path))
    await Promise.all(keepers.map((path) => askKeeper(join(dir, path), "stop")))
    rmSync(dir, { recursive: true, force: true })
  })

  const start = (...args: Array<string>) => {
    const child = spawn(process.execPath, [bin, ...args], { cwd: dir, env: { ...process.env, HOME: dir, ...env } })
    const output = { stdout: "", stderr: "" }
    for (const name of ["stdout", "stderr"] as const)
      child[name].setEncoding("utf8").on("data", (text) => (output[name] += text))
    child.stdin.on("error", () => {})
    const ended = once(child, "close").then(([code]) => ({ code, ...output }))
    const kill = (signal: NodeJS.Signals = "SIGKILL") => (child.kill(signal), ended)
    running.add(kill)
    /** The address of its HTTP server, once that listens. */
    const url = () =>
      until(() => {
        if (child.exitCode !== null) throw new Error(`The command ended:\n${output.stderr}`)
        return /http:\/\/127\.0\.0\.1:\d+/.exec(output.stdout + output.stderr)?.[0]
      }, 60_000)
    return { child, output, ended, kill, url }
  }

  /** Runs a command to its end. */
  const run = (args: Array<string>, stdin = "") => {
    const command = start(...args)
    command.child.stdin.end(stdin)
    return command.ended
  }

  return { dir, configure, start, run, serve: (...args: Array<string>) => start("serve", ...args) }
}
