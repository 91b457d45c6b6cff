// The long simulation: npm run simulate -- [--seed 1] [--seeds 100000] [--nodes 3] [--crash-everywhere] [--keep-going] [--trace]
import { pathToFileURL } from "node:url"
import { parseArgs } from "node:util"
import { build } from "esbuild"

const { values } = parseArgs({
  options: {
    seed: { type: "string", default: "1" },
    seeds: { type: "string", default: "100000" },
    nodes: { type: "string" },
    "crash-everywhere": { type: "boolean" },
    "keep-going": { type: "boolean" },
    trace: { type: "boolean" }
  }
})
const [first, count] = [Number(values.seed), Number(values.seeds)]
const nodes = values.nodes === undefined ? undefined : Number(values.nodes)
if (![first, count, nodes ?? 1].every(Number.isSafeInteger) || count < 1 || nodes < 1) {
  console.error("--seed, --seeds and --nodes take whole numbers, and the last two are at least 1")
  process.exit(2)
}

const outfile = ".cache/simulate/simulate.mjs"
await build({
  stdin: {
    contents: `export { simulate } from "./src/programs/testing/simulation/Simulation.js"
      export { either, runPromise } from "effect/Effect"`,
    resolveDir: "."
  },
  outfile,
  bundle: true,
  format: "esm",
  platform: "node",
  external: ["better-sqlite3"],
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);'
  }
})
const { simulate, either, runPromise } = await import(pathToFileURL(outfile).href)

// Injected faults are errors too, and their stacks would take a good part of the time.
Error.stackTraceLimit = values.trace ? 10 : 0
const crashEverywhere = values["crash-everywhere"]
const start = performance.now()
let histories = 0
for (let seed = first; seed < first + count; ) {
  const seeds = Math.min(crashEverywhere ? 10 : 500, first + count - seed)
  const result = await runPromise(
    either(simulate({ seed, seeds, nodes, crashEverywhere, shrink: !values["keep-going"] }))
  )
  if (result._tag === "Left") {
    console.error([result.left.message, ...((values.trace && result.left.history) || [])].join("\n"))
    process.exitCode = 1
    if (!values["keep-going"] || result.left.seed === undefined) break
    seed = result.left.seed + 1
    continue
  }
  histories += result.right
  seed += seeds
  const { user, system } = process.cpuUsage()
  const [wall, cpu] = [(performance.now() - start) / 1000, (user + system) / 1e6].map(Math.round)
  console.log(`${histories} histories hold, seeds ${first} to ${seed - 1}, in ${wall} s (${cpu} s of CPU)`)
}
