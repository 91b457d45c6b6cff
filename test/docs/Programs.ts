/** Compiles a manual's TypeScript blocks against dist/, and runs each. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { afterAll, expect, it, onTestFinished } from "vitest"
import { hostCompilerOptions, run } from "../support/Outside.js"
import { blocksIn, fileNameOf, type pages } from "./Pages.js"
import { environmentFor } from "./Samples.js"

export const runsEveryProgram = async (from: typeof pages) => {
  // Inside the checkout, where `postrider` names this package.
  mkdirSync(".cache", { recursive: true })
  const dir = resolve(mkdtempSync(".cache/docs-"))
  afterAll(() => rmSync(dir, { recursive: true }))

  const all = blocksIn(["ts", "typescript"], from).map((block) => {
    const name = fileNameOf(block.code)?.replace(/\.ts$/, "")
    const file = name ? join(dir, block.path, name) : join(dir, block.name.replaceAll(/\W/g, "-"))
    return { ...block, file }
  })

  // The files of a guide are only compiled here, since Guides.test.ts runs them together.
  const blocks = all.filter(({ path, code }) => !(path.startsWith("docs/guides/") && fileNameOf(code)))

  for (const { file, line, code } of all) {
    mkdirSync(dirname(file), { recursive: true })
    // The blank lines make the compiler's line numbers those of the page.
    writeFileSync(`${file}.ts`, `${"\n".repeat(line)}${code}\nexport {}\n`)
  }
  writeFileSync(
    join(dir, "tsconfig.json"),
    JSON.stringify({ compilerOptions: { ...hostCompilerOptions, rootDir: "." } })
  )
  writeFileSync(join(dir, "vitest.config.mjs"), `export default { test: { include: ["*.js"] } }`)
  const compiled = await run(dir, [process.execPath, resolve("node_modules/typescript/bin/tsc"), "--pretty", "false"])

  it("compiles every block", () => {
    expect(compiled.output).toBe("")
    expect(blocks.filter(({ code }) => /from "\.|import\("\./.test(code)).map(({ name }) => name)).toEqual([])
  })

  it.each(blocks)("runs $name", async ({ file, code }) => {
    const cwd = mkdtempSync(join(tmpdir(), "postrider-docs-"))
    onTestFinished(() => rmSync(cwd, { recursive: true }))
    const vitest = [resolve("node_modules/vitest/vitest.mjs"), "run", "--root", dir, "--testTimeout=120000"]
    const runner = /from "(@effect\/)?vitest"/.test(code) ? vitest : []
    const env = {
      ...environmentFor(code),
      HOME: cwd,
      NODE_OPTIONS: `--import ${pathToFileURL("test/docs/offline.mjs").href}`,
      SERVES_FOR_EVER: String(code.includes("Layer.launch"))
    }
    const { code: exit, output } = await run(cwd, [process.execPath, ...runner, `${file}.js`], { env })
    expect(exit, output).toBe(0)
  })
}
