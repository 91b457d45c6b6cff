/** A project outside the checkout, which has the package only as a user gets it. */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"

export const manifest = JSON.parse(readFileSync("package.json", "utf8"))

/** Starts a program. `output` holds both of its streams so far. */
export const launch = (cwd: string, [program, ...args]: Array<string>, env: Record<string, string> = {}) => {
  const child = spawn(program!, args, { cwd, env: { ...process.env, ...env } })
  const running = { child, output: "", ended: once(child, "close").then(([code]): number | null => code) }
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", (s) => (running.output += s))
  return running
}

/** Runs a program to its end. */
export const run = async (cwd: string, command: Array<string>, { stdin = "", env = {} } = {}) => {
  const running = launch(cwd, command, env)
  running.child.stdin.on("error", () => {}).end(stdin)
  return { code: await running.ended, output: running.output }
}

export const succeed = async (cwd: string, command: Array<string>) => {
  const { code, output } = await run(cwd, command)
  if (code !== 0) throw new Error(`${command.join(" ")} failed:\n${output}`)
}

/** Packs a copy, without `prepare`: a second build would replace the command under the other tests. */
const pack = async (root: string) => {
  const copy = join(root, "copy")
  for (const path of ["dist", "LICENSE", "README.md", "CHANGELOG.md"].filter(existsSync))
    cpSync(path, join(copy, path), { recursive: true })
  writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, scripts: {} }))
  await succeed(copy, ["npm", "pack", "--pack-destination", root])
  return join(root, `postrider-${manifest.version}.tgz`)
}

export const sqliteBinary = "node_modules/better-sqlite3/build/Release/better_sqlite3.node"

const npmInstall = ["npm", "install", "--no-audit", "--no-fund", "--prefer-offline"]

/**
 * Installs the tarball of what is in dist/, and reuses the checkout's build of better-sqlite3.
 * With $POSTRIDER_PACKAGE (a git URL, say) it installs that instead, and runs every install script.
 */
export const installOutside = async () => {
  const root = mkdtempSync(join(tmpdir(), "postrider-outside-"))
  const dir = join(root, "host")
  const write = (path: string, text: string) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true })
    writeFileSync(join(dir, path), text)
  }
  write("package.json", JSON.stringify({ private: true, type: "module" }))

  const given = process.env.POSTRIDER_PACKAGE
  await succeed(dir, [...npmInstall, ...(given ? [given] : ["--ignore-scripts", await pack(root)])])
  if (!given) cpSync(sqliteBinary, join(dir, sqliteBinary))

  return {
    dir,
    write,
    /** Adds packages, at the versions that we develop with. */
    add: (...names: Array<string>) =>
      succeed(dir, [...npmInstall, "--ignore-scripts", ...names.map((n) => `${n}@${manifest.devDependencies[n]}`)]),
    remove: () => rmSync(root, { recursive: true, force: true })
  }
}

/** The settings of a strict host that publishes its own declarations. */
export const hostCompilerOptions = {
  target: "ES2023",
  module: "NodeNext",
  types: ["node"],
  strict: true,
  exactOptionalPropertyTypes: true,
  noUncheckedIndexedAccess: true,
  declaration: true,
  skipLibCheck: true
}
