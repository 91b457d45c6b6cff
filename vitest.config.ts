import { fileURLToPath } from "node:url"
import { defineConfig } from "vitest/config"

const source = (path: string) => fileURLToPath(new URL(`./src/${path}`, import.meta.url))

export default defineConfig({
  resolve: {
    // Examples and tests import the package by name, and get its source.
    alias: [
      { find: /^postrider$/, replacement: source("index.ts") },
      { find: /^postrider\/channels\/(.+)$/, replacement: source("layers/channels/$1/index.ts") },
      { find: /^postrider\/(.+)$/, replacement: source("$1.ts") }
    ]
  },
  test: {
    // Loading Effect again for each file would cost more than the tests do.
    isolate: false,
    maxWorkers: 2,
    maxConcurrency: 16,
    poolOptions: { forks: { execArgv: ["--max-semi-space-size=64"] } },
    testTimeout: 60_000,
    hookTimeout: 120_000,
    // The default of one second is too short for a busy machine.
    expect: { poll: { timeout: 30_000 } },
    projects: [
      {
        extends: true,
        test: { name: "unit", include: ["test/**/*.test.ts", "examples/**/*.test.ts"], exclude: ["test/real/**"] }
      },
      { extends: true, test: { name: "real", include: ["test/real/**/*.test.ts"], testTimeout: 300_000 } }
    ]
  }
})
