import { existsSync, mkdirSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { Effect } from "effect"
import { scratchFolder } from "./AgentTurns.js"
import { type Model, startModelMock } from "./ModelMock.js"

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url))
const binary = here("../../.cache/programs/opencode/node_modules/opencode/bin/opencode")
const disabled = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE", "EXTERNAL_SKILLS"]

const settings = (port: number) => ({
  autoupdate: false,
  share: "disabled",
  enabled_providers: ["mock"],
  model: "mock/mock",
  small_model: "mock/mock",
  permission: { bash: "ask" },
  provider: {
    mock: {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `http://127.0.0.1:${port}/v1`, apiKey: "x" },
      models: { mock: { tool_call: true } }
    }
  }
})

/**
 * Real opencode with a scripted model, cut off from every network but that model and the loopback MCP servers that
 * it is given. `agent` serves as `AcpAgent`'s options and as a config's `agent`. Its `bash` tool asks permission.
 */
export const opencodeWith = (model: Model) =>
  Effect.gen(function* () {
    if (!existsSync(binary)) return yield* Effect.dieMessage("opencode is missing: run .ci/install-opencode")
    const { port, requests } = yield* startModelMock(model)
    const folder = yield* scratchFolder
    const home = join(folder, "home")
    const cwd = join(folder, "work")
    for (const path of [home, cwd]) mkdirSync(path)
    const env: Record<string, string> = {
      HOME: home,
      ...Object.fromEntries(["CONFIG", "DATA", "STATE", "CACHE"].map((use) => [`XDG_${use}_HOME`, join(home, use)])),
      ...Object.fromEntries(disabled.map((feature) => [`OPENCODE_DISABLE_${feature}`, "1"])),
      OPENCODE_PURE: "1",
      npm_config_offline: "true",
      OPENCODE_CONFIG_CONTENT: JSON.stringify(settings(port))
    }
    const args = [here("./loopback-only.mjs"), join(folder, "bridge"), String(port), binary, "acp"]
    return { agent: { type: "acp" as const, command: process.execPath, args, cwd, env }, requests }
  })
