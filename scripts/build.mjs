// Bundles the command: one file of our own code and Effect starts four times faster than their modules do.
// Platforms, Postgres and telemetry stay in chunks that load on first use.
import { chmod, readFile, rm } from "node:fs/promises"
import { build } from "esbuild"
import "./build-console.mjs"
import { writeConfigSchema } from "./build-schema.mjs"

const manifest = JSON.parse(await readFile("package.json", "utf8"))
const optional = Object.keys(manifest.peerDependenciesMeta ?? {})
const outdir = process.argv[2] ?? "dist/bin"

/** Schema imports fast-check, which the command never calls. */
const dropFastCheck = {
  name: "drop-fast-check",
  setup: (bundler) => bundler.onLoad({ filter: /effect.dist.esm.FastCheck\.js$/ }, () => ({ contents: "export {}" }))
}

await rm(outdir, { recursive: true, force: true })
await build({
  entryPoints: { postrider: "src/bin.ts" },
  outdir,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  define: { VERSION: JSON.stringify(manifest.version) },
  minifyWhitespace: true,
  minifySyntax: true,
  external: ["better-sqlite3", "@parcel/watcher", ...optional],
  plugins: [dropFastCheck],
  // The same package as ES modules, which load sooner.
  alias: { yaml: "./node_modules/yaml/browser/index.js" },
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);'
  },
  logLevel: "warning"
})
await writeConfigSchema(`${outdir}/postrider.schema.json`)
await chmod(`${outdir}/postrider.js`, 0o755)
