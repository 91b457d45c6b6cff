import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { Effect } from "effect"
import { expect, it, onTestFinished } from "vitest"
import { parse } from "yaml"
import { ConfigFile } from "../../src/programs/config/ConfigFile.js"
import { loadConfig } from "../../src/programs/config/Load.js"
import { blocksIn, type pages } from "./Pages.js"
import { environmentFor } from "./Samples.js"

/** Tests that each YAML config of these pages loads. */
export const loadsEveryConfig = (from: typeof pages) => {
  // A block with none of the config's keys is some other program's, such as a Slack manifest.
  const configs = blocksIn(["yaml", "yml"], from).filter(({ code }) =>
    Object.keys(parse(code)).some((key) => key in ConfigFile.fields)
  )

  it.each(configs)("loads the config at $name", async ({ code }) => {
    const cwd = mkdtempSync(join(tmpdir(), "postrider-docs-"))
    onTestFinished(() => rmSync(cwd, { recursive: true }))
    writeFileSync(join(cwd, "postrider.yaml"), code.replace("./Pigeon.js", resolve("examples/adapter/Pigeon.ts")))
    const config = await Effect.runPromise(loadConfig({ cwd, env: environmentFor(code) }))
    expect(Object.keys(config.channels)).toEqual(Object.keys(parse(code).channels ?? {}))
  })
}
