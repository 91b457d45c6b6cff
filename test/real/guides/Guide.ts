/** Follows a page of docs/guides as its reader would: writes its files, and runs its commands in their order. */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { expect, onTestFinished } from "vitest"
import { fileNameOf, readPage } from "../../docs/Pages.js"
import { until } from "../../support/FakeServer.js"
import { launch } from "../../support/Outside.js"

/**
 * `ours` has what a reader would put in the place of the page's examples, such as ids and the platform's address.
 * The page's `npm` commands are left out, since the checkout has their packages. Package.test.ts resolves them.
 */
export const follow = (page: string, ours: Record<string, string> = {}, variables: Record<string, string> = {}) => {
  // Inside the checkout, where `postrider` names this package.
  mkdirSync(".cache", { recursive: true })
  const dir = resolve(mkdtempSync(".cache/guide-"))
  const write = (path: string, text: string, mode = 0o644) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true })
    writeFileSync(join(dir, path), text, { mode })
  }
  const blocks = readPage(`docs/guides/${page}`).blocks.map((block) => ({
    ...block,
    code: Object.entries(ours).reduce((code, [example, value]) => code.replaceAll(example, value), block.code)
  }))
  for (const { code } of blocks) if (fileNameOf(code)) write(fileNameOf(code)!, code)
  // Without this, vitest would find the checkout's own config.
  write("vitest.config.mjs", "export default { test: { testTimeout: 120_000, maxWorkers: 1, isolate: false } }")

  const commands = blocks.filter(({ language, code }) => language === "sh" && !code.startsWith("npm "))
  const env = {
    HOME: dir,
    PATH: `${join(dir, "bin")}:${process.env.PATH}`,
    NODE_OPTIONS: `--import ${pathToFileURL("test/docs/offline.mjs").href}`,
    NO_COLOR: "1",
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
    ...variables
  }
  const started: Array<ReturnType<typeof launch>> = []
  onTestFinished(async ({ task }) => {
    for (const { child } of started) child.kill("SIGKILL")
    await Promise.all(started.map(({ ended }) => ended))
    rmSync(dir, { recursive: true })
    if (task.result?.state !== "fail") expect(commands, "commands that were not run").toEqual([])
  })

  const shell = (line: string) => started[started.push(launch(dir, ["sh", "-c", `exec ${line}`], env)) - 1]!
  /** Starts the page's next command, which must hold these words. */
  const start = (words: string) => {
    const line = commands.shift()?.code ?? ""
    expect(line).toContain(words)
    return shell(line)
  }
  return {
    dir,
    write,
    read: (path: string) => readFileSync(join(dir, path), "utf8"),
    shell,
    start,
    /** Runs the page's next command to its successful end, and gives its output. */
    run: async (words: string) => {
      const running = start(words)
      expect(await running.ended, running.output).toBe(0)
      return running.output
    },
    /** Waits for something, and shows the output of all commands if it does not come. */
    sees: <A>(check: () => A | Promise<A>) =>
      until(check, 120_000).catch(() => {
        throw new Error(`It never came to ${check.toString()}\n${started.map(({ output }) => output).join("\n")}`)
      })
  }
}
