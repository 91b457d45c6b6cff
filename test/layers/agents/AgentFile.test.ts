import { execFileSync, spawnSync } from "node:child_process"
import { linkSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import Database from "better-sqlite3"
import { Effect } from "effect"
import { readAgentFile } from "../../../src/layers/agents/AgentFile.js"
import { makeScrubber } from "../../../src/services/internal/secrets/Scrubber.js"
import { scratchFolder } from "../../support/AgentTurns.js"

it.scoped("only a regular file of the agent's own, under the cap, can be sent", () =>
  Effect.gen(function* () {
    const root = yield* scratchFolder
    const cwd = join(root, "work")
    const at = (name: string) => join(cwd, name)
    for (const folder of [".", "keys", "../work-other"]) mkdirSync(at(folder))
    const files = ["ok", "..ok", "../outside", "../work-other/a", "state.db", "state.db-wal", ".state.db.swp", "keys/a"]
    for (const name of [...files, "../outside", "../config.yaml", "real.yaml"]) writeFileSync(at(name), "12345678")
    writeFileSync(at("large"), "123456789")
    writeFileSync(at("env"), "a secret")
    writeFileSync(at("empty"), "")
    symlinkSync(at("ok"), at("to-ok"))
    symlinkSync(at("../outside"), at("to-outside"))
    symlinkSync(root, at("up"))
    symlinkSync(at("state.db"), at("to-state"))
    symlinkSync(at("real.yaml"), at("../linked.yaml"))
    symlinkSync(cwd, at("../work-link"))
    linkSync(at("../config.yaml"), at("hard-config"))
    linkSync(at("../outside"), at("hard-outside"))
    execFileSync("mkfifo", [at("pipe")])

    const protectedPaths = ["state.db", "keys", "../config.yaml", "../linked.yaml", "absent"].map(at)
    const outcomes = {
      "^sent 8$": ["ok", "..ok", "to-ok", at("ok"), `file://${at("ok")}`],
      "^sent 0$": ["empty"],
      "no such file": ["../outside", "../work-other/a", "to-outside", "up/outside", "absent", "a\0b"],
      "belongs to the gateway": [...files.slice(4), "to-state", "hard-config", "real.yaml"],
      "holds a secret": ["env"],
      "hard link": ["hard-outside"],
      "not a regular file": ["pipe", "."],
      "larger than 8 bytes": ["large"]
    }
    for (const [outcome, names] of Object.entries(outcomes)) {
      for (const name of names) {
        const result = yield* Effect.match(
          readAgentFile(name, {
            cwd: at("../work-link"),
            maxBytes: 8,
            protectedPaths,
            secrets: makeScrubber(["", "123", "a secret"])
          }),
          {
            onFailure: ({ message }) => message,
            onSuccess: (file) => `sent ${"bytes" in file && file.bytes.length}`
          }
        )
        expect(result, name).toMatch(new RegExp(outcome))
      }
    }
  })
)

it.scoped("a database that the process has open keeps its lock, even if no rule names it", () =>
  Effect.gen(function* () {
    const cwd = yield* scratchFolder
    const path = join(cwd, "host.db")
    const database = new Database(path).exec("BEGIN EXCLUSIVE")
    yield* Effect.addFinalizer(() => Effect.sync(() => database.close()))
    writeFileSync(join(cwd, "notes.txt"), "notes")
    const rules = { cwd, maxBytes: 100_000, secrets: makeScrubber([]) }

    expect((yield* Effect.flip(readAgentFile("host.db", rules))).message).toBe("it belongs to the gateway")
    const write = `require("better-sqlite3")(process.argv[1], { timeout: 0 }).exec("BEGIN EXCLUSIVE")`
    expect(String(spawnSync(process.execPath, ["-e", write, path]).stderr)).toContain("database is locked")
    const many = Array.from({ length: 20 }, () => readAgentFile("notes.txt", rules))
    expect(yield* Effect.allSuccesses(many, { concurrency: "unbounded" })).toHaveLength(20)
  })
)
