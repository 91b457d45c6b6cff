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

/** A chunk of CommonJS exports only `default`, so names that work in the source would be undefined in the command. */
const refuseLazyCommonJs = ({ inputs }) => {
  for (const [importer, { imports }] of Object.entries(inputs)) {
    const found = imports.find(({ kind, path }) => kind === "dynamic-import" && inputs[path]?.format === "cjs")
    if (found === undefined) continue
    throw new Error(
      `${importer} loads ${found.original}, which is CommonJS, with import(). ` +
        "Import it statically in a file of our own, and load that file with import()."
    )
  }
}

await rm(outdir, { recursive: true, force: true })
const { metafile } = await build({
  entryPoints: { postrider: "src/bin.ts" },
  outdir,
  bundle: true,
  splitting: true,
  metafile: true,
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
refuseLazyCommonJs(metafile)

// The keeper is a process of its own, for the command and the library alike. It must load nothing from node_modules.
const keeper = await build({
  entryPoints: { keeper: "src/layers/agents/acp/keeper/Keeper.ts" },
  outdir: "dist",
  bundle: true,
  metafile: true,
  format: "esm",
  platform: "node",
  target: "node20",
  logLevel: "warning"
})
const borrowed = Object.keys(keeper.metafile.inputs).find((path) => path.includes("node_modules"))
if (borrowed) throw new Error(`The keeper must use only Node's own modules, and loads ${borrowed}`)

// As a dependency, @effect/opentelemetry would make everyone install eight peers that its exporter never imports.
await build({
  entryPoints: ["src/layers/tracing/Otlp.ts"],
  outdir: "dist/layers/tracing",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: Object.keys(manifest.peerDependencies),
  banner: {
    js: `/*! Includes @effect/opentelemetry.\n${await readFile("node_modules/@effect/opentelemetry/LICENSE", "utf8")}*/`
  },
  logLevel: "warning"
})

await writeConfigSchema(`${outdir}/postrider.schema.json`)
await chmod(`${outdir}/postrider.js`, 0o755)
